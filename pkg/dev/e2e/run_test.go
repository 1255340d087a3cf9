package e2e

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// echoing answers each prompt with the prompt.
func echoing(r modeltest.Request) modeltest.Turn { return pt.Say("echo: " + r.LastUserText) }

func lastRequest(server *modeltest.Server) modeltest.Request {
	all := server.Requests()
	return all[len(all)-1]
}

func lastResult(server *modeltest.Server) string {
	results := lastRequest(server).Results
	return results[len(results)-1].Text
}

func TestAnAgentFixesAFailingTest(t *testing.T) {
	t.Parallel()
	for _, protocol := range modeltest.Protocols() {
		t.Run(string(protocol), func(t *testing.T) {
			t.Parallel()
			look := pt.Call("read_file", "path", "add.sh")
			look.Thinking, look.Calls = "Look first.", append(look.Calls, pt.Call("search_files", "pattern", "add").Calls...)
			server := modeltest.New(t, pt.Shell("sh test.sh"), look, pt.Call("edit_file", "path", "add.sh", "old_text", "$1 - $2", "new_text", "$1 + $2"),
				pt.Shell("sh test.sh"), modeltest.Turn{Text: "It passes now.", Deltas: 5})
			h := pt.New(t)
			h.Env = append(h.Env, server.Environ(protocol)...)
			h.Write("add.sh", "echo $(($1 - $2))\n")
			h.Write("test.sh", `[ "$(sh add.sh 2 3)" = 5 ] && echo PASS || { echo FAIL; exit 1; }`)
			h.Write("AGENTS.md", "\ufeffUse tabs.\r\n")

			r := h.Run("agent", "run", "--prompt", "Fix the test.")
			if r.Code != 0 || r.Stdout != "It passes now.\n" || h.Read("add.sh") != "echo $(($1 + $2))\n" {
				t.Fatalf("%v\nadd.sh: %s", r, h.Read("add.sh"))
			}
			contains(t, "the progress", r.Stderr, "• shell sh test.sh  exit 1", "+echo $(($1 + $2))", "tokens in", "cost unknown")
			lacks(t, "piped output", r.Stderr, "\x1b")
			first, last := server.Requests()[0], lastRequest(server)
			contains(t, "the system prompt", first.System, ":\nUse tabs.")
			contains(t, "the results", fmt.Sprint(last.Results), "FAIL", "$1 - $2", "test.sh", "PASS")
			if first.System != last.System || first.Get("tools").Raw != last.Get("tools").Raw {
				t.Error("the prompt's prefix changed between requests")
			}
			if size := len(first.Body); size >= 10<<10 {
				t.Errorf("the first request has %d bytes; want under 10 KiB", size)
			}
			if entries := must(os.ReadDir(h.Workspace)); len(entries) != 3 {
				t.Errorf("the workspace has files of Palyra's: %v", entries)
			}
			contains(t, "journal verify", h.OK("journal", "verify"), "whole")
		})
	}
}

func TestAKeyExportedAfterAFailedTryJustWorks(t *testing.T) {
	t.Parallel()
	h := pt.New(t)
	h.Fails(2, "ANTHROPIC_API_KEY", "agent", "run", "hello")
	pid := h.PID()
	h.Env = append(h.Env, modeltest.NewFunc(t, echoing).Environ(modeltest.Anthropic)...)
	if got := h.OK("agent", "run", "hello"); got != "echo: hello" || h.PID() != pid {
		t.Errorf("got %q from daemon %d; want the same daemon, %d", got, h.PID(), pid)
	}
	if files := h.Holding(modeltest.Key); len(files) > 0 {
		t.Errorf("the key was written to %v", files)
	}
}

