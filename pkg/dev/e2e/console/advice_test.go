package console

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	ct "github.com/palyra/palyra/pkg/dev/consoletest"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// The daemon names each next step as a command. These tests take that step with what the console has in its place.

func seeWithNoCommand(t *testing.T, p *ct.Page, texts ...string) {
	t.Helper()
	p.See(texts...)
	if shown := p.Text(); strings.Contains(shown, "palyra ") {
		t.Errorf("a command for a terminal is shown in:\n%s", shown)
	}
}

// routine adds one that asks before it runs a command, and fires it.
func (w *world) routine(name string, flags ...string) {
	w.OK(append([]string{"cron", "add", "--force", "--name", name, "--cron", "0 0 29 2 *", "--approval-mode", "ask", "--prompt", "Publish it"}, flags...)...)
	w.OK("cron", "run", "--detach", name)
}

func TestARoutineThatWaitsLeadsToItsQuestion(t *testing.T) {
	atBothSizes(t, func(t *testing.T, size ct.Size) {
		w := newWorld(t, scripts{"Publish": {pt.Shell("touch published"), pt.Say("It is out.")}})
		w.routine("nightly")
		pt.Eventually(t, "the routine to wait", func() bool {
			return pt.List[v1.RoutineRun](w.Home, "cron", "runs", "nightly")[0].Outcome == v1.RoutineOutcome_ROUTINE_OUTCOME_WAITING_APPROVAL
		})
		w.Fails(1, "skipped", "cron", "run", "--detach", "nightly")
		p := ct.Open(t, w.Home, size)
		p.Go("/routines")
		p.See("nightly", "needs you")
		p.Click("nightly")
		seeWithNoCommand(t, p, "The run before was waiting", "Answer its question", "Open its session")
		p.Look("routine-waits")
		p.Click("Answer its question")
		p.Click("Allow once")
		p.Click("Follow the session")
		p.See("It is out.")
	})
}

func TestWhatAnUnattendedRunWasRefusedIsGrantedToLaterRuns(t *testing.T) {
	atBothSizes(t, func(t *testing.T, size ct.Size) {
		w := newWorld(t, scripts{"Publish": {pt.Shell("touch published")}})
		w.routine("nightly", "--unattended")
		p := ct.Open(t, w.Home, size)
		seeWithNoCommand(t, p, "Refused, as nobody was there: touch published")
		p.Click("Refused, as nobody was there")
		seeWithNoCommand(t, p, "Refused, as nobody was there: touch published", "See its question")
		p.Look("session-refused")
		p.Go("/routines")
		p.Click("nightly")
		seeWithNoCommand(t, p, "Refused, as nobody was there: touch published", "See its question")
		p.Look("routine-refused")
		p.Click("See its question")
		p.See("Refused, as its run was unattended", `allow exactly "touch published"`)
		p.Look("question-refused")
		p.Click("Always, in later runs")
		p.See("Later runs are allowed it")
		p.Gone("Always, in later runs")
		if out := w.OK("cron", "run", "nightly"); strings.Contains(out, "nobody") {
			t.Errorf("the next run said %q", out)
		}
		must(os.Stat(filepath.Join(w.Workspace, "published")))
	})
}

func TestARunThatStoppedShortIsContinuedAsItWas(t *testing.T) {
	atBothSizes(t, func(t *testing.T, size ct.Size) {
		w := newWorld(t, scripts{"Tell": {{Text: "It is no", Stop: modeltest.MaxTokens}}, "continue": {pt.Shell("touch told")}})
		w.OK("agents", "create", "critic", "--instructions", "Find the flaw.")
		req := asks("Tell it all")
		req.Agent, req.Until, req.AddedFolders = "critic", "test -f told", []string{t.TempDir()}
		session := w.start(req)
		p := ct.Open(t, w.Home, size)
		seeWithNoCommand(t, p, "The answer reached the model's output limit")
		p.Go("/sessions/" + session)
		seeWithNoCommand(t, p, "It is no", "The answer reached the model's output limit")
		p.Look("limited")
		p.Click("Continue")
		p.See("Run this command?")
		active := must(w.api.Sessions().GetSession(t.Context(), &v1.GetSessionRequest{Session: session})).Session.ActiveRunId
		run := must(w.api.Gateway().GetRun(t.Context(), &v1.GetRunRequest{RunId: active})).Run
		if run.Agent != "critic" || run.ApprovalMode != v1.ApprovalMode_APPROVAL_MODE_ASK || run.Goal.GetCommand() != req.Until ||
			!slices.Equal(run.AddedFolders, req.AddedFolders) {
			t.Errorf("it goes on as %v", run)
		}
	})
}
