package chat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// runsThePrompt has the shell run each prompt.
func runsThePrompt(r modeltest.Request) modeltest.Turn {
	if r.Step == 0 {
		return palyratest.Shell(r.LastUserText)
	}
	return palyratest.Say("Done.")
}

func finish(t *testing.T, c *Chat, prompt string) {
	t.Helper()
	run, err := c.Send(t.Context(), prompt, 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, err := range c.Client.FollowRun(t.Context(), run.Id, 0) {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestDuringARunTheLastTurnIsThatRun(t *testing.T) {
	t.Parallel()
	h, _ := palyratest.WithModel(t, modeltest.Script(func(r modeltest.Request) modeltest.Turn {
		if r.LastUserText == "write" && r.Step == 0 {
			return palyratest.Call("write_file", "path", "second.txt", "content", "2\n")
		} else if r.LastUserText == "write" {
			return palyratest.Shell("touch waits; sleep 600")
		}
		return runsThePrompt(r)
	}))
	c := &Chat{Client: h.Client(), Workspace: h.Workspace, Mode: v1.ApprovalMode_APPROVAL_MODE_ALLOW}
	do := typist(t, c)
	finish(t, c, "echo 1 > first.txt")
	if _, err := c.Send(t.Context(), "write", 0); err != nil {
		t.Fatal(err)
	}
	palyratest.Eventually(t, "the command", func() bool { _, err := os.Stat(filepath.Join(h.Workspace, "waits")); return err == nil })
	if shown := do("/diff", "second.txt").Text; strings.Contains(shown, "first.txt") {
		t.Errorf("the turn's diff has the turn before it: %s", shown)
	}
	for _, line := range []string{"/undo", "/redo", "/edit", "/edit 1", "/rollback x", "/compact"} {
		do(line, "end it with /stop")
	}
	do("/stop", "")
}

func TestAdviceAboutAnotherSessionSaysToOpenItFirst(t *testing.T) {
	t.Parallel()
	h, _ := palyratest.WithModel(t, runsThePrompt)
	own := &Chat{Client: h.Client(), Workspace: h.Workspace}
	other := &Chat{Client: h.Client(), Workspace: h.Workspace, Mode: v1.ApprovalMode_APPROVAL_MODE_ALLOW, Worktree: true}
	finish(t, other, "echo 1 > work.txt")
	now, err := other.Setting(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	do := typist(t, own.At(now.Session))
	do(do("/apply", "work.txt").Confirm.Line, "`/session "+other.Session+"` and then `/apply undo`")
}

func TestALongDiffComesAfterTheShortOnes(t *testing.T) {
	t.Parallel()
	h, _ := palyratest.WithModel(t, runsThePrompt)
	c := &Chat{Client: h.Client(), Workspace: h.Workspace, Mode: v1.ApprovalMode_APPROVAL_MODE_ALLOW}
	finish(t, c, "seq 5000 >a.lock; seq 9 >b.js; echo 1 >c.js")
	shown := typist(t, c)("/diff", "b.js").Text
	if b, c, lock := strings.Index(shown, "b.js"), strings.Index(shown, "c.js"), strings.Index(shown, "a.lock"); b > c || c > lock {
		t.Errorf("b.js is at %d, c.js at %d and a.lock at %d", b, c, lock)
	}
}
