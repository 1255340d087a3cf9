# shellcheck shell=bash
# The peer that the browser's benchmark runs beside. Source it after env.sh.
. .ci/setup.d/node.sh
if [ ! -x "$PALYRA_CI_CACHE/playwright/node_modules/.bin/playwright-mcp" ]; then
	npm install --silent --no-audit --no-fund --prefix "$PALYRA_CI_CACHE/playwright" @playwright/mcp@0.0.86
fi
export PATH="$PALYRA_CI_CACHE/playwright/node_modules/.bin:$PATH"
