package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/home"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// obedient runs a prompt that begins with "$ " as a command, and echoes any other.
func obedient(r modeltest.Request) modeltest.Turn {
	if command, ok := strings.CutPrefix(r.LastUserText, "$ "); ok && r.Step == 0 {
		return pt.Shell(command)
	}
	return echoing(r)
}

// said returns what the user has said in a request's history.
func said(r modeltest.Request) string {
	var all []string
	for _, m := range r.Messages {
		if m.Role == "user" && m.Text != "" {
			all = append(all, m.Text)
		}
	}
	return strings.Join(all, "|")
}

func in(key string, args ...string) []string {
	return append([]string{"agent", "run", "--session-key", key}, args...)
}

func TestSessionsAreNamedSearchedAndExported(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, obedient)
	id := pt.Get[v1.RunResponse](h, in("one", `the Café "NEAR" 東京タワー -x*`)...).SessionId.Ulid
	h.OK(in("two", "$ echo '```' > made.txt; cat made.txt")...)
	h.OK("sessions", "rename", "one", "Shared", "name")
	for _, name := range []string{"one", "shared NAME", strings.ToLower(id[:24])} {
		if got := h.OK("sessions", "resolve", name); got != id {
			t.Errorf("%q resolved to %s; want %s", name, got, id)
		}
	}
	h.OK("sessions", "rename", "two", "Shared name")
	h.Fails(2, id, "sessions", "resolve", "Shared name")
	h.Fails(1, "no session", "sessions", "show", "%")
	h.Fails(5, "session.MaxNameBytes", "sessions", "rename", "one", strings.Repeat("x", 257))
	h.Fails(5, "session.MaxQueryBytes", "sessions", "search", strings.Repeat("x", 1025))
	contains(t, "show", h.OK("sessions", "show", "two"), h.Workspace, "• shell", "echo: $ echo")
	contains(t, "usage", h.OK("sessions", "usage", "two"), "openai/scripted", "cost unknown")

	for query, hits := range map[string]int{"cafe": 2, `"NEAR" -x*`: 2, "東京": 2, "made.txt": 3, "cafe made.txt": 0, "') OR 1=1": 0} {
		if got := pt.List[v1.TranscriptHit](h, "sessions", "search", query); len(got) != hits {
			t.Errorf("%q has %d hits; want %d: %v", query, len(got), hits, got)
		}
	}
	contains(t, "Markdown", h.OK("sessions", "export", "two"), "## User", "````text\n```\n````")
	if export := h.OK("sessions", "export", "two", "--format", "json"); !json.Valid([]byte(export)) {
		t.Errorf("not JSON: %s", export)
	}
	recording, elsewhere := h.Write("../run.jsonl", h.OK("sessions", "export", "two", "--format", "replay")), t.TempDir()
	if h.OK("agent", "run", "--model", "replay/../"+filepath.Base(recording), "--workspace", elsewhere, "again"); h.Read(filepath.Join(elsewhere, "made.txt")) == "" {
		t.Error("the replay made no file")
	}

	h.Fails(0, "this session works in "+h.Workspace, "agent", "run", "--session-id", id, "--workspace", elsewhere, "from afar")
	h.OK("sessions", "reset", "one")
	if h.OK("agent", "run", "--continue", "fresh"); said(lastRequest(server)) != "fresh" {
		t.Errorf("after a reset the model got %q", said(lastRequest(server)))
	}
	if h.OK("sessions", "retry", "one"); said(lastRequest(server)) != "fresh" {
		t.Errorf("a retry sent %q", said(lastRequest(server)))
	}
	if all := pt.List[v1.Session](h, "sessions", "list", "--limit", "2"); len(all) != 2 || all[0].Key != "one" || all[0].Channel != v1.Channel_CHANNEL_CLI {
		t.Errorf("the list is %v", all)
	}
}

