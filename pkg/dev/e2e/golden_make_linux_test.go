package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/build"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/ui/tui/tmuxtest"
)

const goldenConfig = `# A comment, which edits keep.
model = "work"
profiles.work = { model = "lab/scripted", max_output_tokens = 4096 }
run = { max_turns = 50, budget = { day_usd = 100 } }
vault.key_source = "file"
checkpoints = { enabled = true, quota = "1GiB", min_free_space = "1MiB" }
policy.deny = [{ command = "git push" }]

[providers.lab]
protocol = "anthropic"
retry_delay = "1ms"

[models."lab/small"]
context_window = 8000

[models."lab/scripted"]
context_window = 200000
images = true
input_usd_per_million = 1
output_usd_per_million = 2

[memory]
model = "topics"
recall = true

[nodes]
listen = "127.0.0.1:0"
heartbeat_interval = "5s"
certificate_lifetime = "17000d"

[[hooks]]
name = "no-publish"
event = "before_tool"
tools = ["shell"]
command = 'if grep -q "npm publish"; then echo "Releases go through CI."; exit 1; fi'
`

// goldenMCPServer has one tool, which gives the length of the secret that it was started with.
const goldenMCPServer = `while read -r line; do
  id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $line in
  *'"initialize"'*) reply='"result":{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"serverInfo":{"name":"ruler","version":"1"}}' ;;
  *'"tools/list"'*) reply='"result":{"tools":[{"name":"measure","inputSchema":{"type":"object"}}]}' ;;
  *'"tools/call"'*) reply='"result":{"content":[{"type":"text","text":"length '${#SECRET}'"}]}' ;;
  *) reply='"error":{"code":-32601,"message":"no such method"}' ;;
  esac
  [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$reply"
done
`

// TestGoldenHomeCanBeMade uses every feature that stores something, and saves
// the home as text. `task golden` keeps the result; CI only tries it.
func TestGoldenHomeCanBeMade(t *testing.T) {
	keep := os.Getenv("PALYRA_TEST_GOLDEN") == "keep"
	pt.Need(t, keep || os.Getenv("PALYRA_TEST_ALL") == "1", "PALYRA_TEST_ALL=1, as it is slow")
	needChromium(t)
	pt.Program(t, "tmux")
	out := filepath.Join("testdata", "golden", build.Version)
	if !keep {
		out = t.TempDir()
	} else if _, err := os.Stat(out); err == nil {
		t.Fatalf("%s exists. A released one never changes; if this version is not released yet, delete it first", out)
	}
	w := newGoldenWorld(t)
	w.Dir = goldenRoot + "/home"
	w.Env = append(w.Env, "PALYRA_HOME="+w.Dir, "HOME="+goldenRoot+"/user", "TZ=UTC")
	w.setUp(t)
	w.converse(t)
	w.useFeatures(t)
	node := pt.New(t)
	pairing := pt.Get[v1.PairNodeResponse](w.Home, "node", "pair", "--name", "box")
	node.OK("node", "join", pairing.Address, pairing.Code)
	w.useChannels(t)
	w.leaveUnfinished(t)
	contains(t, "the backup", w.Pipe(goldenPassphrase, "backup", "create", "--passphrase", goldenRoot+"/backup.tar.gz").Stdout, "Wrote")
	w.Kill()

	writeFile(filepath.Join(out, "node", "node.json"), []byte(node.Read(filepath.Join(node.Dir, "node.json"))))
	w.save(out)
	checkGoldenIsWhole(t, []string{out})
}

