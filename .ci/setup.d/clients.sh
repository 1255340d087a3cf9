# shellcheck shell=bash
# The outside programs that the end-to-end tests use.
apt_need curl curl
apt_need tmux tmux
if [ ! -x "$PALYRA_CI_CACHE/grpcurl/bin/grpcurl" ]; then
	micromamba create -q -y -p "$PALYRA_CI_CACHE/grpcurl" -c conda-forge grpcurl
fi
export PATH="$PATH:$PALYRA_CI_CACHE/grpcurl/bin"
apt_need ip iproute2
apt_need chromium chromium