func TestDeleteLeavesNothingAndSparesBranches(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, obedient)
	h.OK(in("trunk", "shared", "--attach", h.Write("a.txt", "attached words"))...)
	h.OK("sessions", "branch", "trunk", "--key", "branch")
	const canary = "zqxjkvwcanary"
	h.OK(in("trunk", "$ yes "+canary+" | head -c 90000")...)
	if len(pt.List[v1.TranscriptHit](h, "sessions", "search", canary)) == 0 || len(h.Holding(canary)) < 2 {
		t.Fatal("the canary was never stored")
	}
	h.OK("sessions", "delete", "trunk")
	if files := append(h.Holding(canary), h.Holding("zqx")...); len(files) > 0 {
		t.Errorf("it is still in %v", files)
	}
	h.OK(in("branch", "more")...)
	contains(t, "the branch", said(lastRequest(server)), "attached words", "shared|more")
	h.OK("journal", "verify")
}

func TestTheQueueIsDurableAndCanBeSteeredOrInterrupted(t *testing.T) {
	t.Parallel()
	hold := make(chan struct{})
	h, server := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		switch r.LastUserText {
		case "first":
			return modeltest.Turn{Calls: pt.Call("list_files").Calls, Hold: hold}
		case "stuck":
			return modeltest.Turn{Text: "half a thought ", HoldEnd: make(chan struct{})}
		}
		return echoing(r)
	})
	first := h.OK(in("k", "--detach", "first")...)
	cancelled := h.OK(in("k", "--detach", "cancelled")...)
	h.OK(in("k", "--detach", "second")...)
	steer := h.Start(in("k", "--steer", "steer")...)
	steer.Await("next step")
	h.OK("sessions", "queue", "cancel", cancelled)
	h.OK("sessions", "queue", "pause", "k")
	h.Fails(1, "active run", "sessions", "rollback", "k", "--yes")
	h.Kill()
	close(hold)
	if r := steer.Finish(); r.Code != 0 || !strings.HasSuffix(r.Stdout, "steer\n") {
		t.Fatalf("the steering client: %v", r)
	}
	contains(t, "the task", h.OK("sessions", "background", "show", first), "done", "steer")
	if queue := pt.List[v1.Run](h, "sessions", "queue", "list", "k"); len(queue) != 1 || queue[0].Title != "second" {
		t.Fatalf("the paused queue is %v", queue)
	}
	h.OK("sessions", "queue", "drain", "k")
	h.OK("sessions", "queue", "resume", "k")
	if h.OK("sessions", "retry", "k"); said(lastRequest(server)) != "first\n\nsteer" {
		t.Errorf("a retry of a steered run sent %q", said(lastRequest(server)))
	}
	contains(t, "the checkpoints", h.OK("sessions", "checkpoint", "list", "k"), "before a retry")
	h.OK("sessions", "queue", "pause", "k")
	h.Fails(4, "the queue is paused", in("k", "second", "--approval-timeout", "1ms")...)
	h.OK("sessions", "queue", "resume", "k")

	stuck := h.Start(in("k", "stuck")...)
	stuck.Await("half a thought")
	h.OK(in("k", "--detach", "drained")...)
	contains(t, "drain", h.OK("sessions", "queue", "drain", "k"), "drained")
	h.OK(in("k", "--interrupt-active-run", "instead")...)
	if got := said(lastRequest(server)); stuck.Finish().Code != 130 || !strings.HasSuffix(got, "steer|second|stuck|instead") {
		t.Errorf("the history is %q", got)
	}
	h.OK("sessions", "background", "retry", cancelled)
	contains(t, "the retried task", h.OK("sessions", "watch", "k"), "echo: cancelled")
}

func TestAFullQueueIsRefusedByName(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, modeltest.ByStep(modeltest.Turn{Hold: make(chan struct{})}))
	h.Configure("[daemon]\ndrain_timeout = '1ms'")
	c := h.Client()
	for range 101 {
		must(c.StartRun(t.Context(), &v1.RunRequest{Prompt: "x", SessionKey: "k", Workspace: h.Workspace}))
	}
	h.Fails(5, "run.MaxQueuedRuns", in("k", "one more")...)
	for range 255 {
		must(c.StartRun(t.Context(), &v1.RunRequest{Prompt: "x", Workspace: h.Workspace}))
	}
	h.Fails(5, "run.MaxActiveRuns", "agent", "run", "one more")
}

