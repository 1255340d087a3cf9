package undo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/journal"
	"github.com/palyra/palyra/pkg/run"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/text"
	"github.com/palyra/palyra/pkg/workspace"
)

// lastTurn returns the checkpoint before the turn that the conversation ends with.
func (u Service) lastTurn(ctx context.Context, s *v1.Session) (*v1.Checkpoint, error) {
	turn, err := u.Runs.LastTurn(ctx, ids.Of(s.Id))
	if err != nil || turn == "" {
		return nil, cmp.Or(err, fault.State("the conversation is empty, so there is no turn to undo; choose a checkpoint instead"))
	}
	all, err := u.List(ctx, s)
	if at := slices.IndexFunc(all, func(c *v1.Checkpoint) bool { return ids.Of(c.RunId) == turn }); at >= 0 {
		return all[at], nil
	}
	return nil, cmp.Or(err, fault.State("the last turn has no checkpoint in this session, as when it came with a branch; roll back the session that made it, or branch from an earlier checkpoint"))
}

// Rollback returns a session to a checkpoint, or shows what that would do. Both
// halves are committed in one transaction.
func (u Service) Rollback(ctx context.Context, s *v1.Session, req *v1.RollbackRequest) (*v1.RollbackResponse, error) {
	result, plan, head, err := u.preview(ctx, s, req)
	if err != nil || req.Preview {
		return result, err
	}
	if req.PlanDigest != "" && req.PlanDigest != result.PlanDigest {
		return nil, fault.State("the session or its files have changed since the rollback was previewed; preview it again")
	}
	id, label := ids.Of(s.Id), "before a rollback"
	rewind := func(tx *store.Tx, _ workspace.Checkpoint) error {
		if now, err := journal.Head(ctx, tx, id); err != nil || now != head {
			return cmp.Or(err, fault.State("the conversation has just changed; try the rollback again"))
		}
		if req.Scope == v1.RollbackScope_ROLLBACK_SCOPE_FILES {
			return nil
		}
		return u.Runs.Amend(tx, id, run.Rewind(result.Checkpoint.Cursor))
	}
	if plan == nil {
		return result, u.Runs.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
			saved, err := u.Runs.Workspace.CheckpointTx(tx, workspace.CheckpointSpec{Session: id, Roots: []string{s.Workspace}, Cursor: head, Label: label, Automatic: true})
			result.Undo = describe(saved)
			return cmp.Or(err, rewind(tx, saved))
		})
	}
	if err := u.endJobs(ctx, id, head, result.Checkpoint); err != nil {
		return nil, err
	}
	outcome, err := u.Runs.Workspace.Apply(ctx, plan, workspace.Undo{Cursor: head, Label: label, Also: rewind})
	if err != nil {
		return nil, err
	}
	result.Undo, result.Changes = describe(outcome.Saved), u.steps(outcome.Steps)
	return result, nil
}

func (u Service) preview(ctx context.Context, s *v1.Session, req *v1.RollbackRequest) (_ *v1.RollbackResponse, plan *workspace.Plan, head uint64, err error) {
	id, result := ids.Of(s.Id), new(v1.RollbackResponse)
	if head, err = u.Runs.Settled(ctx, id); err != nil || run.Idle(s) != nil {
		return nil, nil, 0, cmp.Or(err, run.Idle(s))
	}
	if req.Checkpoint == "" {
		result.Checkpoint, err = u.lastTurn(ctx, s)
	} else {
		result.Checkpoint, err = u.Find(ctx, s, req.Checkpoint)
	}
	if err == nil {
		err = u.conversation(ctx, id, head, req.Scope, result)
	}
	if err != nil {
		return nil, nil, 0, err
	}
	result.PlanDigest = fmt.Sprintf("%s-%d-%d", ids.Of(result.Checkpoint.Id), head, req.Scope)
	if req.Scope == v1.RollbackScope_ROLLBACK_SCOPE_CONVERSATION {
		return result, nil, head, nil
	}
	if plan, err = u.Runs.Workspace.Plan(ctx, id, ids.Of(result.Checkpoint.Id), req.Force); err != nil {
		return nil, nil, 0, err
	}
	result.Changes, result.PlanDigest = u.steps(plan.Steps), result.PlanDigest+"-"+plan.Digest
	if len(plan.Unwatched) > 0 {
		result.Notes = append(result.Notes, text.Valid("What commands did in ignored folders is not covered: "+strings.Join(plan.Unwatched, ", ")))
	}
	if err := u.Runs.Workspace.Covers([]string{s.Workspace}); err != nil {
		result.Notes = append(result.Notes, text.Valid("What commands did is not covered: "+err.Error()))
	}
	return result, plan, head, nil
}

// conversation notes the prompts that a rollback takes away, and what its calls did out of its reach.
func (u Service) conversation(ctx context.Context, id ids.ID, head uint64, scope v1.RollbackScope, result *v1.RollbackResponse) error {
	return u.since(ctx, id, head, result.Checkpoint, func(e *v1.RunStreamEvent) {
		if p := e.GetPrompt(); p != nil && scope != v1.RollbackScope_ROLLBACK_SCOPE_FILES {
			result.Prompts = slices.Insert(result.Prompts, 0, text.Line(p.Text, 80))
		}
		note := outOfReach(e.GetToolProposal())
		if note != "" && scope != v1.RollbackScope_ROLLBACK_SCOPE_CONVERSATION && !slices.Contains(result.Notes, note) {
			result.Notes = append(result.Notes, note)
		}
	})
}

func outOfReach(call *v1.ToolProposal) string {
	switch input := call.GetInput().GetFields(); {
	case input["node"].GetStringValue() != "":
		return "Calls that ran on a node are not covered: a rollback restores only this machine's workspace."
	case call.GetCommand() == "":
		return ""
	case input["background"].GetBoolValue():
		return "What a background job changed is not covered. The jobs of these turns are stopped."
	case input["unsandboxed"].GetBoolValue():
		return "What a command did outside the workspace, or to .git, is not covered."
	case slices.Contains(strings.Fields(call.Command), "git"):
		return "Commits and other changes to .git are not covered."
	}
	return ""
}

// since visits the events after a checkpoint, newest first.
func (u Service) since(ctx context.Context, id ids.ID, head uint64, c *v1.Checkpoint, visit func(*v1.RunStreamEvent)) error {
	return u.Runs.Journal.Back(ctx, id, head, journal.Transcript, func(e *v1.JournalEvent) bool {
		if e.Event.Cursor > c.Cursor {
			visit(e.Event)
		}
		return e.Event.Cursor > c.Cursor
	})
}

// endJobs stops what the turns since a checkpoint left running, which would go on changing files.
func (u Service) endJobs(ctx context.Context, id ids.ID, head uint64, c *v1.Checkpoint) error {
	var runs []ids.ID
	err := u.since(ctx, id, head, c, func(e *v1.RunStreamEvent) {
		if call := e.GetToolProposal(); call.GetTool() == "delegate" {
			runs = append(runs, ids.Of(call.CallId)) // a sub-task's run has the id of its call
		} else if call.GetCommand() != "" {
			runs = append(runs, ids.Of(e.RunId))
		}
	})
	for _, run := range slices.Compact(runs) {
		u.EndJobs(run)
	}
	return err
}
