#!/usr/bin/env bash
# Fails if the binary calls code with a known vulnerability. GOVULNDB names
# another database, such as a mirror or a file:// copy.
set -euo pipefail
cd "$(dirname "$0")/.."
database=${GOVULNDB:-https://vuln.go.dev}
if [[ $database != file://* ]] && ! why=$(curl --silent --show-error --fail --max-time 15 --output /dev/null "$database/index/db.json" 2>&1); then
	echo "SKIPPED: govulncheck did not run, because $database cannot be reached ($why)"
	exit 0
fi
go tool -modfile=.tools/vuln.mod govulncheck -db "$database" .
