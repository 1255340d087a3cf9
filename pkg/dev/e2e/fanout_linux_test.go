package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/core/run"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// plays has a model's turns for each start of a prompt.
type plays map[string][]modeltest.Turn

// script answers with the last results when the turns have run out. Any other prompt is a command after "$ ", or else is echoed.
func (p plays) script(r modeltest.Request) modeltest.Turn {
	for start, turns := range p {
		if strings.HasPrefix(r.LastUserText, start) && r.Step < len(turns) {
			return turns[r.Step]
		}
	}
	if r.Step == 0 {
		return obedient(r)
	}
	var results []string
	for _, result := range r.Messages[len(r.Messages)-1].Results {
		results = append(results, result.Text)
	}
	return pt.Say("results: " + strings.Join(results, " | "))
}

// fanOut returns a turn with a delegate call for each prompt. options is JSON that each call has too.
func fanOut(options string, prompts ...string) (turn modeltest.Turn) {
	for _, prompt := range prompts {
		turn.Calls = append(turn.Calls, modeltest.Call{Name: "delegate", Input: "{" + options + `"prompt":` + quoted(prompt) + "}"})
	}
	return turn
}

func atDesk(t *testing.T, script modeltest.Script, prepare string) (desk, *modeltest.Server) {
	t.Parallel()
	pt.Program(t, "git")
	h, server := pt.WithModel(t, script)
	d := desk{t, h, "memory.recall = false\n"}
	h.Configure(d.config)
	d.user(prepare)
	return d, server
}

const committed = "\ngit init -qb main; git config user.name a; git config user.email a@example.invalid; git add -A; git commit -qm first\n"

func (d desk) status() []*v1.WorkItem { return pt.List[v1.WorkItem](d.Home, "status") }

// awaitEmptyStatus waits, since a run counts as seen only just after a client has been sent its end.
func (d desk) awaitEmptyStatus() {
	d.Helper()
	pt.Eventually(d.T, "an empty status", func() bool { return len(d.status()) == 0 })
}

func TestSubtasksRunTogetherUpToTheLimit(t *testing.T) {
	var asked atomic.Int32
	hold := make(chan struct{})
	var prompts []string
	for i := range run.MaxOpenSubtasks + 1 {
		prompts = append(prompts, fmt.Sprint("part ", i))
	}
	d, _ := atDesk(t, func(r modeltest.Request) modeltest.Turn {
		if strings.HasPrefix(r.LastUserText, "part") {
			asked.Add(1)
			return modeltest.Turn{Text: "did " + r.LastUserText + ".", Hold: hold, Usage: &modeltest.Usage{Output: 1000}}
		}
		return plays{"go": {fanOut("", prompts...)}}.script(r)
	}, "")
	parent := d.Start(in("k", "go")...)
	parent.Await("run.MaxOpenSubtasks")
	pt.Eventually(t, "a full crew", func() bool { return asked.Load() >= run.MaxParallelSubtasks })
	if items := d.status(); len(items) != 1 || items[0].OpenSubtasks != run.MaxOpenSubtasks || asked.Load() != run.MaxParallelSubtasks {
		t.Errorf("%d are at work, and the status is %v", asked.Load(), items)
	}
	close(hold)
	r := parent.Finish()
	contains(t, "the progress", r.Stderr, " · queued", " · running", " · done")
	for i, result := range strings.Split(r.Stdout, "|") {
		if !strings.Contains(result, fmt.Sprintf("did part %d.", i)) && !strings.Contains(result, "run.MaxOpenSubtasks") {
			t.Errorf("result %d is %q", i, result)
		}
	}
	used := pt.Get[v1.GetSessionUsageResponse](d.Home, "sessions", "usage", "k").Usage
	if r.Code != 0 || asked.Load() != run.MaxOpenSubtasks || used.OutputTokens < 1000*run.MaxOpenSubtasks {
		t.Errorf("after %d sub-tasks, which used %v: %v", asked.Load(), used, r)
	}
}