func TestPromptsComeFromFlagsArgumentsAndPipes(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, echoing)
	for want, r := range map[string]pt.Result{
		"help":           h.Run("agent", "run", "help"),
		"sum up\n\na\nb": h.Pipe("\ufeffa\r\nb\r\n", "agent", "run", "sum", "up"),
		"piped":          h.Pipe("piped", "agent", "run", "-", "--agent", "default"),
		"␛[2Jx":          h.Run("agent", "run", "--prompt", "\x1b[2Jx"),
	} {
		if r.Stdout != "echo: "+want+"\n" {
			t.Errorf("want %q; got %v", want, r)
		}
	}
	silent, open, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer open.Close()
	cmd := h.Command("agent", "run", "--no-stdin", "no input")
	cmd.Stdin = silent
	contains(t, "with a silent stdin", h.Launch(cmd).Finish().Stdout, "echo: no input")

	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4))); err != nil {
		t.Fatal(err)
	}
	h.OK("agent", "run", "look", "--attach", h.Write("a,b.txt", "notes"), "--attach", h.Write("p.png", picture.String()))
	if m := lastRequest(server).Messages[0]; m.Images != 1 || !strings.Contains(m.Text, "notes") {
		t.Errorf("the model got %+v", m)
	}

	h.Fails(2, "no prompt", "agent", "run")
	h.Fails(2, "damaged", "agent", "run", "x", "--attach", h.Write("cut.png", picture.String()[:20]))
	h.Fails(5, "artifact.MaxBytes", "agent", "run", "x", "--attach", h.Write("big", strings.Repeat("x", 20<<20+1)))
	h.Fails(2, "not a folder", "agent", "run", "x", "--workspace", "missing")
	h.Fails(2, "Palyra's own home", "agent", "run", "x", "--workspace", h.Dir)
	h.Fails(2, "deny, ask, auto, allow", "agent", "run", "x", "--approval-mode", "yolo")
	h.Fails(2, "--help", "agent", "run", "--promt", "x")
	h.Fails(2, `nearest is "sessions"`, "sesions")
	if r := h.Pipe(strings.Repeat("x", 4<<20+1), "agent", "run", "-"); r.Code != 5 || !strings.Contains(r.Stderr, "run.MaxPromptBytes") {
		t.Errorf("a prompt past the limit: %v", r)
	}
}

func TestOutputFormats(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, modeltest.ByStep(pt.Call("list_files"), pt.Say("done")))
	if r := pt.Get[v1.RunResponse](h, "agent", "run", "go"); r.Text != "done" || r.State != v1.RunState_RUN_STATE_DONE || r.Usage.InputTokens == 0 {
		t.Errorf("got %v", r)
	}
	var last *v1.RunStreamEvent
	for line := range strings.Lines(h.OK("--output", "ndjson", "agent", "run", "go")) {
		e := pt.Decode[v1.RunStreamEvent](t, line)
		if e.Cursor <= last.GetCursor() {
			t.Errorf("cursor %d came after %d", e.Cursor, last.Cursor)
		}
		last = e
	}
	if last.GetStatus().GetState() != v1.RunState_RUN_STATE_DONE {
		t.Errorf("the last event is %v", last)
	}
	contains(t, "completion", h.OK("completion", "bash"), "complete")
	contains(t, "version", h.OK("version", "--output", "json"), `"version"`)
	contains(t, "models", h.OK("models", "list"), "anthropic/")
	contains(t, "doctor", h.OK("doctor"), "sandbox", "database", "openai/scripted")
}

func TestDemoNeedsNoModel(t *testing.T) {
	t.Parallel()
	r := pt.New(t).Run("demo")
	contains(t, "the demo", r.Stderr, "its part is recorded", "exit 1", "+echo $((price * count * (100 - discount) / 100))")
	if r.Code != 0 || strings.Count(r.Stderr, "exit 1") != 1 {
		t.Errorf("the test should fail once, and then pass: %v", r)
	}
}