// Pitfalls 8, 9.
func TestRollbackUndoesTheTurnAndSparesTheUser(t *testing.T) {
	t.Parallel()
	hold := make(chan struct{})
	h, server := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		turn := obedient(r)
		if r.Step == 1 {
			turn.Hold = hold
		}
		return turn
	})
	for _, name := range []string{"edited", "removed", "contested", "users"} {
		h.Write(name, "before\n")
	}
	h.OK(in("k", "hello")...)
	h.OK("sessions", "checkpoint", "create", "k", "start")
	p := h.Start(in("k", "$ echo after | tee edited contested made; rm removed; chmod +x edited")...)
	pt.Eventually(t, "the command to end", func() bool { return len(server.Requests()) == 3 })
	h.Write("users", "the user's, in mid-turn\n")
	close(hold)
	p.Finish()
	h.Write("contested", "the user's, since\n")
	tree := func() string {
		return fmt.Sprintf("%q %v", []string{h.Read("edited"), h.Read("removed"), h.Read("made"), h.Read("contested"), h.Read("users")},
			must(os.Stat(filepath.Join(h.Workspace, "edited"))).Mode())
	}
	after := tree()
	contains(t, "the diff", h.OK("sessions", "checkpoint", "diff", "k", "start"), "+after", "delete "+h.Workspace+"/removed")
	if r := h.Fails(2, "--yes", "sessions", "rollback", "k"); tree() != after || !strings.Contains(r.Stdout, "conflict") {
		t.Fatalf("with no terminal and no --yes: %v\n%s", r, tree())
	}

	result := pt.Get[v1.RollbackResponse](h, "sessions", "rollback", "k", "--yes")
	if want := `["before\n" "before\n" "" "the user's, since\n" "the user's, in mid-turn\n"] -rw-r--r--`; tree() != want {
		t.Errorf("got %s; want %s", tree(), want)
	}
	if h.OK(in("k", "next")...); said(lastRequest(server)) != "hello|next" {
		t.Errorf("the history is %q", said(lastRequest(server)))
	}
	if h.OK("sessions", "checkpoint", "restore", "k", result.Undo.Id.Ulid, "--yes"); tree() != after {
		t.Errorf("undoing the rollback gave %s; want %s", tree(), after)
	}
	if h.OK("sessions", "rollback", "k", "--conversation-only", "--yes"); tree() != after {
		t.Error("a rollback of the conversation changed files")
	}
	h.OK(in("k", "kept")...)
	h.OK("sessions", "rollback", "k", "--to", "start", "--files-only", "--force", "--yes")
	if h.OK(in("k", "last")...); said(lastRequest(server)) != "hello|kept|last" || h.Read("contested") != "before\n" {
		t.Errorf("the history is %q, and the files are %s", said(lastRequest(server)), tree())
	}
}

// Pitfall 10.
func TestAHomeFolderIsNotSnapshottedAndAsks(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, obedient)
	r := h.Fails(4, "cannot be undone", "agent", "run", "--workspace", "~", "--approval-timeout", "1ms", "$ touch f")
	contains(t, "the notice", r.Stderr, "the approval mode is ask")
}

func summarizing(r modeltest.Request) bool { return strings.HasPrefix(r.System, "You summarize") }

