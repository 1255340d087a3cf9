package e2e

import (
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/client"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

func TestAModeThatChangesInMidRunHoldsForTheNextCall(t *testing.T) {
	t.Parallel()
	both := pt.Shell("echo x >began; until [ -e go ]; do sleep 0.02; done")
	both.Calls = append(both.Calls, pt.Call("write_file", "path", "a.txt", "content", "x").Calls...)
	h, server := pt.WithModel(t, modeltest.ByStep(both, pt.Say("Done.")))
	running := h.Start(in("k", "--approval-mode", "allow", "go")...)
	pt.Eventually(t, "the command", func() bool { return h.Read("began") != "" })
	must(h.Client().Sessions().UpdateSession(t.Context(), &v1.UpdateSessionRequest{
		Session: "k", ApprovalMode: new(v1.ApprovalMode_APPROVAL_MODE_DENY), ActiveRun: true,
	}))
	h.Write("go", "")
	running.Finish()
	contains(t, "what the model heard", lastResult(server)+notesOf(lastRequest(server)), "denied", "You are in plan mode")
	lacks(t, "the tools and the file", strings.Join(lastRequest(server).Tools, " ")+h.Read("a.txt"), "write_file", "x")
}

func TestQueuedPromptsTakeAChangeOfMode(t *testing.T) {
	t.Parallel()
	const deny, ask, allow = v1.ApprovalMode_APPROVAL_MODE_DENY, v1.ApprovalMode_APPROVAL_MODE_ASK, v1.ApprovalMode_APPROVAL_MODE_ALLOW
	h, _ := pt.WithModel(t, modeltest.ByStep(pt.Call("write_file", "path", "a.txt", "content", "x"), pt.Say("Done.")))
	c, ctx := h.Client(), t.Context()
	limited := must(c.WithToken(h.OK("tokens", "create", "ci")))
	s := must(limited.Sessions().CreateSession(ctx, &v1.CreateSessionRequest{Workspace: h.Workspace})).Session
	must(c.Sessions().PauseQueue(ctx, &v1.PauseQueueRequest{Session: s.Id.Ulid}))
	send := func(as *client.Client, mode v1.ApprovalMode) *v1.Run {
		return must(as.StartRun(ctx, &v1.RunRequest{SessionId: s.Id, Message: &v1.MessageEnvelope{Text: "go"}, ApprovalMode: mode}))
	}
	runs := []*v1.Run{send(c, 0), send(limited, 0), send(c, ask)}
	usual := runs[1].ApprovalMode // auto, or ask where there is no sandbox
	for _, step := range []struct {
		mode v1.ApprovalMode
		want []v1.ApprovalMode
	}{{deny, []v1.ApprovalMode{deny, deny, deny}}, {allow, []v1.ApprovalMode{allow, usual, ask}}, {deny, []v1.ApprovalMode{deny, deny, deny}}} {
		must(c.Sessions().UpdateSession(ctx, &v1.UpdateSessionRequest{Session: s.Id.Ulid, ApprovalMode: &step.mode, ActiveRun: true}))
		for i, run := range runs {
			if got := must(c.Gateway().GetRun(ctx, &v1.GetRunRequest{RunId: run.Id})).Run.ApprovalMode; got != step.want[i] {
				t.Fatalf("after a change to %v, prompt %d has %v; want %v", step.mode, i, got, step.want[i])
			}
		}
	}
	must(c.Sessions().ResumeQueue(ctx, &v1.ResumeQueueRequest{Session: s.Id.Ulid}))
	for _, err := range c.FollowRun(ctx, runs[2].Id, 0) {
		must(0, err)
	}
	if h.Read("a.txt") != "" {
		t.Error("a queued prompt wrote a file in plan mode")
	}
}

// The chat's key goes from ask to auto by way of plan mode.
func TestSubtasksLeavePlanModeAgainUnlessTheyWereMadeReadOnly(t *testing.T) {
	t.Parallel()
	began, release := make(chan struct{}, 2), make(chan struct{})
	h, _ := pt.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		switch {
		case r.Step > 0:
			return pt.Say("Done.")
		case r.LastUserText == "go":
			return modeltest.Turn{Calls: []modeltest.Call{
				{Name: "delegate", Input: `{"prompt":"writer"}`}, {Name: "delegate", Input: `{"prompt":"reader","read_only":true}`},
			}}
		}
		began <- struct{}{}
		select {
		case <-release:
		case <-t.Context().Done():
		}
		return pt.Call("write_file", "path", r.LastUserText, "content", "x")
	})
	running := h.Start(in("k", "--approval-mode", "allow", "go")...)
	pt.Eventually(t, "both sub-tasks", func() bool { return len(began) == 2 })
	for _, mode := range []v1.ApprovalMode{v1.ApprovalMode_APPROVAL_MODE_DENY, v1.ApprovalMode_APPROVAL_MODE_ALLOW} {
		must(h.Client().Sessions().UpdateSession(t.Context(), &v1.UpdateSessionRequest{Session: "k", ApprovalMode: &mode, ActiveRun: true}))
	}
	close(release)
	running.Finish()
	if h.Read("writer") != "x" || h.Read("reader") != "" {
		t.Errorf("the writer wrote %q, and the reader %q", h.Read("writer"), h.Read("reader"))
	}
}