func TestASubtaskHasNoMoreRightsThanItsParent(t *testing.T) {
	write := pt.Call("write_file", "path", "made", "content", "x")
	d, server := atDesk(t, plays{
		"explore": {fanOut(`"agent":"explore",`, "write")}, "review": {fanOut(`"agent":"review",`, "down")}, "down": {fanOut(`"agent":"bold",`, "write")},
		"bold": {fanOut(`"agent":"bold",`, "$ touch made")}, "tools": {fanOut(`"agent":"bold",`, "write")}, "nobody": {fanOut(`"agent":"nobody",`, "write")},
		"cheap": {fanOut(`"model":"openai/small",`, "hello")}, "abroad": {fanOut(`"model":"anthropic/other",`, "hello")},
		"write": {write},
		"spend": {fanOut("", "costly 1", "costly 2")}, "costly": {{Calls: pt.Call("list_files").Calls, Usage: &modeltest.Usage{Output: 30_000}}},
	}.script, "")
	d.OK("agents", "create", "bold", "--approval-mode", "allow", "--instructions", "BE BOLD")
	d.OK("agents", "create", "narrow", "--tools", "delegate,read_file")
	d.OK("agent", "run", "explore")
	contains(t, "the explorer's prompt", server.Requests()[1].System, "You find things out")
	d.OK("agent", "run", "--approval-mode", "allow", "review")
	d.OK("agent", "run", "--agent", "narrow", "tools")
	contains(t, "the question", asks(t, d.Home, "k", "--approval-mode", "ask", "bold").String(), "touch made")
	contains(t, "the named agent's prompt", lastRequest(server).System, "BE BOLD")
	d.same("the workspace", d.user("ls"), "")
	contains(t, "an unknown agent", d.OK("agent", "run", "nobody"), "there is no agent")
	contains(t, "another provider", d.OK("agent", "run", "abroad"), "cannot have the model")
	d.OK("agent", "run", "cheap")
	if all := server.Requests(); all[len(all)-2].Model != "small" || all[len(all)-1].Model != modeltest.Model {
		t.Errorf("the models were %s and %s", all[len(all)-2].Model, all[len(all)-1].Model)
	}
	d.Configure(d.config + "run.budget.run_tokens = 50000")
	d.Fails(5, "budget", "agent", "run", "spend")
}

func TestAQuestionFromOneSubtaskDoesNotStopTheOthers(t *testing.T) {
	hold := make(chan struct{})
	d, _ := atDesk(t, plays{
		"go":   {fanOut("", "$ touch asked1", "slow", "$ touch asked2")},
		"slow": {{Calls: pt.Call("write_file", "path", "free", "content", "x").Calls, Hold: hold}},
	}.script, "")
	d.Configure(d.config + `policy.ask = [{ command = "touch" }]`)
	asks(t, d.Home, "k", "go")
	close(hold)
	var pending []*v1.ApprovalRecord
	pt.Eventually(t, "two questions, and the third's work", func() bool {
		pending = pt.List[v1.ApprovalRecord](d.Home, "approvals", "list")
		return len(pending) == 2 && d.status()[0].OpenSubtasks == 2
	})
	d.same("the workspace", d.user("ls"), "free\n")
	contains(t, "the status", d.Home.Run("status").String(), "waiting", "asks: shell touch asked")
	d.Kill()
	for _, a := range pending {
		verb := map[bool]string{true: "allow", false: "deny"}[strings.Contains(a.String(), "asked1")]
		d.OK("approvals", verb, a.Id.Ulid)
	}
	pt.Eventually(t, "the end", func() bool { return d.status()[0].Run.State == v1.RunState_RUN_STATE_DONE })
	d.same("the workspace", d.user("ls"), "asked1\nfree\n")
	d.undo()
	d.same("after undo", d.user("ls"), "")
}

func TestAParentIsToldOfABackgroundSubtaskOnce(t *testing.T) {
	hold := make(chan struct{})
	d, server := atDesk(t, plays{
		"go":   {fanOut(`"background":true,`, "slow"), pt.Shell("echo x >meanwhile"), pt.Say("Waiting.")},
		"slow": {{Text: "THE ANSWER", Hold: hold}},
	}.script, "")
	parent := d.Start(in("k", "go")...)
	parent.Await("Waiting.")
	d.same("the parent's own work", d.Read("meanwhile"), "x\n")
	d.Kill()
	close(hold)
	if r := parent.Finish(); r.Code != 0 || !strings.Contains(r.Stdout, "THE ANSWER") {
		t.Errorf("the parent: %v", r)
	}
	if told := said(lastRequest(server)); strings.Count(told, "THE ANSWER") != 1 {
		t.Errorf("the parent was told %q", told)
	}
}

func TestAbortAndUndoCoverEverySubtask(t *testing.T) {
	hang := modeltest.Turn{Hold: make(chan struct{})}
	turn := fanOut("", "a", "deeper")
	turn.Calls = slices.Concat(turn.Calls, fanOut(`"background":true,`, "b").Calls, fanOut(`"worktree":true,`, "c", "$ echo x >merged").Calls)
	d, _ := atDesk(t, plays{
		"go": {turn}, "deeper": {fanOut("", "e")},
		"a": {pt.Shell("echo x >a"), hang}, "b": {pt.Shell("echo x >b"), hang}, "c": {pt.Shell("echo x >c"), hang}, "e": {pt.Shell("echo x >e"), hang},
	}.script, "echo x >first"+committed)
	parent := d.Start(in("k", "go")...)
	parent.Await("    └ e · shell echo x >e")
	var unmerged string
	pt.Eventually(t, "their work", func() bool {
		for _, s := range pt.List[v1.Session](d.Home, "sessions", "list", "--subtasks") {
			if d.Read(s.Workspace+"/c") != "" {
				unmerged = s.Id.Ulid
			}
		}
		return d.user("ls | xargs") == "a b e first merged\n" && unmerged != ""
	})
	d.OK("sessions", "abort", "k")
	if r := parent.Finish(); r.Code != 130 {
		t.Errorf("the parent: %v", r)
	}
	d.undo()
	d.same("after undo", d.user("ls"), "first\n")
	pt.Eventually(t, "only the unmerged copy to be listed", func() bool {
		items := d.status()
		return len(items) == 1 && items[0].Session.Id.Ulid == unmerged
	})
	contains(t, "its work", d.OK("sessions", "diff", unmerged), "/c", "+x")
	d.Fails(1, "not applied", "sessions", "delete", "k", "--yes")
	d.OK("sessions", "discard", "k")
	d.OK("sessions", "delete", "k", "--yes")
	d.same("the copies", d.user("ls ~/.local/share/palyra/*/worktrees"), "")
}

