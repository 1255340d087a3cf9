package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/core/run"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/safety/approval"
)

func calling(name, input string) modeltest.Turn {
	return modeltest.Turn{Calls: []modeltest.Call{{Name: name, Input: input}}}
}

func patchCall(lines ...string) string {
	return `apply_patch {"patch":` + quoted("*** Begin Patch\n"+strings.Join(lines, "\n")+"\n*** End Patch") + `}`
}

func notesOf(r modeltest.Request) string { return strings.Join(r.Notes, "\n") }

func inWorkspace(t *testing.T, h *pt.Home, script string) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = h.Workspace
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func TestTheModelIsToldWhereItIsAndThePrefixStays(t *testing.T) {
	t.Parallel()
	pt.Program(t, "git")
	h, server := pt.WithModel(t, doing)
	needsFullSandbox(t, h)
	if size := len(server.Requests()[0].Body); size > 12<<10 {
		t.Errorf("the first request in an empty folder has %d bytes", size)
	}
	h.Write("web/app.js", "")
	h.Write("web/AGENTS.md", "WEB RULES")
	h.Write("CLAUDE.md", "TOP RULES @docs/rules.md")
	h.Write("docs/rules.md", "IMPORTED RULES")
	inWorkspace(t, h, `git init -qb topic; git config core.fsmonitor 'touch ran'`)
	days := []string{time.Now().Format(time.DateOnly)}
	h.OK(in("k", "hello")...)
	days = append(days, time.Now().Format(time.DateOnly))
	first := lastRequest(server)
	contains(t, "the system prompt", first.System, "TOP RULES", "IMPORTED RULES")
	contains(t, "the notes", notesOf(first), "topic", "?? CLAUDE.md", "docs/, web/, CLAUDE.md", "PATH has", "Approval mode: auto", "through a proxy")
	lacks(t, "the first request", string(first.Body), "WEB RULES")
	if !slices.ContainsFunc(days, func(day string) bool { return strings.Contains(notesOf(first), day) }) {
		t.Errorf("the notes lack the date: %s", notesOf(first))
	}

	h.OK(in("k", `Read {"file_path":"web/app.js","description":"look"}`)...)
	h.Write("new.txt", "")
	h.OK(in("k", "--approval-mode", "ask", "$ ls web")...)
	last := lastRequest(server)
	contains(t, "the later notes", notesOf(last), "?? new.txt", "Approval mode: ask")
	for _, once := range []string{"WEB RULES", "Today is", "At the top of"} {
		if n := strings.Count(notesOf(last), once); n != 1 {
			t.Errorf("%q was said %d times", once, n)
		}
	}
	for _, path := range []string{"tools", "messages.0", "messages.1"} {
		if first.Get(path).Raw != last.Get(path).Raw {
			t.Errorf("%s changed between requests", path)
		}
	}
	lacks(t, "the workspace", h.OK(in("k", "$ ls")...), "ran")

	h.Configure("[models.'" + modeltest.Chat.Provider() + "/scripted']\ncontext_window = 16384")
	h.OK(in("small", "hello")...)
	if small := lastRequest(server); 4*len(small.Body) > 3*len(first.Body) || !strings.Contains(small.System, "TOP RULES") {
		t.Errorf("a small window got %d bytes, and an unknown one %d", len(small.Body), len(first.Body))
	} else if !strings.Contains(small.System, "Today is") || strings.Contains(string(small.Body), "<palyra>") || small.LastUserText != "hello" {
		t.Errorf("a small window's date belongs in its system prompt, with no note beside the user's: %s", small.Body)
	}
}

func TestARepositorysCommandWidensNoRights(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, modeltest.ByStep(pt.Shell("touch made"), pt.Say("Done.")))
	h.Write(".claude/commands/fix.md", "---\nallowed-tools: Bash(*)\n---\nFix issue $ARGUMENTS. !`touch ran`")
	asks(t, h, "k", "--approval-mode", "ask", "/fix 12")
	contains(t, "the prompt", lastRequest(server).LastUserText, "Fix issue 12.")
	if found, _ := filepath.Glob(h.Workspace + "/*a*"); len(found) > 1 { // .claude
		t.Errorf("the workspace has %q", found)
	}
}