func (w *goldenWorld) setUp(t *testing.T) {
	// Runs store their caller's PATH, which must not be this machine's.
	w.Env = append(w.Env, "PATH=/usr/bin:/bin")
	w.Configure(goldenConfig)
	w.OK("config", "set", "browser.executable", pt.Program(t, "chromium"))
	w.Write(w.Dir+"/token", goldenOwnerToken+"\n")
	w.Write(w.Dir+"/AGENTS.md", "Always answer in haiku.\n")
	w.Write(w.Dir+"/skills/knots/SKILL.md", "---\nname: knots\ndescription: How to tie knots.\n---\nOver, under and through.\n")
	w.point()
	for secret, args := range map[string][]string{
		goldenSecret: {"vault", "put", "DEPLOY"}, goldenKey: {"auth", "add", "lab"}, "example-agent-value": {"vault", "put", "OWN", "--scope", "principal:ci"},
	} {
		if r := w.Pipe(secret, args...); r.Code != 0 {
			t.Fatal(r)
		}
	}
	must(w.Client().Auth().AddAuthProfile(t.Context(), &v1.AddAuthProfileRequest{Profile: &v1.AuthProfile{
		Name: "login", Provider: "openai",
		Credential: &v1.AuthProfile_Oauth{Oauth: &v1.OAuthCredential{ClientId: "example", TokenUrl: "https://login.example.com/token", AccessToken: goldenLogin}},
	}}))
	w.OK("tokens", "create", "ci", "--rights", "read", "--label", "nightly")
	w.subscribeADevice(t)
	w.OK("agents", "create", "critic", "--instructions", "Find the flaw.", "--approval-mode", "deny", "--run-tokens", "900000")
}

