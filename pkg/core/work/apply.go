package work

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/safety/worktree"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/tool"
)

// Diff returns the work in a session's copy, or without one what the session has changed.
func (s *Service) Diff(ctx context.Context, own *v1.Session) ([]*v1.FileChange, error) {
	s.learn(own)
	changes, err := s.changes(ctx, own)
	if err == nil {
		s.sizes.put(own, Stat(changes))
	}
	return changes, err
}

// learn has the credentials of a session's folders known, so that no diff shows one.
func (s *Service) learn(own *v1.Session) {
	for _, root := range slices.Compact([]string{own.Workspace, session.Project(own)}) {
		s.cfg.Gate.Learn(&tool.Env{Roots: []string{root}})
	}
}

func (s *Service) changes(ctx context.Context, own *v1.Session) ([]*v1.FileChange, error) {
	if own.Worktree == nil {
		return s.cfg.Undo.Changes(ctx, own, "")
	}
	id := ids.Of(own.Worktree.Id)
	c, err := s.cfg.Worktrees.Open(ctx, id)
	if errors.Is(err, worktree.ErrGone) && s.cfg.Worktrees.IsRemoved(id) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer c.Close()
	work, err := c.Work(ctx)
	return s.describe(c, work), err
}

func (s *Service) describe(c *worktree.Copy, changes []worktree.Change) []*v1.FileChange {
	all := make([]*v1.FileChange, len(changes))
	for i, ch := range changes {
		diff := s.cfg.Gate.Diff(tool.Diff{
			Path: filepath.Join(c.Source, ch.Path), Unified: ch.Unified, Added: ch.Added, Removed: ch.Removed, Created: ch.Created,
		})
		all[i] = &v1.FileChange{Path: diff.Path, Kind: v1.ChangeKind_CHANGE_KIND_MODIFY, Note: cmp.Or(ch.Conflict, ch.Note)}
		if ch.Added+ch.Removed > 0 {
			all[i].Diff = diff
		}
		switch {
		case ch.Conflict != "":
			all[i].Kind = v1.ChangeKind_CHANGE_KIND_CONFLICT
		case ch.Created:
			all[i].Kind = v1.ChangeKind_CHANGE_KIND_CREATE
		case ch.Deleted:
			all[i].Kind = v1.ChangeKind_CHANGE_KIND_DELETE
		}
	}
	return all
}

func (s *Service) openCopy(ctx context.Context, own *v1.Session) (*worktree.Copy, error) {
	id := ids.Of(own.Worktree.Id)
	if s.cfg.Worktrees.IsRemoved(id) {
		return nil, fault.State("the session's copy is no longer in %s; its next prompt makes a new one", s.cfg.Worktrees.Dir)
	}
	return s.cfg.Worktrees.Open(ctx, id)
}