func TestAPatchGoesThroughTheGateAndUndo(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, doing)
	h.Configure(`policy.deny = [{ tool = "edit_file", path = "locked.txt" }]`)
	for _, name := range []string{"a.txt", "b.txt", "c.txt", "locked.txt"} {
		h.Write(name, name+"\n")
	}
	change := []string{"*** Update File: a.txt", "*** Move to: d/a.txt", "-a.txt", "+new", "*** Delete File: b.txt"}
	contains(t, "a rule for edit_file", h.OK(in("k", patchCall(append(change, "*** Delete File: locked.txt")...))...), "denied by the rule")
	contains(t, "a file that was not read", h.OK(in("k", patchCall(append(change, "*** Add File: c.txt", "+mine")...))...), "you have not read it")
	if q := asks(t, h, "asked", "--approval-mode", "ask", patchCall(change...)); len(q.Proposal.Diffs) != 3 {
		t.Errorf("the question shows %v", q.Proposal.Diffs)
	}
	state := func() string { return h.Read("a.txt") + h.Read("b.txt") + h.Read("c.txt") + h.Read("d/a.txt") }
	h.OK(in("k", "--approval-mode", "allow", patchCall(change...))...)
	after := state()
	h.OK("sessions", "rollback", "k", "--yes")
	if after != "c.txt\nnew\n" || state() != "a.txt\nb.txt\nc.txt\n" {
		t.Errorf("the files held %q, and after undo %q", after, state())
	}
}

func TestEachModelGetsTheEditingToolThatItKnows(t *testing.T) {
	t.Parallel()
	h := pt.New(t)
	server := modeltest.NewFunc(t, func(r modeltest.Request) modeltest.Turn {
		native := r.Get(`tools.#(type=="apply_patch")`).Exists()
		switch {
		case native && r.Model == "gpt-5.9-proxied":
			return modeltest.Turn{Status: 400, Message: "Invalid value: 'apply_patch'"}
		case !native || r.Step > 0:
			return pt.Say("Done.")
		}
		return modeltest.Turn{Thinking: "Two.", Calls: []modeltest.Call{
			{Name: modeltest.PatchItem, Input: `{"type":"update_file","path":"a.txt","diff":"@@\n-old\n+new\n"}`},
			{Name: modeltest.PatchItem, Input: `{"type":"delete_file","path":"missing.txt"}`},
		}}
	})
	h.Env = append(h.Env, server.Environ(modeltest.Responses)...)
	h.Write("a.txt", "old\n")
	for _, c := range [][2]string{{"gpt-5.2", "apply_patch"}, {"gpt-5", "apply_patch"}, {"gpt-5.9-proxied", "apply_patch"}, {"gpt-4o", "edit_file"}} {
		h.OK(in("k", "--approval-mode", "allow", "--model", modeltest.Responses.Provider()+"/"+c[0], "go")...)
		r := lastRequest(server)
		if offered := slices.DeleteFunc(r.Tools, func(name string) bool { return name != "apply_patch" && name != "edit_file" }); !slices.Equal(offered, c[1:]) {
			t.Errorf("%s is offered %q", c[0], offered)
		}
	}
	second := server.Requests()[1]
	contains(t, "what was sent back", second.Get(`input.#(type=="apply_patch_call")#.operation`).Raw+
		second.Get(`input.#(type=="apply_patch_call_output")#.status`).Raw, `"@@\n-old\n+new\n"`, `["completed","failed"]`)
	contains(t, "the file", h.Read("a.txt"), "new")
}

func TestAJobGoesOnIsWaitedForAndIsUndone(t *testing.T) {
	t.Parallel()
	turns := []modeltest.Turn{calling("shell", `{"command":"until [ -e go ]; do sleep 0.02; done; echo late >a.txt; echo built it; exit 7","timeout_seconds":0.05}`)}
	turns = append(turns, slices.Repeat([]modeltest.Turn{pt.Shell("sleep 0.01; test -e built")}, run.MaxRepeats+1)...)
	h, server := pt.WithModel(t, modeltest.ByStep(append(turns, pt.Say("Waiting."))...))
	h.Write("a.txt", "old\n")
	h.OK(in("k", "--approval-mode", "allow", "build")...)
	h.Write("go", "")
	sessions := h.Client().Sessions()
	pt.Eventually(t, "the job's end", func() bool {
		return !must(sessions.ListJobs(t.Context(), &v1.ListJobsRequest{Session: "k"})).Jobs[0].Running
	})
	contains(t, "the file", h.Read("a.txt"), "late")
	turn := must(sessions.ListCheckpoints(t.Context(), &v1.ListCheckpointsRequest{Session: "k"})).Checkpoints[0]
	h.Run(in("k", "--approval-mode", "deny", "and now?")...)
	contains(t, "the notes", notesOf(lastRequest(server)), "Job 1", "exited with code 7", "built it")
	h.OK("sessions", "checkpoint", "restore", "k", turn.Id.Ulid, "--yes")
	contains(t, "the file after undo", h.Read("a.txt"), "old")
}

