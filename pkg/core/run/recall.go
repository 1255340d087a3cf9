package run

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/store/journal"
	"github.com/palyra/palyra/pkg/tool"
)

type recallInput struct {
	ID uint64 `json:"id"`
}

// recallTool reads a blanked result from the journal, which keeps them all.
func (w *worker) recallTool() tool.Tool {
	return tool.New(tool.Spec{
		Name: history.RecallToolName, Description: "Read again the old output of a call, which was cleared to save room.",
		Schema:   json.RawMessage(`{"type":"object","properties":{"id":{"type":"integer"}},"required":["id"]}`),
		OnDemand: true,
	}, func(_ context.Context, env *tool.Env, in recallInput) (*tool.Action, error) {
		run := func(ctx context.Context, _ effect.Permit, _ io.Writer) (tool.Result, error) {
			return w.recall(ctx, env, in.ID)
		}
		return &tool.Action{Title: fmt.Sprintf("output %d", in.ID), Kind: tool.Read, Run: run}, nil
	})
}

func (w *worker) recall(ctx context.Context, env *tool.Env, cursor uint64) (tool.Result, error) {
	var found *v1.ToolResult
	// Going back from the head passes over what the user has rolled back.
	err := w.cfg.Journal.Back(ctx, env.Session, journal.End, journal.Conversation, func(e *v1.JournalEvent) bool {
		if e.Event.Cursor == cursor {
			found = e.Event.GetToolResult()
		}
		return e.Event.Cursor > cursor
	})
	if err != nil {
		return tool.Result{}, err
	}
	if found == nil {
		return tool.Result{}, fmt.Errorf("there is no output %d; the line that replaced it has its id", cursor)
	}
	result := tool.Result{Text: found.Text, Untrusted: found.Untrusted}
	for _, image := range found.Images {
		if data, err := w.cfg.Sessions.Artifacts.Read(env.Session, image.Artifact); err == nil {
			result.Images = append(result.Images, tool.Image{MediaType: image.MediaType, Data: data})
		}
	}
	return result, nil
}
