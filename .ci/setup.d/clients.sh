# shellcheck shell=bash
# The outside clients that complete a run in the tests.
apt_need curl curl
apt_need tmux tmux
if [ ! -x "$PALYRA_CI_CACHE/grpcurl/bin/grpcurl" ]; then
	micromamba create -q -y -p "$PALYRA_CI_CACHE/grpcurl" -c conda-forge grpcurl
fi
export PATH="$PATH:$PALYRA_CI_CACHE/grpcurl/bin"