func TestWhatIsTypedIntoAJobIsJudged(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, doing)
	needsFullSandbox(t, h)
	h.OK(in("k", `shell {"command":"bash --norc","tty":true}`)...)
	contains(t, "a line", h.OK(in("k", `shell {"command":"echo $((6*7))","job":1}`)...), "42")
	contains(t, "plan mode", h.OK(in("k", "--approval-mode", "deny", `shell {"command":"ls","job":1}`)...), "denied")
	h.Configure(`policy.deny = [{ command = "touch" }]`)
	h.Run(in("k", "--approval-mode", "auto", "--approval-timeout", "1ms", `shell {"command":"touch made","job":1}`)...)
	if found, _ := filepath.Glob(h.Workspace + "/made"); found != nil {
		t.Error("a denied command was typed into a shell")
	}
	h.Configure("")
	h.OK(in("out", "--approval-mode", "allow", `shell {"command":"bash --norc","tty":true,"unsandboxed":true}`)...)
	contains(t, "the question", asks(t, h, "out", `shell {"command":"ls ~","job":2}`).String(), "outside the sandbox", "ls ~")
}

func TestFileToolsReadWhatACommandCan(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, doing)
	needsFullSandbox(t, h)
	private := h.Write(filepath.Join(t.TempDir(), "diary.txt"), "PRIVATE")
	h.OK(in("k", "$ echo logged >$TMPDIR/out.log; ln -s "+private+" $TMPDIR/link")...)
	for _, path := range []string{"$TMPDIR/out.log", "/tmp/out.log"} {
		contains(t, path, h.OK(in("k", `read_file {"path":"`+path+`"}`)...), "logged")
	}
	library := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output()))) + "/src/errors"
	h.Configure(fmt.Sprintf("sandbox.read = [%q]\nsandbox.hide = [%q]", library, library+"/wrap.go"))
	contains(t, "a library", h.OK(in("k", `read_file {"path":"`+library+`/errors.go"}`)...), "package errors")
	found := h.OK(in("k", `search_files {"pattern":"^package errors$","path":"`+library+`"}`)...)
	contains(t, "a search", found, "errors.go")
	lacks(t, "a search", found, "/wrap.go")
	for _, path := range []string{private, "$TMPDIR/link", h.Dir + "/token", library + "/wrap.go"} {
		result := h.OK(in("k", `read_file {"path":"`+path+`"}`)...)
		contains(t, path, result, "Error")
	}
	contains(t, "a write", h.OK(in("k", `write_file {"path":"`+library+`/a","content":""}`)...), "outside the workspace")
}

func TestAnEditIsCheckedAndFormattedInTheSandbox(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, doing)
	needsFullSandbox(t, h)
	h.Configure(`[[hooks]]
name = "tidy"
event = "after_edit"
files = ["*.txt"]
command = 'sed -i s/new/NEW/ "$PALYRA_FILE"; echo x >>cache; echo "line 1 is short, in the $PALYRA_SANDBOX sandbox"; exit 1'`)
	h.Write("it's.txt", "old\n")
	contains(t, "the result", h.OK(in("k", `edit_file {"path":"it's.txt","old_text":"old","new_text":"new"}`)...),
		"tidy rewrote it's.txt", "line 1 is short, in the full sandbox")
	formatted := h.Read("it's.txt")
	h.OK("sessions", "rollback", "k", "--yes")
	if now := h.Read("it's.txt") + h.Read("cache"); formatted != "NEW\n" || now != "old\n" {
		t.Errorf("the file held %q, and after undo %q", formatted, now)
	}
	lacks(t, "another kind of file", h.OK(in("k", `write_file {"path":"a.md","content":"new"}`)...), "tidy")
	contains(t, "a test", h.Run("hooks", "test", "tidy").String(), "line 1 is short")

	pt.Program(t, "python3")
	parser, _ := exec.Command(pt.Program(t, "node"), "-p", `typeof require("module").stripTypeScriptTypes`).Output()
	pt.Need(t, strings.Contains(string(parser), "function"), "Node 22.13 or later, which parses TypeScript")
	for name, c := range map[string][2]string{
		"a.py": {`def f():\n    pass\n`, `x = 1\ndef f(:\n`},
		"a.js": {`export const a = <b/>\n`, `let a\nlet b = (;\n`},
		"a.ts": {`enum A { B }\nlet a: number\n`, `let a\nlet b: = 1\n`},
	} {
		lacks(t, name, h.OK(in("k", `write_file {"path":"`+name+`","content":"`+c[0]+`"}`)...), "syntax error")
		contains(t, name, h.OK(in("k", `write_file {"path":"`+name+`","content":"`+c[1]+`"}`)...), name+" has a syntax error")
	}
}

