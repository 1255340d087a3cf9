package mcpserver

import (
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/ui/fold"
)

func TestProgressTellsOfSubtasks(t *testing.T) {
	var talk fold.Conversation
	changes := talk.Apply(&v1.RunStreamEvent{Cursor: 1, RunId: &v1.CanonicalId{Ulid: "top"}, Event: &v1.RunStreamEvent_Subtask{Subtask: &v1.Subtask{
		RunId: &v1.CanonicalId{Ulid: "child"}, ParentId: &v1.CanonicalId{Ulid: "top"},
		Role: "explore", Title: "Find the callers", State: v1.RunState_RUN_STATE_RUNNING, Activity: "search_files backoff",
	}}})
	if got := progress(changes[len(changes)-1]); got != "explore: Find the callers · search_files backoff" {
		t.Errorf("the progress is %q", got)
	}
}
