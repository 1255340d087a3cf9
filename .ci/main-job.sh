#!/usr/bin/env bash
# The main job, with the palyra on PATH and its default folders: a scripted model
# edits a file and runs sandboxed commands, and a rollback undoes them.
set -euo pipefail
trap 'echo "main-job.sh:$LINENO failed: $BASH_COMMAND" >&2' ERR
trap 'palyra daemon stop' EXIT
test "$(id -u)" != 0

cat >turns.jsonl <<'TURNS'
{"calls": [{"name": "edit_file", "input": {"path": "sum.sh", "old_text": "2 - 3", "new_text": "2 + 3"}}]}
{"calls": [{"name": "shell", "input": {"command": "sh sum.sh > result; cat ../private > stolen; echo out > ../escaped"}}]}
{"text": "The sum is mended."}
TURNS
echo "not for agents" >private
mkdir project
cd project
echo 'echo $((2 - 3))' >sum.sh
cp sum.sh ../original
export PALYRA_MODEL=replay/$HOME/turns.jsonl

palyra doctor
answer=$(palyra agent run --session-key job --approval-timeout 1s "Mend the sum" </dev/null)
test "$answer" = "The sum is mended."
test "$(cat result)" = 5
test -e stolen
test ! -s stolen
test ! -e ../escaped

palyra daemon restart
palyra sessions rollback job --yes
cmp sum.sh ../original
test "$(ls -A)" = sum.sh
palyra journal verify
test "$(stat -c %a ~/.config/palyra ~/.local/state/palyra | sort -u)" = 700
test -s ~/.local/state/palyra/palyra.db
echo "The main job passed as user $(id -u)."