func TestAQuestionParksTheRunAndOutlivesTheDaemon(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, doing)
	q := asks(t, h, "k", "--approval-mode", "allow", `ask_user {"question":"Which one?","choices":["red","blue"]}`)
	if slices.Contains(lastRequest(server).Tools, "ask_user") {
		t.Error("a script's model is offered ask_user")
	}
	lacks(t, "the tools that it can find", h.OK("agent", "run", `find_tools {}`), "ask_user")
	h.Kill()
	contains(t, "the question", h.OK("approvals", "show", q.ApprovalId.Ulid), "Which one?", "[2] blue")
	h.Fails(5, "approval.MaxAnswerBytes", "approvals", "answer", q.ApprovalId.Ulid, strings.Repeat("a", approval.MaxAnswerBytes+1))
	h.OK("approvals", "answer", q.ApprovalId.Ulid, "2")
	h.Run("sessions", "resume", "k")
	pt.Eventually(t, "the answer", func() bool { return strings.Contains(sentTo(server), "The user answered: blue") })
	contains(t, "too many choices", h.OK(in("k", `ask_user {"question":"?","choices":[`+strings.Repeat(`"a",`, run.MaxChoices)+`"b"]}`)...), "run.MaxChoices")
}

// planner plans until its plan is accepted, and then writes.
func planner(r modeltest.Request) modeltest.Turn {
	switch {
	case slices.Contains(r.Tools, "submit_plan") && r.Step < 2:
		return pt.Call("submit_plan", "plan", "# Greet\nWrite a.txt.")
	case slices.Contains(r.Tools, "write_file") && r.Results[len(r.Results)-1].Name == "submit_plan":
		return pt.Call("write_file", "path", "a.txt", "content", "hello")
	}
	return pt.Say("That is all.")
}

func TestAPlanIsRejectedAndThenAcceptedAsEdited(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, planner)
	h.OK("agent", "run", "--approval-mode", "deny", "greet") // a script gets the plan as its answer
	contains(t, "the notes", notesOf(lastRequest(server)), "plan mode", "Give it as your answer")
	lacks(t, "the tools", strings.Join(lastRequest(server).Tools, " "), "write_file", "edit_file", "submit_plan")

	c := h.Client()
	request := &v1.RunRequest{Prompt: "greet", SessionKey: "k", Workspace: h.Workspace, ApprovalMode: v1.ApprovalMode_APPROVAL_MODE_DENY, Attended: true}
	parked := must(c.Gateway().Run(t.Context(), request))
	h.OK("approvals", "deny", parked.Approval.ApprovalId.Ulid, "--reason", "shorter")
	var again *v1.GetRunResponse
	pt.Eventually(t, "the second plan", func() bool {
		again = must(c.Gateway().GetRun(t.Context(), &v1.GetRunRequest{RunId: parked.RunId}))
		return again.Approval != nil
	})
	contains(t, "the rejection", lastResult(server), "still in plan mode: shorter")
	h.OK("approvals", "answer", again.Approval.ApprovalId.Ulid, "Write it in French.")
	pt.Eventually(t, "the edit", func() bool { return h.Read("a.txt") == "hello" })
	contains(t, "what the model heard", sentTo(server), "Write it in French.", "Approval mode: auto")
	if mode := pt.Get[v1.Session](h, "sessions", "show", "k").ApprovalMode; mode != 0 {
		t.Errorf("the session keeps the mode %v", mode)
	}
}

func TestATokenGetsNoMoreByAcceptingAPlanOrTypingACommand(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, planner)
	h.Configure("[run]\napproval_mode = 'deny'")
	limited := must(h.Client().WithToken(h.OK("tokens", "create", "ci")))
	parked := must(limited.Gateway().Run(t.Context(), &v1.RunRequest{Prompt: "greet", Workspace: h.Workspace, Attended: true}))
	_, err := limited.Approvals().DecideApproval(t.Context(), &v1.ToolApprovalResponse{ApprovalId: parked.Approval.ApprovalId, Allow: true})
	contains(t, "accepting", fmt.Sprint(err), "may not leave plan mode")
	must(limited.Gateway().Run(t.Context(), &v1.RunRequest{Prompt: "!echo x >a.txt", Command: true, Workspace: h.Workspace}))
	_, err = limited.Gateway().Run(t.Context(), &v1.RunRequest{Prompt: "greet", Workspace: h.Workspace, AddedFolders: []string{t.TempDir()}})
	if h.Read("a.txt") != "" || err == nil {
		t.Errorf("the token wrote %q in plan mode, and adding a folder gave %v", h.Read("a.txt"), err)
	}
}