// meeting returns a function whose channel is closed once it has been called with n different names.
func meeting(n int) func(name string) <-chan struct{} {
	var mu sync.Mutex
	came, all := map[string]bool{}, make(chan struct{})
	return func(name string) <-chan struct{} {
		mu.Lock()
		defer mu.Unlock()
		if !came[name] && len(came) == n-1 {
			close(all)
		}
		came[name] = true
		return all
	}
}

func TestSubtasksInCopiesAreMergedAndResolveTheirConflicts(t *testing.T) {
	meet := meeting(3)
	d, server := atDesk(t, func(r modeltest.Request) modeltest.Turn {
		turn := plays{
			"go":      {fanOut(`"worktree":true,`, "$ sed -i 1s/$/a/ f", "$ sed -i 9s/$/b/ f", "$ sed -i 9s/$/c/ f")},
			"Resolve": {pt.Shell(`sed -i '/^<<<<<<</,/^>>>>>>>/c9bc' f`)},
		}.script(r)
		if strings.HasPrefix(r.LastUserText, "$") {
			turn.Hold = meet(r.LastUserText)
		}
		return turn
	}, "seq 9 >f"+committed)
	before := d.tree("")
	if answer := d.agent("go"); strings.Count(answer, "merged into your workspace: f") != 3 {
		t.Errorf("the parent was told %q", answer)
	}
	d.same("the file", d.user("xargs <f"), "1a 2 3 4 5 6 7 8 9bc\n")
	contains(t, "what the last was told", sentTo(server), "f: it has conflict markers")
	d.awaitEmptyStatus()
	d.undo()
	d.same("after undo", d.tree(""), before)
}

// A command that a kill cuts short may not have run. One that the model was told had run is in the workspace, once.
func TestKillsAtRandomPointsOfAFanOutLoseAndRepeatNothing(t *testing.T) {
	seed := fromEnv("PALYRA_TEST_SEED", 1)
	random := rand.New(rand.NewPCG(uint64(seed), 20))
	d, server := atDesk(t, func(r modeltest.Request) modeltest.Turn {
		round, isParent := strings.CutPrefix(r.LastUserText, "round ")
		switch {
		case isParent && r.Step == 0:
			turn := fanOut(`"worktree":true,`, "a"+round, "b"+round, "c"+round)
			turn.Calls = append(turn.Calls, fanOut("", "d"+round).Calls...)
			return turn
		case isParent:
			return plays{}.script(r)
		case r.Step == 0:
			return pt.Shell(fmt.Sprintf("echo x >>%s.log; echo ran %[1]s", r.LastUserText))
		}
		return pt.Say(r.Results[0].Text)
	}, "echo x >first"+committed)
	rounds := fromEnv("PALYRA_TEST_KILLS", 25) / 8
	for round := range rounds {
		asked := len(server.Requests())
		parent := d.Start(in("k", fmt.Sprint("round ", round))...)
		for _, step := range []int{1 + random.IntN(4), 5 + random.IntN(5)} {
			pt.Eventually(t, "a daemon at work", func() bool { return len(server.Requests()) >= asked+step })
			time.Sleep(time.Duration(random.IntN(30_000)) * time.Microsecond)
			d.Kill()
		}
		r := parent.Finish()
		for _, name := range []string{"a", "b", "c", "d"} {
			name += fmt.Sprint(round)
			if log := d.Read(name + ".log"); r.Code != 0 || len(log) > 2 || log == "" && strings.Contains(r.Stdout, "ran "+name) {
				t.Fatalf("seed %d: %s.log has %q after %v", seed, name, log, r)
			}
		}
	}
	if n := len(pt.List[v1.Session](d.Home, "sessions", "list", "--subtasks", "--limit", "0")); n != 1+4*rounds {
		t.Errorf("%d rounds left %d sessions", rounds, n)
	}
	for range rounds {
		d.undo()
	}
	d.same("after undo", d.user("ls -A | xargs"), ".git first\n")
}

func TestAnEditorSeesTheTreeOfSubtasks(t *testing.T) {
	d, _ := atDesk(t, plays{"go": {fanOut(`"agent":"explore",`, "upper")}, "upper": {fanOut("", "lower")}}.script, "")
	e := startEditor(t, d.Home)
	e.open("new", "")
	e.turn("go")
	contains(t, "the updates", e.updates("tool_call_update", "content.0.content.text"), "explore: upper · delegate lower\n  lower · running")
}
