# shellcheck shell=bash
# Prometheus's own checker of metrics and scrape configs. Debian's package is
# unpacked, since installing it would start a server.
if [ ! -x "$PALYRA_CI_CACHE/promtool/promtool" ]; then
	(
		mkdir -p "$PALYRA_CI_CACHE/promtool" && cd "$PALYRA_CI_CACHE/promtool" || exit
		apt-get update -qq
		apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$(apt-cache show promtool 2>/dev/null | grep -q ^Package && echo promtool || echo prometheus)"
		dpkg-deb --fsys-tarfile ./*.deb | tar -x --strip-components=3 ./usr/bin/promtool
		rm ./*.deb
	)
fi
export PATH="$PATH:$PALYRA_CI_CACHE/promtool"
