# shellcheck shell=bash
# The package managers that the tests of the sandbox's network run. This comes after node.sh.
if [ ! -x "$PALYRA_CI_CACHE/uv/bin/uv" ]; then
	micromamba create -q -y -p "$PALYRA_CI_CACHE/uv" -c conda-forge uv
fi
if [ ! -x "$PALYRA_CI_CACHE/pnpm/bin/pnpm" ]; then
	npm install --silent --global --prefix "$PALYRA_CI_CACHE/pnpm" pnpm@9
fi
if [ ! -x "$PALYRA_CI_CACHE/yarn/bin/yarn" ]; then
	npm install --silent --global --prefix "$PALYRA_CI_CACHE/yarn" @yarnpkg/cli-dist@4.5.0
fi
export PATH="$PALYRA_CI_CACHE/yarn/bin:$PATH:$PALYRA_CI_CACHE/uv/bin:$PALYRA_CI_CACHE/pnpm/bin"
if [ "$(id -u)" = 0 ]; then
	apt_need curl curl
	apt_need pip python3-pip
	apt_need cargo cargo
	apt_need mvn maven
	apt_need gem ruby
fi