// Pitfall 3.
func TestCompactionIsPreviewedAppliedAndUndone(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		if summarizing(r) {
			return pt.Say(fmt.Sprint("summary ", r.Index))
		}
		return obedient(r)
	})
	h.OK(in("k", "$ seq 2000")...)
	h.OK(in("k", "the latest")...)
	before := h.OK("journal", "verify")
	preview := pt.Get[v1.PreviewCompactionResponse](h, "sessions", "compact", "preview", "k", "--instructions", "keep numbers").Compaction
	if contains(t, "the instructions", lastRequest(server).System, "keep numbers"); h.OK("journal", "verify") != before || preview.TokensAfter >= preview.TokensBefore {
		t.Errorf("the preview is %v, and the journal went from %q to %q", preview, before, h.OK("journal", "verify"))
	}
	h.OK("sessions", "compact", "apply", "k")
	h.OK(in("k", "next")...)
	contains(t, "the history", said(lastRequest(server)), preview.Summary, "the latest|next")
	lacks(t, "the history", string(lastRequest(server).Body), `1999\n2000`)

	h.OK("sessions", "compact", "preview", "k", "--without-model")
	h.OK(in("k", "moved on")...)
	h.Fails(1, "changed since the preview", "sessions", "compact", "apply", "k")
	h.OK("sessions", "compact", "undo", "k")
	if h.OK(in("k", "last")...); said(lastRequest(server)) != "$ seq 2000|the latest|next|moved on|last" {
		t.Errorf("after the undo: %q", said(lastRequest(server)))
	}
}

// Pitfall 3.
func TestALongRunCompactsItselfAndKeepsTheRequest(t *testing.T) {
	t.Parallel()
	const request, most = "Do it,  exactly like so.", 30_000
	for name, c := range map[string]struct {
		config     string
		summaryErr bool
	}{
		"near the window":  {config: "[models.'openai/scripted']\ncontext_window = 7000"},
		"on an overflow":   {},
		"without any help": {summaryErr: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			steps := make(chan struct{}, 12)
			h, server := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
				switch {
				case len(r.Body) > most:
					if c.config != "" && r.Model == modeltest.Model {
						t.Error("a request overflowed a window that was known")
					}
					return modeltest.Turn{Overflow: true}
				case summarizing(r) && c.summaryErr:
					return modeltest.Turn{Status: 400, Message: "no"}
				case summarizing(r):
					return pt.Say("so far so good")
				case !strings.Contains(said(r), request):
					t.Errorf("the request was lost: %s", said(r))
				}
				select {
				case steps <- struct{}{}:
					return pt.Shell(fmt.Sprintf("seq %d000 %[1]d999", len(steps)))
				default:
					return pt.Say("done")
				}
			})
			h.Configure(c.config)
			h.Write(home.At(h.Dir).AgentsFile(), "default = 'a'\nagents.a.tools = ['shell']") // it could not read blanked output again
			if r := h.Run("agent", "run", request); r.Code != 0 || strings.Count(r.Stderr, "Compacted") < 2 || strings.Count(said(lastRequest(server)), "word for word") != 1 {
				t.Errorf("%v\n%s", r, said(lastRequest(server)))
			}
			h.Fails(1, "frees nothing", "agent", "run", "--continue", "--model", "openai/other", strings.Repeat("long ", most/5)+request)
			h.OK("agent", "run", "--continue", "--model", "openai/other", request)
		})
	}
}

