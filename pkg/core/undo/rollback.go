package undo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/workspace"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/journal"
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

// A rollback is what a preview has found.
type rollback struct {
	*v1.RollbackResponse
	session ids.ID
	head    uint64
	// files is nil if only the conversation goes back.
	files    *workspace.Plan
	since    effect.Turn
	memories []*v1.FileChange
}

// Rollback returns a session to a checkpoint, or shows what that would do. All its
// parts are committed in one transaction.
func (u Service) Rollback(ctx context.Context, s *v1.Session, req *v1.RollbackRequest) (*v1.RollbackResponse, error) {
	r, err := u.preview(ctx, s, req)
	switch {
	case err != nil:
		return nil, err
	case req.Preview:
		return r.RollbackResponse, nil
	case req.PlanDigest != "" && req.PlanDigest != r.PlanDigest:
		return nil, fault.State("the session or its files have changed since the rollback was previewed; preview it again")
	}
	label := labelOf(req)
	commit := func(tx *store.Tx, saved workspace.Checkpoint) error { return u.commit(ctx, tx, r, req, saved) }
	if r.files == nil {
		return r.RollbackResponse, u.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
			saved, err := u.Workspace.CheckpointTx(tx, workspace.CheckpointSpec{Session: r.session, Cursor: r.head, Label: label, Automatic: true})
			return cmp.Or(err, commit(tx, saved))
		})
	}
	if len(r.memories) > 0 {
		defer u.Memories.Refresh()
	}
	outcome, err := u.Workspace.Apply(ctx, r.files, workspace.Undo{
		Cursor: r.head, Label: label, Also: commit,
		EndJobs: func() error { return u.endJobs(ctx, r.session, r.head, r.Checkpoint) },
	})
	if err != nil {
		return nil, err
	}
	r.Changes = append(u.steps(outcome.Steps), r.memories...)
	if outcome.Warning != "" {
		r.Notes = append(r.Notes, text.Valid("Of the rollback itself, "+outcome.Warning+"."))
	}
	return r.RollbackResponse, nil
}

// commit does the parts of a rollback that are in the database. saved is the checkpoint that undoes it.
func (u Service) commit(ctx context.Context, tx *store.Tx, r *rollback, req *v1.RollbackRequest, saved workspace.Checkpoint) error {
	if now, err := journal.Head(ctx, tx, r.session); err != nil || now != r.head {
		return cmp.Or(err, fault.State("the conversation has just changed; try the rollback again"))
	}
	r.Undo = describe(saved)
	if len(r.memories) > 0 {
		if err := u.Memories.Rollback(ctx, tx, r.since, turnOf(saved), req.Force); err != nil {
			return err
		}
	}
	if req.Scope == v1.RollbackScope_ROLLBACK_SCOPE_FILES {
		return nil
	}
	return u.Sessions.Rewind(tx, r.session, r.Checkpoint.Cursor)
}

func (u Service) preview(ctx context.Context, s *v1.Session, req *v1.RollbackRequest) (_ *rollback, err error) {
	r := &rollback{RollbackResponse: new(v1.RollbackResponse), session: ids.Of(s.Id)}
	if r.head, err = u.Runs.Settled(ctx, r.session); err != nil || session.Idle(s) != nil {
		return nil, cmp.Or(err, session.Idle(s))
	}
	switch {
	case req.Redo && req.Checkpoint != "":
		err = fault.Invalid("give a checkpoint or redo, not both")
	case req.Redo:
		r.Checkpoint, err = u.lastUndone(ctx, s)
	case req.Checkpoint == "":
		r.Checkpoint, err = u.lastTurn(ctx, s)
	default:
		r.Checkpoint, err = u.Find(ctx, s, req.Checkpoint)
	}
	if err == nil {
		err = u.conversation(ctx, r.session, r.head, req.Scope, r.RollbackResponse)
	}
	if err != nil {
		return nil, err
	}
	r.PlanDigest = fmt.Sprintf("%s-%d-%d", ids.Of(r.Checkpoint.Id), r.head, req.Scope)
	if req.Scope == v1.RollbackScope_ROLLBACK_SCOPE_CONVERSATION {
		return r, nil
	}
	return r, u.planChanges(ctx, r, req.Force)
}

// planChanges adds what a rollback does to files and memories.
func (u Service) planChanges(ctx context.Context, r *rollback, force bool) error {
	stored, err := u.Workspace.Get(ctx, r.session, ids.Of(r.Checkpoint.Id))
	if err != nil {
		return err
	}
	if r.files, err = u.Workspace.Plan(ctx, r.session, stored.ID, force); err != nil {
		return err
	}
	r.since = turnOf(stored)
	if r.memories, err = u.Memories.PlanRollback(ctx, r.since, force); err != nil {
		return err
	}
	r.Changes = append(u.steps(r.files.Steps), r.memories...)
	r.PlanDigest += "-" + r.files.Digest
	for _, change := range r.memories {
		r.PlanDigest += fmt.Sprintf("-%d", change.Kind)
	}
	for _, note := range r.files.Notes {
		if !slices.Contains(r.Notes, note) {
			r.Notes = append(r.Notes, text.Valid(note))
		}
	}
	return nil
}

// conversation notes the user's prompts that a rollback takes away, and what its calls did out of its reach.
func (u Service) conversation(ctx context.Context, id ids.ID, head uint64, scope v1.RollbackScope, result *v1.RollbackResponse) error {
	return u.since(ctx, id, head, result.Checkpoint, func(e *v1.RunStreamEvent) {
		if p := e.GetPrompt(); p != nil && !p.GetOrigin().GetAutomatic() && scope != v1.RollbackScope_ROLLBACK_SCOPE_FILES {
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
	case strings.Contains(call.GetCommand(), "git push"):
		return "What was pushed stays on its remote."
	case input["unsandboxed"].GetBoolValue():
		return "What a command outside the sandbox did beyond the workspace, or to .git, is not covered."
	case input["background"].GetBoolValue():
		return workspace.JobsNote
	}
	return ""
}

// since visits the events after a checkpoint, newest first.
func (u Service) since(ctx context.Context, id ids.ID, head uint64, c *v1.Checkpoint, visit func(*v1.RunStreamEvent)) error {
	return u.Sessions.Journal.Back(ctx, id, head, journal.Transcript, func(e *v1.JournalEvent) bool {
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
		if e.GetToolProposal() != nil {
			runs = append(runs, ids.Of(e.RunId))
		}
	})
	if err != nil {
		return err
	}
	return u.Runs.EndJobs(ctx, slices.Compact(runs)...)
}
