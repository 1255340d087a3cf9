package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/gate"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/tool"
)

// Palyra runs two commands of the user's itself. Each passes the gate as a call to shell, so it is confined,
// masked and shown as any other, and can park on a question. The model does not see the call.
const (
	purposeSetup = "set-up"
	purposeCheck = "check"
)

// ownCallPatience is how long such a command may take.
const ownCallPatience = time.Hour

// An ownOutcome is how such a call ended.
type ownOutcome struct {
	*v1.ToolResult
	// refused says that it never began.
	refused bool
}

// ownCall makes a call, or goes on with the one that is under way. The caller then notes its end with endOwnCall.
// One that a restart has cut short is made again.
func (w *worker) ownCall(ctx context.Context, scope *gate.Scope, purpose, command string) (ownOutcome, error) {
	input, err := json.Marshal(map[string]any{"command": command, "timeout_seconds": ownCallPatience.Seconds()})
	if err != nil {
		return ownOutcome{}, err
	}
	for resumed := w.row.stored.OwnCallId != nil; ; resumed = false {
		if !resumed {
			if err := w.noteOwnCall(ids.New(), purpose, nil); err != nil {
				return ownOutcome{}, err
			}
		}
		call := &history.Call{ModelCall: &v1.ModelCall{Id: w.row.stored.OwnCallId, Tool: "shell", Input: string(input)}, Purpose: purpose}
		result := w.record.view.Follow(call)
		begunBefore := call.Start != nil
		if result == nil {
			if err := cmp.Or(w.cfg.Gate.Pass(ctx, scope, []*history.Call{call}), w.record.Refresh()); err != nil {
				return ownOutcome{}, err
			}
			result = w.record.view.Follow(call)
		}
		if result == nil {
			return ownOutcome{}, errors.New("internal error: a call passed the gate and has no result")
		}
		overdue := result.ExitCode == nil && result.Duration.AsDuration() >= ownCallPatience
		if overdue {
			result = &v1.ToolResult{Text: fmt.Sprintf("%s\nIt had not ended after %v, and was stopped.", result.Text, ownCallPatience)}
			w.cfg.EndJobs(w.id)
		}
		if result.ExitCode != nil || overdue || !begunBefore {
			return ownOutcome{result, call.Start == nil}, nil
		}
	}
}

func (o ownOutcome) succeeded() bool { return o.ExitCode != nil && *o.ExitCode == 0 }

// noteOwnCall records which call is under way, with events and a change, which may be nil, to the run's row.
func (w *worker) noteOwnCall(id ids.ID, purpose string, change func(*record), events ...*v1.RunStreamEvent) error {
	apply := func(r *record) {
		r.stored.OwnCallId = id.Proto()
		r.stored.OwnCallPurpose = purpose
		if change != nil {
			change(r)
		}
	}
	apply(w.row)
	var entries []*v1.JournalEvent
	for _, e := range events {
		entries = append(entries, entry(w.id, e))
	}
	return w.note(func(_ *store.Tx, r *record) error {
		apply(r)
		return nil
	}, entries...)
}

func (w *worker) endOwnCall(change func(*record), events ...*v1.RunStreamEvent) error {
	return w.noteOwnCall("", "", change, events...)
}

// openOwnCall returns the call of Palyra's that has begun and has no result, if there is one.
func (w *worker) openOwnCall() []*history.Call {
	call := &history.Call{ModelCall: &v1.ModelCall{Id: w.row.stored.OwnCallId, Tool: "shell", Input: "{}"}, Purpose: w.row.stored.OwnCallPurpose}
	if call.Id == nil || w.record.view.Follow(call) != nil || call.Asked == nil && call.Decision == nil {
		return nil
	}
	return []*history.Call{call}
}

// ownScope returns the run's scope for such a call, which has the shell whatever the agent's tools. With
// approved, the command is one that a person has written, so it runs unasked as far as the sandbox holds it.
func (w *worker) ownScope(ctx context.Context, approved bool) *gate.Scope {
	from := w.scope
	s := &gate.Scope{
		Env: from.Env, Owner: from.Owner, Ledger: from.Ledger, Copy: from.Copy, Parent: from.Parent, Mode: from.Mode,
		Sandbox: from.Sandbox, Instructions: from.Instructions, NoUndo: from.NoUndo, Unattended: from.Unattended, Record: from.Record,
	}
	s.Tools = tool.NewBox(ctx, &s.Env, w.toolSources(), []string{"shell"})
	s.Tainted.Store(from.Tainted.Load())
	if approved {
		auto, _ := w.manager.places.effectiveMode(v1.ApprovalMode_APPROVAL_MODE_AUTO, s.Env.Roots)
		s.Mode = policyMode(max(auto, w.row.ApprovalMode))
	}
	return s
}
