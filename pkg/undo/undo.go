// Package undo joins the two halves of a rollback: the files, which package
// workspace restores, and the conversation, which a journal event rewinds.
package undo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/journal"
	"github.com/palyra/palyra/pkg/run"
	"github.com/palyra/palyra/pkg/session"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/text"
	"github.com/palyra/palyra/pkg/tool"
	"github.com/palyra/palyra/pkg/workspace"
)

// Service makes checkpoints and returns to them.
type Service struct{ Runs *run.Manager }

func describe(c workspace.Checkpoint) *v1.Checkpoint {
	return &v1.Checkpoint{
		Id: c.ID.Proto(), SessionId: c.Session.Proto(), RunId: c.Run.Proto(), Label: c.Label,
		Automatic: c.Origin != workspace.ByHand, Cursor: c.Cursor, CreateTime: timestamppb.New(c.Created),
	}
}

// Create makes a checkpoint of an idle session.
func (u Service) Create(ctx context.Context, s *v1.Session, label string) (*v1.Checkpoint, error) {
	if err := cmp.Or(run.Idle(s), session.CheckName("checkpoint label", label)); err != nil {
		return nil, err
	}
	cursor, err := u.Runs.Settled(ctx, ids.Of(s.Id))
	if err != nil {
		return nil, err
	}
	c, err := u.Runs.Workspace.Checkpoint(ctx, workspace.CheckpointSpec{Session: ids.Of(s.Id), Roots: []string{s.Workspace}, Cursor: cursor, Label: label})
	return describe(c), err
}

// List returns a session's checkpoints, newest first.
func (u Service) List(ctx context.Context, s *v1.Session) ([]*v1.Checkpoint, error) {
	stored, err := u.Runs.Workspace.List(ctx, ids.Of(s.Id))
	all := make([]*v1.Checkpoint, len(stored))
	for i, c := range stored {
		all[i] = describe(c)
	}
	return all, err
}

// Find returns the checkpoint with an id, a label or a unique id prefix. Of
// several with one label it takes the newest.
func (u Service) Find(ctx context.Context, s *v1.Session, name string) (*v1.Checkpoint, error) {
	all, err := u.List(ctx, s)
	if err != nil {
		return nil, err
	}
	id, _ := ids.Parse(name)
	if at := slices.IndexFunc(all, func(c *v1.Checkpoint) bool { return ids.Of(c.Id) == id || c.Label == name }); at >= 0 {
		return all[at], nil
	}
	switch all = slices.DeleteFunc(all, func(c *v1.Checkpoint) bool { return !strings.HasPrefix(c.Id.Ulid, strings.ToUpper(name)) }); len(all) {
	case 0:
		return nil, fault.NotFound("the session has no checkpoint %.80q; `palyra sessions checkpoint list %s` shows them", name, ids.Of(s.Id))
	case 1:
		return all[0], nil
	}
	return nil, fault.Invalid("%d checkpoints begin with %q; give more of the id", len(all), name)
}

// Changes lists what a session did to files since a checkpoint, or with no name ever.
func (u Service) Changes(ctx context.Context, s *v1.Session, name string) ([]*v1.FileChange, error) {
	var since *v1.Checkpoint
	var err error
	if name != "" {
		if since, err = u.Find(ctx, s, name); err != nil {
			return nil, err
		}
	}
	changes, err := u.Runs.Workspace.Changes(ctx, ids.Of(s.Id), ids.Of(since.GetId()))
	all := make([]*v1.FileChange, len(changes))
	for i, c := range changes {
		kind := v1.ChangeKind_CHANGE_KIND_MODIFY
		switch c.Op {
		case workspace.Created:
			kind = v1.ChangeKind_CHANGE_KIND_CREATE
		case workspace.Deleted:
			kind = v1.ChangeKind_CHANGE_KIND_DELETE
		}
		if c.NotCaptured != "" {
			kind = v1.ChangeKind_CHANGE_KIND_NOT_CAPTURED
		}
		all[i] = u.change(c.Path, kind, c.Folder, c.NotCaptured, c.Diff)
	}
	return all, err
}

func (u Service) change(path string, kind v1.ChangeKind, folder bool, note string, d workspace.Diff) *v1.FileChange {
	diff := u.Runs.Gate.Diff(tool.Diff{Path: path, Unified: d.Unified, Added: d.Added, Removed: d.Removed, Created: kind == v1.ChangeKind_CHANGE_KIND_CREATE})
	change := &v1.FileChange{Path: diff.Path, Kind: kind, Note: text.Valid(note)}
	switch {
	case d.Unified != "":
		change.Diff = diff
	case note != "":
	case folder:
		change.Note = "a folder"
	case d.Binary:
		change.Note = "not text"
	case d.OldMode != 0 && d.NewMode != 0 && d.OldMode != d.NewMode:
		change.Note = fmt.Sprintf("mode %v becomes %v", d.OldMode, d.NewMode)
	}
	return change
}

func (u Service) steps(steps []workspace.Step) []*v1.FileChange {
	kinds := map[workspace.Action]v1.ChangeKind{
		workspace.Restore: v1.ChangeKind_CHANGE_KIND_MODIFY, workspace.Delete: v1.ChangeKind_CHANGE_KIND_DELETE,
		workspace.Recreate: v1.ChangeKind_CHANGE_KIND_CREATE, workspace.Conflict: v1.ChangeKind_CHANGE_KIND_CONFLICT,
		workspace.NotCaptured: v1.ChangeKind_CHANGE_KIND_NOT_CAPTURED,
	}
	all := make([]*v1.FileChange, len(steps))
	for i, step := range steps {
		all[i] = u.change(step.Path, kinds[step.Action], step.Folder, step.Reason, step.Diff)
	}
	return all
}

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

// conversation notes the prompts that a rollback takes away, and calls that ran out of its reach.
func (u Service) conversation(ctx context.Context, id ids.ID, head uint64, scope v1.RollbackScope, result *v1.RollbackResponse) error {
	const onNodes = "Calls that ran on a node are not covered: a rollback restores only this machine's workspace."
	return u.Runs.Journal.Back(ctx, id, head, journal.Transcript, func(e *v1.JournalEvent) bool {
		if e.Event.Cursor <= result.Checkpoint.Cursor {
			return false
		}
		if p := e.Event.GetPrompt(); p != nil && scope != v1.RollbackScope_ROLLBACK_SCOPE_FILES {
			result.Prompts = slices.Insert(result.Prompts, 0, text.Line(p.Text, 80))
		}
		if e.Event.GetToolProposal().GetInput().GetFields()["node"].GetStringValue() != "" && !slices.Contains(result.Notes, onNodes) {
			result.Notes = append(result.Notes, onNodes)
		}
		return true
	})
}
