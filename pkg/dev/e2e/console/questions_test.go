package console

import (
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	ct "github.com/palyra/palyra/pkg/dev/consoletest"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

func TestHomeShowsWhatNeedsYouWhatRunsAndWhatFinished(t *testing.T) {
	atBothSizes(t, func(t *testing.T, size ct.Size) {
		held, finish := gate(t)
		w := newWorld(t, scripts{
			"Publish": {pt.Shell("touch published")},
			"Migrate": {{Text: "Migrated.", Hold: held}},
			"Write":   {pt.Call("write_file", "path", "NOTES.md", "content", "one\ntwo\n"), pt.Say("The zebra crossing is noted.")},
		})
		must(w.api.Gateway().Run(t.Context(), &v1.RunRequest{Prompt: "Explain the retry logic", Workspace: w.Workspace}))
		w.finished(allows("Write the release notes"))
		w.start(allows("Migrate the settings page"))
		publishing, approval := w.asking(asks("Publish the package"))
		p := ct.Open(t, w.Home, size)
		under := func(heading, text string) {
			t.Helper()
			p.Await(`[...document.querySelectorAll("section")].find((it) => it.innerText.startsWith("` + heading + `")).innerText.includes("` + text + `")`)
		}
		under("Needs you", "touch published")
		under("Running", "Migrate the settings page")
		under("Finished while you were away", "Write the release notes")
		under("Recent sessions", "Explain the retry logic")
		p.Look("home")

		must(w.api.Approvals().DecideApproval(t.Context(), &v1.ToolApprovalResponse{ApprovalId: approval}))
		under("Needs you", "Nothing is waiting")
		w.await(publishing, v1.RunState_RUN_STATE_DONE) // or it could end after all is marked seen
		finish()
		under("Finished while you were away", "Migrate the settings page")

		p.Press("/")
		p.Await(`document.activeElement.type === "search"`)
		p.Type("zebra")
		p.See("zebra crossing")
		p.Look("search")
		p.Click("zebra crossing")
		p.See("write_file", "The zebra crossing is noted.")
		pt.Eventually(t, "the session to count as seen", func() bool {
			return len(must(w.api.Work().ListWork(t.Context(), &v1.ListWorkRequest{})).Items) == 2
		})
		p.Click("Back")
		under("Recent sessions", "Write the release notes")
		p.Click("Mark seen")
		p.Gone("Finished while you were away")
	})
}

func TestAQuestionIsShownWholeAndAnswered(t *testing.T) {
	atBothSizes(t, func(t *testing.T, size ct.Size) {
		long := "touch built " + strings.Repeat("output/a-long-name ", 14) + "the-last-word"
		w := newWorld(t, scripts{
			"Build":  {pt.Shell("mkdir output"), pt.Shell(long)},
			"Greet":  {pt.Call("write_file", "path", "hello.py", "content", "def greet():\n    return 'hello'\n")},
			"Choose": {call("ask_user", object{"question": "Which **database**?", "choices": []string{"SQLite", "Postgres"}})},
			"Count":  {call("ask_user", object{"question": "How many workers?", "choices": []string{"2", "64", "128"}})},
			"Plan":   {pt.Call("submit_plan", "plan", "1. Measure\n2. Cut"), modeltest.Turn{Text: "Carrying it out."}},
		})
		w.asking(asks("Build it"))
		p := ct.Open(t, w.Home, size)
		p.See("Run this command?")
		p.Press("q")
		p.See("Why it asks", "“Always” would allow, in “work”", "mkdir")
		p.Look("question")
		p.Click("Always")
		p.See("Allowed by owner")
		p.Click("Next question")
		p.See(long)
		p.Click("Deny…")
		p.Fill("Why not?", "Use the Makefile")
		p.Press("Enter")
		p.Click("Follow the session")
		p.See("The result was:", "Use the Makefile")
		if grants := must(w.api.Approvals().ListGrants(t.Context(), &v1.ListGrantsRequest{})).Grants; len(grants) != 1 || grants[0].Scope != v1.GrantScope_GRANT_SCOPE_WORKSPACE {
			t.Errorf("the grants are %v", grants)
		}

		_, approval := w.asking(asks("Greet them"))
		p.Go("/questions/" + approval.Ulid)
		p.See("Make this change?", "hello.py", "return 'hello'")
		p.Await(`document.querySelector(".line .hljs-keyword").innerText === "def"`)
		p.Look("question-diff")
		must(w.api.Approvals().DecideApproval(t.Context(), &v1.ToolApprovalResponse{ApprovalId: approval, Allow: true}))
		p.Gone("Allow once")
		p.See("Allowed by owner")

		session, _ := w.asking(asks("Choose one"))
		p.Go("/sessions/" + session)
		p.See("Which database?")
		p.Look("question-choice")
		p.Click("Postgres")
		p.Await(`/The result was:.*Postgres/.test(document.body.innerText)`)

		// The second choice's number is the first one's text.
		session, _ = w.asking(asks("Count them"))
		p.Go("/sessions/" + session)
		p.See("How many workers?")
		p.Click("64")
		p.See("The user answered: 64")

		session, _ = w.asking(&v1.RunRequest{Prompt: "Plan it"})
		p.Go("/sessions/" + session)
		p.See("Accept this plan?", "Measure")
		p.Click("Edit")
		p.Fill("The plan", "1. Measure twice")
		p.Click("Accept the plan")
		p.See("Carrying it out.")
		if heard := w.model.Requests(); !strings.Contains(string(heard[len(heard)-1].Body), "Measure twice") {
			t.Error("the model did not get the plan as it was edited")
		}
	})
}