// Pitfall 4.
func TestACutStreamIsRetriedAndItsCallNeverRuns(t *testing.T) {
	t.Parallel()
	cut := pt.Shell("echo ran >> log")
	cut.Text, cut.Fault = "Working on it.", modeltest.Cut
	h, _ := pt.WithModel(t, modeltest.Sequence(
		modeltest.Turn{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After-Ms": {"1"}}}, cut, pt.Say("Working on it. Done."),
		modeltest.Turn{Status: http.StatusUnauthorized, Message: "bad key"}))
	h.Configure("[providers.openai]\nretry_delay = '1ms'")
	r := h.Run("agent", "run", "go")
	if r.Code != 0 || r.Stdout != "Working on it. Done.\n" || h.Read("log") != "" || strings.Count(r.Stderr, "! ") < 2 {
		t.Errorf("%v\nlog: %q", r, h.Read("log"))
	}
	h.Fails(1, "bad key", "agent", "run", "again")
}

// Pitfalls 1, 7, 19.
func TestCtrlCAbortsTheRunAndItsProcesses(t *testing.T) {
	t.Parallel()
	sleep := pt.Shell("while :; do echo >> beat; sleep 0.02; done")
	sleep.Calls = append(sleep.Calls, pt.Shell("touch second").Calls...)
	h, server := pt.WithModel(t, modeltest.Sequence(sleep, pt.Shell("wc -c < beat; sleep 0.2; wc -c < beat; ls"), pt.Say("fine")))
	p := h.Start("agent", "run", "go")
	pt.Eventually(t, "the command to start", func() bool { return h.Read("beat") != "" })
	if err := p.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if r := p.Finish(); r.Code != 130 {
		t.Fatal(r)
	}
	h.OK("agent", "run", "--continue", "and now?")
	results := lastRequest(server).Results
	contains(t, "the history", fmt.Sprint(results), "stopped midway", "was not run")
	if words := strings.Fields(results[2].Text); words[0] != words[1] || strings.Contains(results[2].Text, "second") {
		t.Errorf("something ran after the abort: %q", results[2].Text)
	}
}

// Pitfall 6.
func TestADroppedClientLeavesTheRunGoing(t *testing.T) {
	t.Parallel()
	hold := make(chan struct{})
	h, _ := pt.WithModel(t, modeltest.Sequence(modeltest.Turn{Text: "the whole answer.", Deltas: 3, HoldEnd: hold}))
	p := h.Start("agent", "run", "--session-key", "k", "go")
	p.Await("the whole")
	_ = p.Process.Kill()
	p.Finish()
	watcher := h.Start("sessions", "watch", "k")
	watcher.Await("the whole")
	close(hold)
	if r := watcher.Finish(); r.Code != 0 || r.Stdout != "the whole answer.\n" {
		t.Error(r)
	}
}

// Pitfall 2.
func TestARejectedItemIsLeftOutAndTheSessionGoesOn(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		switch {
		case bytes.Contains(r.Body, []byte("POISON")):
			return modeltest.Turn{Status: http.StatusBadRequest, Message: "that content is not accepted"}
		case strings.HasSuffix(r.LastUserText, "read") && r.Step == 0:
			return pt.Call("read_file", "path", "bad.txt")
		}
		return pt.Say("fine")
	})
	h.Write("bad.txt", "POISON")
	r := h.Run("agent", "run", "--session-key", "k", "read")
	if contains(t, "the warning", r.Stderr, "rejected a result of read_file"); r.Code != 0 {
		t.Fatal(r)
	}
	h.Fails(1, "not accepted", "agent", "run", "--session-key", "k", "POISON")
	h.OK("agent", "run", "--session-key", "k", "carry on")
	before := len(server.Requests())
	if h.OK("agent", "run", "--session-key", "k", "and on"); len(server.Requests()) != before+1 {
		t.Error("the rejected items were sent again")
	}
}

