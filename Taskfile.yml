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
      - CGO_ENABLED=1 PALYRA_TEST_ALL= PALYRA_TEST_BINARY="$PWD/.build/palyra-race" go test -race -short -timeout 40m ./pkg/...

  test:live:
    desc: Run the main job on a real model, through llama.cpp and Ollama (needs micromamba, Python and 8 GB of disk)
    cmd: bash -ec '. .ci/env.sh; . .ci/live.sh; PALYRA_TEST_ALL=1 go test -tags live -count=1 -v -timeout 40m ./pkg/dev/live'

  test:crash:
    desc: Kill the daemon 1,000 times in mid-run; PALYRA_TEST_SEED picks other points
    cmd: PALYRA_TEST_KILLS=1000 go test -count=1 -timeout 1h -run TestKill9 ./pkg/dev/e2e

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
      - go vet -tags live ./...
      - "{{.LINT}} run ./..."
      - "{{.BUF}} lint"

  gen:
    desc: Generate the Go stubs, docs/api-reference.md, docs/limits.md and the lexers of the TUI
    cmds:
      - "{{.BUF}} format --write"
      - "{{.BUF}} generate --clean"
      - "{{.BUF}} build --as-file-descriptor-set -o - | go run ./pkg/dev/apidoc > docs/api-reference.md"
      - go run ./pkg/dev/limitsdoc > docs/limits.md
      - go run ./pkg/dev/lexers > pkg/ui/tui/rich/lexers.zip

  console:
    desc: Build the web console's bundle in pkg/server/console/dist, from its source and the protos (needs Node 22)
    cmds:
      - cd pkg/server/console/web && { cmp -s package-lock.json node_modules/.installed || { npm ci --include=dev && cp package-lock.json node_modules/.installed; }; }
      - "{{.BUF}} generate --template pkg/server/console/web/buf.gen.yaml"
      - npm --prefix pkg/server/console/web run --silent build

  console:check:
    desc: Check that the committed bundle is current, and run tsc, eslint, prettier and the console's unit tests
    cmds:
      - rm -rf .build/console && mkdir -p .build && cp -R pkg/server/console/dist .build/console
      - task: console
      - diff -rq .build/console pkg/server/console/dist || { echo "The console's bundle was stale, and has been built again. Commit it."; exit 1; }
      - npm --prefix pkg/server/console/web run --silent check

  catalog:
    desc: Generate pkg/model/models.toml from the table of the newest LiteLLM (needs pip and unzip)
    cmd: bash .ci/catalog.sh

  release:
    desc: Build the archives and checksums in .build/release; VERSION=1.2.3 stamps another version, and TARGETS=OS/ARCH builds fewer
    cmds:
      - rm -rf .build/release
      - go run ./pkg/dev/release -version "{{.VERSION}}" {{.TARGETS}}
      - GOOS=windows GOARCH=amd64 go build -o /dev/null .

  release:check:
    desc: Build the release, then run the main job from its archive and from `go install` (Linux)
    cmds:
      - task: release
      - bash .ci/ship.sh

  golden:
    desc: Make this version's golden home in pkg/dev/e2e/testdata/golden (needs Linux, Chromium and tmux)
    cmd: PALYRA_TEST_GOLDEN=keep PALYRA_TEST_ALL=1 go test -count=1 -run TestGoldenHomeCanBeMade ./pkg/dev/e2e

  vuln:
    desc: Run govulncheck, or say that its database cannot be reached
    cmd: bash .ci/vuln.sh

  picture:
    desc: Draw docs/tui.png and docs/console.png from the real TUI and console (needs tmux, Chromium and Python)
    cmds:
      - go run ./pkg/dev/picture
      - PALYRA_TEST_PICTURE="$PWD/docs/console.png" go test -count=1 -run TestAWholeJob ./pkg/dev/e2e/console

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

  bench:jobs:
    desc: Count how many of ten small jobs a real model gets done; PALYRA_TEST_MODEL names your own
    cmd: bash -ec '. .ci/env.sh; . .ci/live.sh; go test -tags live -run "^$" -bench TenJobs -benchtime 1x -v -timeout 2h ./pkg/dev/live'

  bench:load:
    desc: Measure 200 runs at once, 20,000 in a row, and ten times the usual work
    cmd: go test -run '^$' -bench . -benchtime 1x -timeout 1h ./pkg/dev/load

  bench:
    desc: Measure the speed targets; `task bench -- FOLDER` also measures recall on that set
    env:
      PALYRA_RECALL_SET: "{{.CLI_ARGS}}"
    cmd: bash -ec '. .ci/env.sh; . .ci/setup.d/embed.sh; . .ci/playwright.sh; go test -p 1 -run "^$" -bench . -timeout 1h ./pkg/...'
