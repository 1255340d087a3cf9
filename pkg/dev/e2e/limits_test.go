package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/core/session"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/safety/approval"
	"github.com/palyra/palyra/pkg/server/api"
	"github.com/palyra/palyra/pkg/tool/canvas"
)

// Pitfall 26.
func TestARunThatNeverEndsStopsAtItsDefaultTurnsAndContinuations(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		if r.Messages[0].Text == "endless" {
			return modeltest.Turn{Text: "more ", Stop: modeltest.MaxTokens}
		}
		return pt.Call("find_tools", "query", fmt.Sprint("web ", r.Index))
	})
	h.Configure("[run.budget]\nrun_tokens = 1000000000") // or it would first ask about its spending
	if h.Fails(5, "run.max_turns", "agent", "run", "busy"); len(server.Requests()) != run.DefaultMaxTurns {
		t.Errorf("the model was called %d times", len(server.Requests()))
	}
	h.Fails(5, "run.MaxContinuations", "agent", "run", "endless", "--auto-resume", "on-continuation")
	if calls := len(server.Requests()) - run.DefaultMaxTurns; calls != 1+run.MaxContinuations {
		t.Errorf("the model was called %d times", calls)
	}
}

func TestSubTasksAndPlansStopAtTheirLimits(t *testing.T) {
	t.Parallel()
	plan := func(items int) modeltest.Turn {
		return modeltest.Turn{Calls: []modeltest.Call{{Name: "plan", Input: `{"items":[` + strings.Repeat(`{"text":"a"},`, items-1) + `{"text":"b"}]}`}}}
	}
	h, server := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		if r.LastUserText == "plan" {
			return modeltest.ByStep(plan(run.MaxPlanItems), plan(run.MaxPlanItems+1), pt.Say("ok"))(r)
		}
		return modeltest.ByStep(pt.Call("delegate", "prompt", "deeper"), pt.Say("ok"))(r)
	})
	h.OK("agent", "run", "deeper")
	if requests := server.Requests(); len(requests) != 2*(run.MaxDelegationDepth+1) || slices.Contains(requests[run.MaxDelegationDepth].Tools, "delegate") {
		t.Errorf("there were %d requests, and the deepest was offered %v", len(requests), requests[run.MaxDelegationDepth].Tools)
	}
	h.OK("agent", "run", "plan")
	contains(t, "the results", fmt.Sprint(lastRequest(server).Results), fmt.Sprint("0 of ", run.MaxPlanItems), "run.MaxPlanItems")
}

func TestARequestAndACanvasJustPastTheirSizesAreRefused(t *testing.T) {
	t.Parallel()
	h := pt.New(t)
	w := webOf(t, h)
	w.expect(200, "pid", "GatewayService/GetHealth", "{}"+strings.Repeat(" ", api.MaxRequestBytes-2))
	w.expect(429, "api.MaxRequestBytes", "GatewayService/GetHealth", "{}"+strings.Repeat(" ", api.MaxRequestBytes-1))

	w.expect(200, "ulid", "SessionService/CreateSession", fmt.Sprintf(`{"key":"k","workspace":%q}`, h.Workspace))
	create := func(size int) string {
		return fmt.Sprintf(`{"session":"k","title":"t","content":%q}`, strings.Repeat("x", size-len("t{}")))
	}
	w.expect(200, "ulid", "CanvasService/CreateCanvas", create(canvas.MaxBytes))
	w.expect(429, "canvas.MaxBytes", "CanvasService/CreateCanvas", create(canvas.MaxBytes+1))
}

func TestAWorkspacesListOfFilesEndsAtItsLimit(t *testing.T) {
	t.Parallel()
	h := pt.New(t)
	pt.ManyFiles(t, h.Workspace, api.MaxListedFiles+1)
	sessions := h.Client().Sessions()
	must(sessions.CreateSession(t.Context(), &v1.CreateSessionRequest{Key: "k", Workspace: h.Workspace}))
	last := must(sessions.ListWorkspaceFiles(t.Context(), &v1.ListWorkspaceFilesRequest{Session: "k", PageToken: page.Token(fmt.Sprint(api.MaxListedFiles - 1))}))
	if len(last.Paths) != 1 || last.NextPageToken != "" {
		t.Errorf("the last page is %v", last)
	}
}

func TestTextsExactlyAtTheirLimitsAreTaken(t *testing.T) {
	t.Parallel()
	h, _ := pt.WithModel(t, obedient)
	key := strings.Repeat("k", session.MaxNameBytes)
	h.OK("approvals", "deny", asks(t, h, key, "--approval-mode", "ask", "$ rm a").ApprovalId.Ulid, "--reason", strings.Repeat("r", approval.MaxReasonBytes))
	h.OK("sessions", "search", strings.Repeat("q", session.MaxQueryBytes))
	if r := h.Pipe(strings.Repeat("p", run.MaxPromptBytes), "agent", "run", "--detach", "-"); r.Code != 0 {
		t.Errorf("the longest prompt gave %v", r)
	}
}
