# shellcheck shell=bash
# Node, and the official ACP and MCP packages that the tests run against the binary.
if [ ! -x "$PALYRA_CI_CACHE/node/bin/node" ]; then
	micromamba create -q -y -p "$PALYRA_CI_CACHE/node" -c conda-forge 'nodejs>=22.18,<23'
fi
export PATH="$PALYRA_CI_CACHE/node/bin:$PATH"
export PALYRA_TEST_NODE_MODULES="$PALYRA_CI_CACHE/interop/node_modules"
if ! cmp -s pkg/dev/e2e/testdata/interop/package-lock.json "$PALYRA_TEST_NODE_MODULES/.installed"; then
	mkdir -p "$PALYRA_CI_CACHE/interop"
	cp pkg/dev/e2e/testdata/interop/package{,-lock}.json "$PALYRA_CI_CACHE/interop"
	(cd "$PALYRA_CI_CACHE/interop" && npm ci --include=dev --ignore-scripts --no-audit --no-fund && cp package-lock.json node_modules/.installed)
fi
