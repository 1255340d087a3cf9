#!/usr/bin/env bash
# Fails if the protos are badly formed or break the last release's, or if
# anything that is generated from them is stale or does not compile.
set -euo pipefail
cd "$(dirname "$0")/.."
buf() { go tool -modfile=.tools/buf.mod buf "$@"; }
fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT

buf lint
buf format --diff --exit-code
buf build --as-file-descriptor-set -o "$fresh/set.binpb"
buf breaking --against proto/baseline.binpb

# Comparing whole folders also catches a plugin that exits 0 and writes nothing.
buf generate --output "$fresh"
go run ./pkg/dev/apidoc <"$fresh/set.binpb" >"$fresh/api-reference.md"
go run ./pkg/dev/limitsdoc >"$fresh/limits.md"
if ! { diff -ru gen/go "$fresh/gen/go" && diff -u {docs,"$fresh"}/api-reference.md && diff -u {docs,"$fresh"}/limits.md; }; then
	echo "Generated files are stale: run 'task gen', and commit the result." >&2
	exit 1
fi

# The Swift plugins cannot be had everywhere, so check only that buf gets as far as looking for one.
if ! said=$(buf generate --template gen/swift/buf.gen.yaml --output "$fresh" 2>&1) && ! grep -q 'swift.*not found' <<<"$said"; then
	echo "$said" >&2
	exit 1
fi

. .ci/env.sh
. .ci/stubs.sh
build_stubs
