package run

import (
	"context"
	"encoding/json"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/safety/policy"
)

// commandContext goes before the prompt of a command, for the model that reads it later.
const commandContext = "The user ran the next command themselves. The call after it is theirs, not yours."

// runCommand is drive for a prompt that is the user's own shell command. It becomes a call like any
// other, so the gate records it, masks its output and keeps its changes for undo. No model is asked.
//
// Typing a command is approving it. So for a caller who may approve, it runs as it would in their terminal.
func (w *worker) runCommand(ctx context.Context) (status, error) {
	stored := w.row.stored
	if stored.MayApprove {
		w.scope.Mode = policy.Allow
		w.scope.Moded = nil
	}
	if w.record.view.Last().GetEvent().GetPrompt() != nil {
		input, err := json.Marshal(struct {
			Command     string `json:"command"`
			Unsandboxed bool   `json:"unsandboxed,omitempty"`
		}{strings.TrimSpace(strings.TrimPrefix(stored.Request.Message.Text, "!")), stored.MayApprove})
		if err != nil {
			return status{}, err
		}
		call := model.Part{Kind: model.CallPart, Call: &model.ToolCall{ID: string(ids.New()), Name: "shell", Input: input}}
		w.record.End(&v1.JournalEvent{
			Event:   &v1.RunStreamEvent{Event: &v1.RunStreamEvent_MessageEnd{MessageEnd: &v1.MessageEnd{MessageId: ids.New().Proto(), Attempt: 1}}},
			Message: history.EncodeMessage(model.Message{Parts: []model.Part{call}}, model.StopTools),
		})
		if err := w.record.Refresh(); err != nil {
			return status{}, err
		}
	}
	if calls := w.record.view.Pending(); len(calls) > 0 {
		if err := w.pass(ctx, calls); err != nil {
			return status{}, err
		}
	}
	return status{state: done}, nil
}
