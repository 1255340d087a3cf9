package chat

import (
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

func TestUndoSaysWhatItLeftAloneAndWhatItDoesNotCover(t *testing.T) {
	command := modeltest.Call{Name: "shell", Input: `{"command":"echo 1 >kept; echo 1 >undone","unsandboxed":true}`}
	h, _ := palyratest.WithModel(t, modeltest.ByStep(modeltest.Turn{Calls: []modeltest.Call{command}}, palyratest.Say("Done.")))
	c := &Chat{Client: h.Client(), Channel: v1.Channel_CHANNEL_ACP, Workspace: h.Workspace}
	do := typist(t, c)
	do("/mode allow", "**allow**")
	run, err := c.Send(t.Context(), "write them", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, err := range c.Client.FollowRun(t.Context(), run.Id, 0) {
		if err != nil {
			t.Fatal(err)
		}
	}
	h.Write("kept", "the user's\n")
	result := do("/undo", "is not covered")
	if result.Confirm != nil {
		result = do(result.Confirm.Line, "is not covered")
	}
	if !strings.Contains(result.Text, "kept") || h.Read("kept") != "the user's\n" || h.Read("undone") != "" {
		t.Errorf("/undo said %q, and left %q and %q", result.Text, h.Read("kept"), h.Read("undone"))
	}
}