func TestAgentsLiveInAFileThatPeopleEdit(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, echoing)
	file := h.Write(home.At(h.Dir).AgentsFile(), "\ufeff# Mine.\r\n[agents.critic] # strict\r\ninstructions = 'Find faults.'\r\ntools = ['read_file']\r\n")
	source := func(args ...string) string {
		r := pt.Get[v1.ResolveAgentResponse](h, append([]string{"agents", "identity"}, args...)...)
		return fmt.Sprint(r.Agent.Key, " ", r.Source)
	}
	h.OK(in("k", "hello")...)
	contains(t, "identity", source("k"), "default AGENT_SOURCE_FALLBACK")
	h.OK("agents", "create", "Code Writer", "--instructions", "Write \"code\".\n", "--workspace-root", h.Workspace)
	h.Fails(1, "exists already", "agents", "create", "critic")
	h.OK("agents", "set-default", "code writer")
	contains(t, "identity", source("k"), "code-writer AGENT_SOURCE_DEFAULT")
	h.Fails(2, "works only in", "agent", "run", "x", "--workspace", t.TempDir())

	h.OK("agents", "bind", "critic", "k", "--channel", "cli")
	contains(t, "identity", source("k")+source("k", "--channel", "tui"), "critic AGENT_SOURCE_BINDING", "code-writer AGENT_SOURCE_DEFAULT")
	h.OK("agents", "update", "critic", "--run-usd", "2")
	contains(t, "agents.toml", h.Read(file), "# Mine.\r\n[agents.critic] # strict\r\n", "run_usd = 2\r\n")
	h.Write(file, strings.Replace(h.Read(file), "Find faults.", "Find more faults.", 1))
	if h.OK(in("k", "review")...); fmt.Sprint(lastRequest(server).Tools) != "[read_file]" || !strings.Contains(lastRequest(server).System, "Find more faults.") {
		t.Errorf("the critic has %v and %q", lastRequest(server).Tools, lastRequest(server).System)
	}
	good := h.Read(file)
	h.Write(file, good+"\n[agents.x]\nmode1 = 1")
	h.Fails(0, "agents.x.mode1: unknown key", in("k", "still works")...)
	h.Write(file, good)
	contains(t, "bindings", h.OK("agents", "bindings"), "critic")
	h.OK("agents", "unbind", "k")
	h.OK("agents", "delete", "code-writer")
	if contains(t, "identity", source("k"), "FALLBACK"); len(pt.List[v1.AgentRecord](h, "agents", "list")) != 1 {
		t.Error(h.Read(file))
	}
}

// Pitfall 26.
func TestASubTaskSharesRightsBudgetUndoAndAbort(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		task, delegating := strings.CutPrefix(r.LastUserText, "delegate ")
		turn := obedient(r)
		if delegating && r.Step == 0 {
			turn = pt.Call("delegate", "prompt", task)
		}
		turn.Usage = &modeltest.Usage{Input: 100}
		return turn
	})
	parent := h.Start(in("k", "--approval-mode", "ask", "delegate $ echo child > f")...)
	parent.Await("palyra approvals allow")
	h.Kill()
	h.OK("approvals", "allow", pt.List[v1.ApprovalRecord](h, "approvals", "list")[0].Id.Ulid)
	if r := parent.Finish(); r.Code != 0 || h.Read("f") != "child\n" || !strings.Contains(r.Stderr, "400 tokens in") {
		t.Fatalf("%v\nf: %q", r, h.Read("f"))
	}
	contains(t, "the sub-task's answer", lastResult(server), "echo: $ echo child")
	if h.OK("sessions", "rollback", "k", "--yes"); h.Read("f") != "" {
		t.Error("the sub-task's file was not rolled back")
	}
	h.OK(in("deep", "delegate delegate delegate x")...)
	contains(t, "too deep a sub-task", fmt.Sprint(server.Requests()[len(server.Requests())-3].Results), `no tool "delegate"`)

	h.OK("agents", "create", "thrifty", "--run-tokens", "200")
	before := len(server.Requests())
	if h.Fails(5, "budget.run_tokens", "agent", "run", "--agent", "thrifty", "delegate $ true"); len(server.Requests()) != before+2 {
		t.Errorf("parent and child made %d calls; want 2", len(server.Requests())-before)
	}

	h.OK(in("k", "--detach", "--approval-mode", "auto", "delegate $ touch began; echo > began; sleep 600")...)
	pt.Eventually(t, "the sub-task", func() bool { return h.Read("began") != "" })
	h.OK("sessions", "abort", "k")
	pt.Eventually(t, "the sub-task to end", func() bool { return !strings.Contains(h.OK("sessions", "list", "--subtasks"), "running") })
	if h.OK("sessions", "delete", "k"); strings.Contains(h.OK("sessions", "list", "--subtasks"), "sleep") {
		t.Error("the sub-task's session outlived its parent")
	}
}