// Pitfalls 7, 26.
func TestLimitsStopARunWithExit5(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		switch r.Messages[0].Text {
		case "circle":
			return pt.Call("list_files")
		case "long":
			if len(r.Messages) < 5 {
				return modeltest.Turn{Text: "more ", Stop: modeltest.MaxTokens}
			}
			return pt.Say("end")
		case "endless":
			return modeltest.Turn{Text: "more ", Stop: modeltest.MaxTokens}
		}
		turn := pt.Call("search_files", "pattern", fmt.Sprint("x", r.Index))
		turn.Usage = &modeltest.Usage{Input: 1_000_000}
		return turn
	})
	calls := func(want int, says string, args ...string) {
		t.Helper()
		before := len(server.Requests())
		if h.Fails(5, says, append([]string{"agent", "run"}, args...)...); len(server.Requests())-before != want {
			t.Errorf("%q made %d calls to the model; want %d", args, len(server.Requests())-before, want)
		}
	}
	calls(5, "run.MaxRepeats", "circle")
	calls(1, "--approval-mode deny continue", "long", "--approval-mode", "deny")
	calls(4, "needs continuing", "endless", "--auto-resume", "on-continuation")
	if r := pt.Get[v1.RunResponse](h, "agent", "run", "long", "--auto-resume", "on-continuation"); r.Text != "more more end" {
		t.Errorf("got %q", r.Text)
	}
	h.Configure("[run]\nmax_turns = 3")
	calls(3, "run.max_turns", "busy")
	h.Configure("[models.'openai/scripted']\ninput_usd_per_million = 1\noutput_usd_per_million = 1")
	h.OK("agents", "create", "thrifty", "--run-usd", "1.5", "--day-tokens", "3000000")
	calls(2, "budget.run_usd", "busy", "--agent", "thrifty")
	calls(1, "budget.day_tokens", "busy", "--agent", "thrifty")
	calls(0, "budget.day_tokens", "busy", "--agent", "thrifty")
}

// Pitfall 21.
func TestLongOutputIsCutAndKeptOnDisk(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, modeltest.ByStep(pt.Shell("echo HEAD; yes 日本語 | head -c 70000000; echo TAIL"), pt.Say("ok")))
	h.OK("agent", "run", "go")
	result := lastResult(server)
	contains(t, "the result", result, "HEAD", "TAIL", "The first 67108864 bytes are in")
	spools := must(filepath.Glob(filepath.Join(h.Dir, "artifacts", "*", "output-*")))
	if len(result) > 32<<10 || len(spools) != 1 || must(os.Stat(spools[0])).Size() != 64<<20 {
		t.Errorf("the model saw %d bytes, and the spools are %v", len(result), spools)
	}
}

func TestPlansSkillsAndToolsOnDemand(t *testing.T) {
	t.Parallel()
	raw := func(name, input string) modeltest.Turn {
		return modeltest.Turn{Calls: []modeltest.Call{{Name: name, Input: input}}}
	}
	h, server := pt.WithModel(t, modeltest.Sequence(
		raw("plan", `{"items":[{"text":"Load it","status":"completed"},{"text":"Use it"}]}`), pt.Call("skill", "name", "release"),
		pt.Call("skill", "name", "release", "file", "../../../secret.txt"), pt.Call("find_tools", "query", "patch"),
		raw("call_tool", `{"name":"shell_jobs","input":{"nonsense":1}}`), pt.Call("teleport"), raw("read_file", `{"path":`), pt.Say("ok")))
	h.Write(".agents/skills/rel/SKILL.md", "---\r\nname: release\r\ndescription: >\r\n  Cut a release\r\n---\r\nTag it first.")
	h.Write("secret.txt", "hidden")
	if err := os.Symlink(h.Write(filepath.Join(h.Workspace, "..", "key"), "outside the workspace"), filepath.Join(h.Workspace, "AGENTS.md")); err != nil {
		t.Fatal(err)
	}
	contains(t, "the progress", h.Run("agent", "run", "go").Stderr, "[x] Load it", "[ ] Use it")
	last := lastRequest(server)
	contains(t, "the system prompt", last.System, "- release: Cut a release")
	lacks(t, "the system prompt", last.System, "Tag it first", "outside the workspace")
	lacks(t, "the offered tools", fmt.Sprint(last.Tools), "apply_patch")
	for i, want := range []string{"Plan saved", "Tag it first.", "has no file", "apply_patch: ", `shell_jobs has no argument "nonsense"`, `no tool "teleport"`, "was not run"} {
		contains(t, "a result", last.Results[i].Text, want)
	}
}

