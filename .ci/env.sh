# shellcheck shell=bash
# Where the scripts in setup.d install things, and how they get Debian's packages.
export PALYRA_CI_CACHE="${PALYRA_CI_CACHE:-$HOME/.cache/palyra-ci}"
mkdir -p "$PALYRA_CI_CACHE"

# apt_need COMMAND PACKAGE... installs the packages unless the command is there.
apt_need() {
	command -v "$1" >/dev/null && return
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${@:2}" >/dev/null
}
