#!/usr/bin/env bash
# Writes pkg/model/models.toml from the table in the newest LiteLLM on PyPI. None of LiteLLM's code is run.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python3 -m pip download --quiet --no-deps --only-binary :all: --dest "$work" litellm
wheel=$(echo "$work"/litellm-*.whl)
version=$(basename "$wheel" | cut -d- -f2)
unzip -p "$wheel" litellm/model_prices_and_context_window_backup.json >"$work/table.json"
go run ./pkg/dev/catalog "$version" "$work/table.json" >"$work/models.toml"
cp "$work/models.toml" pkg/model/models.toml
