# Run a task with `task NAME`, or with only Go installed:
#   go tool -modfile=.tools/task.mod task NAME
version: "3"

vars:
  BUF: go tool -modfile=.tools/buf.mod buf
  LINT: go tool -modfile=.tools/lint.mod golangci-lint

env:
  CGO_ENABLED: "0"

tasks:
  build:
    desc: Build ./palyra
    cmd: go build -tags urfave_cli_no_template -trimpath -ldflags="-s -w" -o palyra .

  test:
    desc: Run the tests that need only Go
    cmd: go test ./...

  test:race:
    desc: Run the tests, and the daemon that they start, under the race detector
    cmds:
      - CGO_ENABLED=1 go build -race -o .build/palyra-race .
      - CGO_ENABLED=1 PALYRA_TEST_ALL= PALYRA_TEST_BINARY="$PWD/.build/palyra-race" go test -race -short ./pkg/...

  test:live:
    desc: Get an answer from a real model, after fetching llama.cpp and a small one (needs micromamba and Python)
    cmd: bash -ec '. .ci/env.sh; . .ci/setup.d/llama.sh; PALYRA_TEST_ALL=1 go test -count=1 -v -run TestLiveModel ./pkg/e2e'

  test:crash:
    desc: Kill the daemon 1,000 times in mid-run; PALYRA_TEST_SEED picks other points
    cmd: PALYRA_TEST_KILLS=1000 go test -count=1 -timeout 1h -run TestKill9 ./pkg/e2e

  fuzz:
    desc: Run each fuzz target for TIME (20s); ONLY is a pattern for their packages and names
    cmd: |
      failed=
      for target in $(grep -r '^func Fuzz' pkg --include='*_test.go' | sed -E 's|/[^/]*:func (Fuzz[A-Za-z0-9_]*).*|:\1|' | grep -E '{{.ONLY | default "."}}' | sort); do
        echo "$target"
        go test "./${target%:*}" -run '^$' -fuzz "^${target#*:}\$" -fuzztime '{{.TIME | default "20s"}}' -fuzzminimizetime 50x {{.CLI_ARGS}} || failed="$failed $target"
      done
      test -z "$failed" || { echo "Found by:$failed. Each input is in its package's testdata/fuzz, where it is now a test."; exit 1; }

  lint:
    desc: Run go vet, golangci-lint and buf lint
    cmds:
      - go vet ./...
      - "{{.LINT}} run ./..."
      - "{{.BUF}} lint"

  gen:
    desc: Generate the Go stubs, docs/api-reference.md and docs/limits.md
    cmds:
      - "{{.BUF}} format --write"
      - "{{.BUF}} generate --clean"
      - "{{.BUF}} build --as-file-descriptor-set -o - | go run ./pkg/devtools/apidoc > docs/api-reference.md"
      - go run ./pkg/devtools/limitsdoc > docs/limits.md

  release:
    desc: Build the archives and checksums in .build/release; VERSION=1.2.3 stamps another version, and TARGETS=OS/ARCH builds fewer
    cmds:
      - rm -rf .build/release
      - go run ./pkg/devtools/release -version "{{.VERSION}}" {{.TARGETS}}
      - GOOS=windows GOARCH=amd64 go build -o /dev/null .

  release:check:
    desc: Build the release, then run the main job from its archive and from `go install` (Linux)
    cmds:
      - task: release
      - bash .ci/ship.sh

  golden:
    desc: Make this version's golden home in pkg/e2e/testdata/golden (needs Linux, Chromium and tmux)
    cmd: PALYRA_TEST_GOLDEN=keep PALYRA_TEST_ALL=1 go test -count=1 -run TestGoldenHomeCanBeMade ./pkg/e2e

  vuln:
    desc: Run govulncheck, or say that its database cannot be reached
    cmd: bash .ci/vuln.sh

  picture:
    desc: Draw docs/tui.png from the real TUI (needs tmux, Chromium and Python)
    cmd: go run ./pkg/devtools/picture

  proto:check:
    desc: Check the protos, that generated files are current, and that the Rust and Kotlin stubs compile
    cmd: bash .ci/proto-check.sh

  proto:baseline:
    desc: Make today's protos the baseline for `buf breaking`; do this at a release
    cmd: "{{.BUF}} build --exclude-source-info -o proto/baseline.binpb"

  bench:peers:
    desc: Race Codex, Crush, pi and OpenCode; `task bench:peers -- -help` lists options (Linux; needs npm and micromamba)
    deps: [build]
    cmd: bash .ci/race.sh palyra {{.CLI_ARGS}}

  bench:load:
    desc: Measure 200 runs at once, 20,000 in a row, and ten times the usual work
    cmd: go test -run '^$' -bench . -benchtime 1x -timeout 1h ./pkg/load

  bench:
    desc: Measure the speed targets; `task bench -- FOLDER` also measures recall on that set
    env:
      PALYRA_RECALL_SET: "{{.CLI_ARGS}}"
    cmd: bash -ec '. .ci/env.sh; . .ci/setup.d/embed.sh; . .ci/playwright.sh; go test -p 1 -run "^$" -bench . -timeout 1h ./pkg/...'