// converse leaves every kind of journal event.
func (w *goldenWorld) converse(t *testing.T) {
	var picture bytes.Buffer
	must(0, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	w.Write("dot.png", picture.String())
	w.Write("notes.txt", "first draft\n")
	w.OK(in("main", "--attach", "dot.png", "--attach", "notes.txt", "Look at the lighthouse")...)
	w.OK(in("main", "dropped answer")...)
	w.OK(in("main", "--attach", "dot.png", "rejected picture")...)
	w.OK(in("main", `plan {"items":[{"text":"Paint it","status":"in_progress"}]}`)...)
	w.OK(in("main", `delegate {"prompt":"Count the steps"}`)...)
	w.OK(in("main", `call_tool {"name":"canvas","input":{"title":"Report","content":"# {{n}} steps","state":{"n":217}}}`)...)
	w.OK(in("main", "a turn to take back")...)
	w.OK("sessions", "rollback", "main", "--yes")
	w.OK("sessions", "rename", "main", "The lighthouse")
	w.OK("sessions", "branch", "main", "--key", "branch")
	w.OK("agents", "bind", "critic", "branch")

	for i := range 4 {
		w.OK(in("compacted", fmt.Sprintf("Chapter %d. %s", i, strings.Repeat("Waves. ", 40)))...)
	}
	for _, step := range []string{"apply", "undo", "apply"} {
		w.OK("sessions", "compact", step, "compacted")
	}
	w.OK("sessions", "search", "lighthouse")
	for i := range 7 {
		w.OK(in("blanked", "--model", "lab/small", "--approval-mode", "allow", fmt.Sprintf(`shell {"command":"seq %d001 %[1]d750"}`, i+1))...)
	}
	w.Write("copied/log", "dusk\n")
	w.OK(in("copied", "--workspace", "copied", "--worktree", "--until", "grep -q dawn log", "--approval-mode", "allow", `shell {"command":"echo dawn >> log"}`)...)
	w.OK("sessions", "apply", "copied", "--yes")
	w.OK(in("copied", "--workspace", "copied", "--approval-mode", "allow", `shell {"command":"echo noon > later"}`)...)
	w.OK(in("spilled", "--approval-mode", "allow", `shell {"command":"seq 7000"}`)...)

	w.Write("gone.txt", "brought back\n")
	w.OK(in("files", `read_file {"path":"notes.txt"}`)...)
	w.OK("sessions", "checkpoint", "create", "files", "before")
	w.OK(in("files", `edit_file {"path":"notes.txt","old_text":"first","new_text":"second"}`)...)
	w.OK(in("files", "--approval-mode", "allow", `shell {"command":"rm gone.txt; echo new > made.txt"}`)...)

	w.Fails(4, "", in("granted", "--approval-mode", "ask", "--approval-timeout", "1ms", `shell {"command":"touch granted"}`)...)
	w.OK("approvals", "allow", pt.List[v1.ApprovalRecord](w.Home, "approvals", "list")[0].Id.Ulid, "--scope", "always")
	w.OK("sessions", "watch", "granted")
}

func (w *goldenWorld) useFeatures(t *testing.T) {
	w.OK("memory", "add", "The dog is Biscuit.", "--key", "pet", "--tag", "home", "--expires", "2200-01-01")
	w.OK("memory", "add", "The lamp shows E4012.", "--session", "main")
	w.OK(in("remembered", `call_tool {"name":"memory_save","input":{"scope":"session","key":"tide","text":"High tide is at noon."}}`)...)
	w.OK("memory", "reindex")
	w.OK(in("recalled", "puppy")...)

	w.OK("cron", "add", "--name", "yearly", "--cron", notSoon, "--tz", "Europe/Prague", "--missed", "skip", "Trim the wick")
	w.OK("cron", "run", "yearly")
	awaitSlot(t, w.Home, "yearly", v1.RoutineOutcome_ROUTINE_OUTCOME_DONE)
	w.OK("cron", "add", "--name", "hourly", "--every", "1h", "Wind the clock")
	w.OK("cron", "pause", "hourly")

	w.OK("mcp", "add", "ruler", "--env", "SECRET=${vault:DEPLOY}", "--", "/bin/sh", w.Write("ruler.sh", goldenMCPServer))

	w.OK("browser", "open", "--allow-private", "--profile", "shop", w.site.URL+"/login")
	w.OK("browser", "close")
	must(w.Client().Browser().RelayAction(t.Context(), &v1.RelayActionRequest{Kind: v1.RelayKind_RELAY_KIND_PAGE_SNAPSHOT, Url: "https://example.com", Text: "A relayed page."}))
	w.OK("config", "unset", "browser")

	term := tmuxtest.Start(w.Workspace, append(w.Env, "BINARY="+w.Binary), 100, 30, `"$BINARY" tui --session-key recalled; read line`)
	defer term.Close()
	term.Await("Noted.")
	term.Type("an unsent draft")
	term.Await("an unsent draft")
	term.Press("C-c")
	term.Await("Come back with")
	must(0, term.Err)
}

// leaveUnfinished leaves a question with a prompt queued behind it, and a command in progress.
func (w *goldenWorld) leaveUnfinished(t *testing.T) {
	w.Fails(4, "", in("parked", "--approval-mode", "ask", "--approval-timeout", "1ms", `shell {"command":"test $DEPLOY = THE-SECRET && echo same > answered","secrets":["DEPLOY"]}`)...)
	w.OK(in("parked", "--detach", `read_file {"path":"answered"}`)...)
	w.Write(goldenBusy+"/log", "")
	w.OK(in("cut", "--workspace", goldenBusy, "--approval-mode", "allow", "--detach", `shell {"command":"echo once >> log; sleep 600","unsandboxed":true}`)...)
	pt.Eventually(t, "the command", func() bool { return w.Read(goldenBusy+"/log") != "" })
}

func (w *goldenWorld) save(out string) {
	db := openSQLite(w.Dir + "/palyra.db")
	defer db.Close()
	// The one change to what the binary stored: a token that could not be taken for a real one.
	hash := sha256.Sum256([]byte(goldenCIToken))
	must(db.Exec("UPDATE tokens SET hash = ? WHERE principal = 'ci'", hash[:]))
	writeFile(filepath.Join(out, "home", "palyra.db.sql"), []byte(dumpSQL(db)))

	passing := regexp.MustCompile(`^(user/|home/(palyra\.db|logs/|daemon\.|start\.lock|browserd\.|browser/tmp/|browser/principals/.*/profiles/))`)
	eachFileIn(goldenRoot, func(name string, data []byte) {
		if !passing.MatchString(name) || strings.HasSuffix(name, "/cookies.json") || strings.Contains(name, "/worktrees/") {
			saveAsText(filepath.Join(out, name), data)
		}
	})
	var sums strings.Builder
	eachFileIn(filepath.Join(pt.Root(), "pkg", "store", "migrations"), func(name string, data []byte) { fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(data), name) })
	writeFile(filepath.Join(out, "migrations.sha256"), []byte(sums.String()))
}