// openIdle opens a session's copy, unless a run is at work in it.
func (s *Service) openIdle(ctx context.Context, own *v1.Session) (*worktree.Copy, error) {
	if own.Worktree == nil {
		const why = "the session works in %s itself, so its changes are there already; `palyra sessions rollback %s` takes them back"
		return nil, fault.State(why, own.Workspace, ids.Of(own.Id))
	}
	c, err := s.openCopy(ctx, own)
	if err != nil {
		return nil, err
	}
	busy, err := s.cfg.Runs.IsWorkedIn(ctx, c.Tree)
	if busy {
		err = fault.State("a run is still at work in the session's copy; wait for it, or stop it with `palyra sessions abort %s`", ids.Of(own.Id))
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	s.learn(own)
	return c, nil
}

// Apply merges the work in a session's copy into the folder that it came from, or makes a branch of it.
func (s *Service) Apply(ctx context.Context, own *v1.Session, req *v1.ApplySessionRequest) (*v1.ApplySessionResponse, error) {
	c, err := s.openIdle(ctx, own)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	defer s.sizes.forget(ids.Of(own.Id))
	apply := s.toFiles
	if req.Branch != "" {
		apply = s.toBranch
	}
	result, err := apply(ctx, c, own, req)
	if err != nil {
		return nil, err
	}
	for _, note := range c.LeftBehind(ctx) {
		result.Notes = append(result.Notes, s.cfg.Clean(note))
	}
	if !result.Applied {
		return result, nil
	}
	if err := s.setState(ctx, c.ID, applied); err != nil {
		return nil, err
	}
	if len(result.Changes) == 0 { // an attempt that changed nothing has not won
		return result, nil
	}
	c.Close()
	others, err := s.discardRivals(ctx, own)
	if others > 0 {
		result.Notes = append(result.Notes, "The other attempts that have finished are discarded.")
	}
	return result, err
}

func (s *Service) toFiles(ctx context.Context, c *worktree.Copy, _ *v1.Session, req *v1.ApplySessionRequest) (*v1.ApplySessionResponse, error) {
	plan, err := c.Apply(ctx, worktree.Order{Preview: req.Preview, Digest: req.PlanDigest})
	if err != nil {
		return nil, err
	}
	result := &v1.ApplySessionResponse{
		Changes: s.describe(c, plan.Changes), Conflicts: int32(plan.Conflicts), PlanDigest: plan.Digest, Applied: !req.Preview && plan.Conflicts == 0,
	}
	if c.Committed(ctx) {
		result.Notes = append(result.Notes, "The agent has made commits. Their changes arrive uncommitted; applying to a branch keeps the commits.")
	}
	return result, nil
}

func (s *Service) toBranch(ctx context.Context, c *worktree.Copy, own *v1.Session, req *v1.ApplySessionRequest) (*v1.ApplySessionResponse, error) {
	if !access.From(ctx).Has(v1.Right_RIGHT_APPROVE) {
		return nil, fault.Denied("making a branch runs git outside the sandbox, which needs a token with the approve right")
	}
	if err := c.CheckBranch(ctx, req.Branch); err != nil {
		return nil, err
	}
	work, err := c.Work(ctx)
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256(fmt.Append(nil, req.Branch, work))
	result := &v1.ApplySessionResponse{Changes: s.describe(c, work), PlanDigest: hex.EncodeToString(digest[:16])}
	result.Notes = []string{"The branch has the files that the agent changed. What you have not committed in other files is not on it."}
	switch {
	case req.Preview:
		return result, nil
	case req.PlanDigest != "" && req.PlanDigest != result.PlanDigest:
		return nil, fault.State("files have changed since the preview, so nothing was done; preview it again")
	}
	result.Commit, err = c.MakeBranch(ctx, req.Branch, cmp.Or(own.Label, own.Title, req.Branch))
	result.Applied = err == nil
	return result, err
}

// discardRivals discards the other attempts of a session's group that nobody has dealt with and that are idle.
func (s *Service) discardRivals(ctx context.Context, own *v1.Session) (n int, _ error) {
	rivals, err := store.All(ctx, s.cfg.DB, scanItem, selectWork+ofAttempts, own.Principal, "", ids.Of(own.AttemptGroupId))
	for _, rival := range rivals {
		if err == nil && rival.WorktreeState == open && rival.Session.ActiveRunId == nil {
			err = s.Discard(ctx, rival.Session)
			n++
		}
	}
	return n, err
}

// UndoApply takes a session's latest apply back.
func (s *Service) UndoApply(ctx context.Context, own *v1.Session, req *v1.UndoApplyRequest) (*v1.UndoApplyResponse, error) {
	c, err := s.openIdle(ctx, own)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	defer s.sizes.forget(ids.Of(own.Id))
	if !req.Preview && len(c.Applied()) > 0 {
		// First, so that after a crash in the middle the work is listed again, and is not deleted as applied.
		if err := s.setState(ctx, c.ID, open); err != nil {
			return nil, err
		}
	}
	plan, err := c.Undo(ctx, worktree.Order{Preview: req.Preview, Digest: req.PlanDigest})
	if err != nil {
		return nil, err
	}
	return &v1.UndoApplyResponse{
		Changes: s.describe(c, plan.Changes), Conflicts: int32(plan.Conflicts), PlanDigest: plan.Digest, Undone: !req.Preview && plan.Conflicts == 0,
	}, nil
}

// Resolve brings what has changed in the user's folder into a session's copy, and has its agent resolve the conflicts.
func (s *Service) Resolve(ctx context.Context, own *v1.Session, req *v1.ResolveConflictsRequest) (*v1.ResolveConflictsResponse, error) {
	c, err := s.openIdle(ctx, own)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	plan, err := c.Apply(ctx, worktree.Order{Preview: true})
	if err != nil {
		return nil, err
	}
	if plan.Conflicts == 0 {
		return nil, fault.State("nothing is in conflict; `palyra sessions apply %s` applies the work", ids.Of(own.Id))
	}
	// The copy is changed only if a model is there to go on with it.
	if _, err := s.cfg.Runs.Route(ctx, own, req.Caller); err != nil {
		return nil, err
	}
	conflicts, err := c.Update(ctx)
	if err != nil {
		return nil, err
	}
	c.Close()
	result := new(v1.ResolveConflictsResponse)
	for _, conflict := range conflicts {
		result.Paths = append(result.Paths, text.Valid(filepath.Join(c.Tree, conflict.Path)))
	}
	result.Run, err = s.cfg.Runs.Continue(ctx, ids.Of(own.Id), &v1.RunRequest{
		Message: &v1.MessageEnvelope{Text: run.ConflictPrompt(c.Place, conflicts)}, Caller: req.Caller, Attended: req.Attended,
	})
	return result, err
}

// Discard stops a session and its sub-tasks, takes them off the list, and has their copies packed away.
func (s *Service) Discard(ctx context.Context, own *v1.Session) error {
	id := ids.Of(own.Id)
	if err := s.cfg.Runs.Stop(ctx, id); err != nil {
		return err
	}
	family, err := s.cfg.Runs.Family(ctx, id)
	if err != nil {
		return err
	}
	for _, member := range family {
		s.cfg.EndJobs(member)
	}
	defer s.askToTidy()
	return s.cfg.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		for _, member := range family {
			each, err := session.Get(ctx, tx, member)
			if err != nil {
				return err
			}
			copyID := ids.Of(each.Worktree.GetId())
			if _, err := tx.Exec("INSERT INTO work VALUES (?, ?, '', 0, 0, 0) ON CONFLICT DO UPDATE SET unseen = 0", member, copyID); err != nil {
				return err
			}
			if err := setState(tx, copyID, discarded); err != nil {
				return err
			}
		}
		return nil
	})
}

// Reopen makes a session's copy, if it has one, whole for a rollback, after which it may have work again. It
// reports whether anything of it stands applied.
func (s *Service) Reopen(ctx context.Context, own *v1.Session, preview bool) (applied bool, _ error) {
	if own.Worktree == nil {
		return false, nil
	}
	c, err := s.openCopy(ctx, own)
	if err != nil {
		return false, err
	}
	defer c.Close()
	if err := c.Use(ctx); err != nil || preview {
		return len(c.Applied()) > 0, err
	}
	s.sizes.forget(ids.Of(own.Id))
	return len(c.Applied()) > 0, s.setState(ctx, c.ID, open)
}
