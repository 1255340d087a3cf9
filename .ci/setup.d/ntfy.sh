# shellcheck shell=bash
# The real ntfy server, for the tests of channels.
if [ ! -x "$PALYRA_CI_CACHE/ntfy/bin/ntfy" ]; then
	micromamba create -q -y -p "$PALYRA_CI_CACHE/ntfy" -c conda-forge ntfy=2.21.0
fi
export PATH="$PATH:$PALYRA_CI_CACHE/ntfy/bin"
