// Package undo joins the parts of a rollback: the files, which package workspace
// restores, the memories, and the conversation, which a journal event rewinds.
package undo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/workspace"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/tool"
)

// Service makes checkpoints and returns to them.
type Service struct {
	DB        *store.DB
	Runs      *run.Manager
	Sessions  *session.Store
	Workspace *workspace.Store
	Memories  Memories
	// Diff masks the secrets in a diff.
	Diff func(tool.Diff) *v1.FileDiff
}

// Memories takes back what a session did to them.
type Memories interface {
	PlanRollback(ctx context.Context, since effect.Turn, force bool) ([]*v1.FileChange, error)
	Rollback(ctx context.Context, tx *store.Tx, since, under effect.Turn, force bool) error
	// Refresh follows the transaction of a Rollback.
	Refresh()
}

func turnOf(c workspace.Checkpoint) effect.Turn {
	return effect.Turn{Session: string(c.Session), Checkpoint: c.Number}
}

func describe(c workspace.Checkpoint) *v1.Checkpoint {
	return &v1.Checkpoint{
		Id: c.ID.Proto(), SessionId: c.Session.Proto(), RunId: c.Run.Proto(), Label: c.Label,
		Automatic: c.Origin != workspace.ByHand, Cursor: c.Cursor, CreateTime: timestamppb.New(c.Created),
	}
}

// Create makes a checkpoint of an idle session.
func (u Service) Create(ctx context.Context, s *v1.Session, label string) (*v1.Checkpoint, error) {
	if err := cmp.Or(session.Idle(s), session.CheckName("checkpoint label", label)); err != nil {
		return nil, err
	}
	cursor, err := u.Runs.Settled(ctx, ids.Of(s.Id))
	if err != nil {
		return nil, err
	}
	c, err := u.Workspace.Checkpoint(ctx, workspace.CheckpointSpec{Session: ids.Of(s.Id), Cursor: cursor, Label: label})
	return describe(c), err
}

// List returns a session's checkpoints, newest first.
func (u Service) List(ctx context.Context, s *v1.Session) ([]*v1.Checkpoint, error) {
	stored, err := u.Workspace.List(ctx, ids.Of(s.Id))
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
	changes, err := u.Workspace.Changes(ctx, ids.Of(s.Id), ids.Of(since.GetId()))
	all := make([]*v1.FileChange, len(changes))
	for i, c := range changes {
		kind := v1.ChangeKind_CHANGE_KIND_MODIFY
		switch c.Op {
		case workspace.Created:
			kind = v1.ChangeKind_CHANGE_KIND_CREATE
		case workspace.Deleted:
			kind = v1.ChangeKind_CHANGE_KIND_DELETE
		case workspace.Renamed:
			kind = v1.ChangeKind_CHANGE_KIND_RENAME
		}
		if c.NotCaptured != "" {
			kind = v1.ChangeKind_CHANGE_KIND_NOT_CAPTURED
		}
		all[i] = u.change(c.Path, kind, c.Folder && c.Count == 0, c.NotCaptured, c.Diff)
		all[i].FromPath, all[i].Count = text.Valid(c.From), int32(c.Count)
	}
	return all, err
}

func (u Service) change(path string, kind v1.ChangeKind, folder bool, note string, d workspace.Diff) *v1.FileChange {
	diff := u.Diff(tool.Diff{Path: path, Unified: d.Unified, Added: d.Added, Removed: d.Removed, Created: kind == v1.ChangeKind_CHANGE_KIND_CREATE})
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
		workspace.NotCaptured: v1.ChangeKind_CHANGE_KIND_NOT_CAPTURED, workspace.Rename: v1.ChangeKind_CHANGE_KIND_RENAME,
	}
	all := make([]*v1.FileChange, len(steps))
	for i, step := range steps {
		all[i] = u.change(step.Path, kinds[step.Action], step.Folder && step.Count == 0, step.Reason, step.Diff)
		all[i].FromPath, all[i].Count = text.Valid(step.From), int32(step.Count)
	}
	return all
}