func TestLiveModel(t *testing.T) {
	file := os.Getenv("PALYRA_TEST_GGUF")
	pt.Need(t, file != "", "PALYRA_TEST_GGUF, a small instruct model")
	pt.Program(t, "llama-server")
	h := pt.New(t)
	h.Configure(fmt.Sprintf("model = 'tiny'\n[profiles.tiny]\nmodel = %q\nmax_output_tokens = 48", "local/"+file))
	r := h.Run("agent", "run", "--prompt", "What is the capital of France?", "--output", "ndjson")
	answer, pieces := "", 0
	for line := range strings.Lines(r.Stdout) {
		if piece := pt.Decode[v1.RunStreamEvent](t, line).GetText(); piece != nil {
			answer, pieces = answer+piece.Text, pieces+1
		}
	}
	t.Logf("%s answered in %d pieces: %s", filepath.Base(file), pieces, answer)
	if r.Code != 0 && r.Code != 5 || strings.TrimSpace(answer) == "" { // so small a model may ramble to its limit
		t.Error(r)
	}
}

// Pitfall 2.
func TestTheModelsOwnRejectedMessageIsLeftOut(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		if bytes.Contains(r.Body, []byte("POISON")) {
			return modeltest.Turn{Status: http.StatusBadRequest, Message: "not accepted"}
		}
		return modeltest.ByStep(modeltest.Turn{Text: "POISON", Calls: pt.Shell("echo innocent").Calls}, pt.Say("fine"))(r)
	})
	h.Fails(0, "rejected a message of the model", "agent", "run", "go")
	contains(t, "the result beside it", lastResult(server), "innocent")
}

// Pitfall 19.
func TestAnAbortOrARollbackEndsTheJobsOfItsTurn(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		switch {
		case r.Step == 0 && r.LastUserText == "list":
			return pt.Call("shell_jobs", "action", "list")
		case r.Step == 0:
			return modeltest.Turn{Calls: []modeltest.Call{{Name: "shell", Input: `{"command":"sleep 600","background":true}`}}}
		case r.LastUserText == "hang":
			return modeltest.Turn{Hold: make(chan struct{})}
		}
		return pt.Say("ok")
	})
	hasJob := func() bool { h.OK(in("k", "list")...); return strings.Contains(lastResult(server), "sleep 600") }
	h.OK(in("k", "--detach", "hang")...)
	pt.Eventually(t, "the job", func() bool { return len(server.Requests()) == 2 })
	h.OK("sessions", "abort", "k")
	pt.Eventually(t, "the aborted run's job to end", func() bool { return !hasJob() })

	h.OK("sessions", "checkpoint", "create", "k", "before")
	if h.OK(in("k", "start")...); !hasJob() {
		t.Fatal("a job did not outlive its run")
	}
	h.Fails(2, "--to is empty", "sessions", "rollback", "k", "--to", "", "--yes")
	if contains(t, "the rollback", h.OK("sessions", "rollback", "k", "--to", "before", "--yes"), "background job"); hasJob() {
		t.Error("the job outlived the rollback")
	}
}

// Pitfall 16.
func TestASearchShowsNoPieceOfASecret(t *testing.T) {
	t.Parallel()
	const first, second = "zq-first-line-of-it-1", "zq-second-line-of-it-2"
	h, server := pt.WithModel(t, modeltest.ByStep(pt.Call("search_files", "pattern", "first|needle"), pt.Say("ok")))
	h.Pipe(first+"\n"+second, "vault", "put", "LINES")
	h.Write("a.txt", first+"\n"+second+"\nneedle"+strings.Repeat(".", 380)+second+"\n")
	h.OK("agent", "run", "go")
	contains(t, "the hits", lastResult(server), "a.txt:1:", "a.txt:3:")
	lacks(t, "the hits", lastResult(server), "zq-")
}