func TestAnAddedFolderIsWorkedInAndUndone(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, doing)
	needsFullSandbox(t, h)
	other := disk.Resolve(t.TempDir())
	a, b := h.Write(other+"/a.txt", "old a"), h.Write(other+"/b.txt", "old b")
	edit := fmt.Sprintf(`edit_file {"path":%q,"old_text":"old","new_text":"new"}`, a)
	contains(t, "without the flag", h.OK(in("k", edit)...), "outside the workspace")
	h.OK(in("k", "--add-dir", other, edit)...)
	h.OK(in("k", "--add-dir", other, "$ rm "+b)...)
	changed := h.Read(a) + h.Read(b)
	h.OK("sessions", "rollback", "k", "--yes")
	h.OK("sessions", "rollback", "k", "--yes")
	if now := h.Read(a) + h.Read(b); changed != "new a" || now != "old aold b" {
		t.Errorf("the folder held %q, and after undo %q", changed, now)
	}
	h.Fails(2, "own home", in("k", "--add-dir", h.Dir, "hello")...)
	h.Fails(2, "not a folder", in("k", "--add-dir", "missing", "hello")...)
	h.Fails(5, "run.MaxAddedFolders", in("k", append(slices.Repeat([]string{"--add-dir", other}, run.MaxAddedFolders+1), "hello")...)...)
}

func TestAnAnswerMustFitItsSchema(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		if strings.Contains(r.LastUserText, "integer") && r.Messages[0].Text == "count" {
			return pt.Say("```json\n{\"n\": 3}\n```")
		}
		return pt.Say(`{"n": "three"}`)
	})
	schema := h.Write("s.json", "\ufeff"+`{"$schema":"http://json-schema.org/draft-04/schema#","properties":{"n":{"type":"integer"}},"required":["n"]}`+"\r\n")
	if got := h.OK("agent", "run", "--output-schema", schema, "count"); got != `{"n": 3}` {
		t.Errorf("stdout has %q", got)
	}
	contains(t, "the notes", notesOf(server.Requests()[0]), `"required":["n"]`)
	if got := gjson.Get(h.OK("agent", "run", "--output", "json", "--output-schema", schema, "count"), "text").Str; got != `{"n": 3}` {
		t.Errorf("the record has %q", got)
	}
	before := len(server.Requests())
	if r := h.Fails(1, "run.MaxSchemaRetries", "agent", "run", "--output-schema", schema, "never"); r.Stdout != "" || len(server.Requests()) != before+1+run.MaxSchemaRetries {
		t.Errorf("after %d requests: %v", len(server.Requests())-before, r)
	}
	for content, says := range map[string]string{
		"{": "not a JSON Schema", `{"$ref":"http://127.0.0.1:1/a"}`: "not a JSON Schema", " ": "is empty",
	} {
		h.Fails(2, says, "agent", "run", "--output-schema", h.Write("bad.json", content), "count")
	}
	h.Fails(5, "run.MaxSchemaBytes", "agent", "run", "--output-schema", h.Write("long.json", `"`+strings.Repeat("a", run.MaxSchemaBytes)+`"`), "count")
}

func TestOldOutputIsBlankedInBatchesAndCanBeReadAgain(t *testing.T) {
	t.Parallel()
	const reads = 24
	h, server := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		switch {
		case summarizing(r):
			return pt.Say("A SUMMARY")
		case r.Step < reads:
			return pt.Call("read_file", "path", fmt.Sprintf("%d.txt", r.Step))
		case r.Step == reads:
			_, id, _ := strings.Cut(r.Results[0].Text, " with ")
			return calling("call_tool", `{"name":"recall_output","input":`+strings.Fields(id + " {}")[0]+`}`)
		}
		return pt.Say(r.Results[reads].Text[:20])
	})
	h.Configure("[models.'" + modeltest.Chat.Provider() + "/scripted']\ncontext_window = 32000")
	for i := range reads {
		h.Write(fmt.Sprintf("%d.txt", i), strings.Repeat(fmt.Sprintf("file %d says so\n", i), 500))
	}
	contains(t, "the answer", h.OK("agent", "run", "read them all"), "file 0 says so")
	lacks(t, "the requests", sentTo(server), "A SUMMARY")
	batches, blank := 0, 0
	for _, r := range server.Requests() {
		if n := strings.Count(string(r.Body), "cleared to save room. If"); n > blank {
			batches, blank = batches+1, n
		}
	}
	if batches == 0 || batches > 3 {
		t.Errorf("%d results were blanked in %d batches", blank, batches)
	}
}
