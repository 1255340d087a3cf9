package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/core/gate"
	"github.com/palyra/palyra/pkg/safety/workspace"
	"github.com/palyra/palyra/pkg/safety/worktree"
	"github.com/palyra/palyra/pkg/store"
)

// This file has a run's part in the life of a copy. Package work has the user's.

// lodge gives a new session a copy of its workspace if that is wanted, and makes the copy of any other
// ready for work. Nothing else can change the copy until release, which is never nil.
func (pl *placer) lodge(ctx context.Context, p *placement, wanted bool) (release func(), err error) {
	s := p.session
	var c *worktree.Copy
	switch {
	case s.Worktree != nil:
		c, err = pl.reopen(ctx, p)
	case !wanted:
		return func() {}, nil
	case p.enclosed:
		err = fault.Denied("a copy holds the whole repository, and this token is for a part of it; " +
			"work without a copy, or make a token for the repository with `palyra tokens create --workspace`")
	case !p.isNew:
		err = fault.State("the session %s works in %s itself, and cannot move to a copy; start a new session for that", ids.Of(s.Id), s.Workspace)
	default:
		c, err = pl.cfg.Worktrees.Create(ctx, ids.Of(s.Id), p.roots[0], p.subtask)
	}
	if err != nil {
		return func() {}, err
	}
	s.Worktree = &v1.Worktree{Id: c.ID.Proto(), Origin: c.InOrigin(c.Root), Branch: c.Branch, BaseCommit: c.Commit}
	s.Workspace = c.Root
	p.roots[0] = c.Root
	for i, root := range p.roots { // another folder of the same repository is in the copy too
		inCopy := worktree.Moved(root, c.Source, c.Tree)
		if resolved, _ := folder(inCopy); resolved == inCopy {
			p.roots[i] = inCopy
		}
	}
	return c.Close, nil
}

func (pl *placer) reopen(ctx context.Context, p *placement) (*worktree.Copy, error) {
	of := p.session.Worktree
	c, err := pl.cfg.Worktrees.Open(ctx, ids.Of(of.Id))
	if errors.Is(err, worktree.ErrGone) && pl.cfg.Worktrees.IsRemoved(ids.Of(of.Id)) {
		p.notices = append(p.notices, "the session's copy was no longer there, so it has a new one of "+of.Origin)
		return pl.cfg.Worktrees.Create(ctx, ids.Of(of.Id), of.Origin, false)
	}
	if err != nil {
		return nil, err
	}
	if err := c.Use(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// abandon removes what was made for a new session that could not be stored.
func (pl *placer) abandon(p *placement) {
	if !p.isNew {
		return
	}
	id := ids.Of(p.session.Id)
	pl.removeFiles(id)
	if p.session.Worktree == nil {
		return
	}
	if err := pl.cfg.Worktrees.Remove(context.Background(), id); err != nil {
		pl.cfg.Log.Warn("a copy could not be removed", "session", id, "error", err)
	}
}

// hasOwnCopy reports whether r is a sub-task whose work has to be merged into its parent's workspace.
func (r *record) hasOwnCopy() bool { return ids.Of(r.stored.LedgerSessionId) == r.session() }

// setupCommand returns the user's for a folder: that of the nearest one above it that has its own, or else the usual one.
func (c *Config) setupCommand(origin string) string {
	settings := c.Settings.Get().Worktrees
	command, nearest := settings.Setup, ""
	for name, own := range settings.SetupIn {
		if dir := disk.Resolve(filepath.Clean(home.ExpandTilde(name))); disk.Within(dir, origin) && len(dir) > len(nearest) {
			command, nearest = own, dir
		}
	}
	return strings.TrimSpace(command)
}

// setUp runs the user's command in a copy that has not had it. If that fails, the run goes on, and the model is told.
func (w *worker) setUp(ctx context.Context) error {
	place := w.scope.Copy
	begun := w.row.stored.OwnCallPurpose == purposeSetup
	if !begun && (place.ID == "" || !w.cfg.Worktrees.IsFresh(place.ID)) {
		return nil
	}
	var events []*v1.RunStreamEvent
	if command := w.cfg.setupCommand(w.scope.Env.Origin); command != "" {
		// Its changes are kept apart and then dropped, so that undoing the first turn does not undo it.
		scope := w.ownScope(ctx, true)
		scope.Ledger = w.id
		outcome, err := w.ownCall(ctx, scope, purposeSetup, command)
		if err != nil {
			return err
		}
		if err := w.cfg.Workspace.DeleteSession(ctx, w.id); err != nil {
			return err
		}
		if !outcome.succeeded() {
			const told = "The user's command to set this copy up has failed, so dependencies may be missing:\n$ %s\n%s"
			briefing := &v1.Briefing{Text: w.cfg.clean(fmt.Sprintf(told, command, text.Tail(outcome.Text, 2000)))}
			events = append(events,
				gate.Warning("the copy's set-up command failed; the run goes on without it"),
				&v1.RunStreamEvent{Event: &v1.RunStreamEvent_Briefing{Briefing: briefing}})
		}
	}
	if err := w.cfg.Worktrees.SetUp(place.ID); err != nil || w.row.stored.OwnCallId == nil {
		return err
	}
	return w.endOwnCall(nil, events...)
}

// mostMerges is how often a sub-task is handed its conflicts. Others may be merged while it resolves them.
const mostMerges = 5

// handIn merges the work of a sub-task that is done into its parent's workspace. If that meets a conflict, the sub-task resolves it.
func (w *worker) handIn(ctx context.Context) (_ status, again bool, _ error) {
	if !w.row.hasOwnCopy() {
		return status{state: done}, false, nil
	}
	if err := w.manager.EndJobs(ctx, w.id); err != nil {
		return status{}, false, err
	}
	c, err := w.cfg.Worktrees.Open(ctx, w.scope.Copy.ID)
	if err != nil {
		return status{}, false, err
	}
	defer c.Close()
	plan, err := c.Apply(ctx, worktree.Order{Guard: w.keepForParent})
	if err != nil {
		return status{}, false, fmt.Errorf("merge its work: %w", err)
	}
	if plan.Conflicts > 0 {
		return w.handBack(ctx, c)
	}
	note := "It left no changes to merge."
	if paths := c.Applied(); len(paths) > 0 {
		note = "Its changes are merged into your workspace: " + text.Line(strings.Join(paths, ", "), 2000)
	}
	note = strings.Join(append([]string{note}, c.LeftBehind(ctx)...), "\n")
	if err := c.Pack(ctx); err != nil {
		w.cfg.Log.Warn("a sub-task's copy could not be packed", "run", w.id, "error", err)
	}
	return status{state: done}, false, w.note(func(_ *store.Tx, r *record) error {
		r.stored.MergeNote = w.cfg.clean(note)
		return nil
	})
}

func (w *worker) handBack(ctx context.Context, c *worktree.Copy) (_ status, again bool, _ error) {
	if w.row.stored.MergeRounds >= mostMerges {
		return status{state: failed, message: "its changes are still in conflict with the workspace"}, false, nil
	}
	conflicts, err := c.Update(ctx)
	if err != nil {
		return status{}, false, fmt.Errorf("bring the workspace's changes into its copy: %w", err)
	}
	w.row.stored.MergeRounds++
	return status{}, true, w.note(func(_ *store.Tx, r *record) error {
		r.stored.MergeRounds = w.row.stored.MergeRounds
		return nil
	}, entry(w.id, w.automaticPrompt(w.cfg.clean(ConflictPrompt(c.Place, conflicts)))))
}

// keepForParent has a merge into the parent's workspace kept for undo, as the parent's own change.
func (w *worker) keepForParent(paths []string) (finish func(), _ error) {
	parent, err := load(w.cfg.DB, ids.Of(w.row.ParentId))
	if err != nil {
		return nil, err
	}
	ctx := context.Background()
	uncovered := w.cfg.Workspace.Covers(parent.stored.Roots) != nil // and so each change was approved
	tracking, err := w.cfg.Workspace.Track(ctx, workspace.Call{
		Session: ids.Of(cmp.Or(parent.stored.LedgerSessionId, parent.stored.RootSessionId)), Roots: parent.stored.Roots, Writes: paths,
		Partial: uncovered || parent.ApprovalMode == v1.ApprovalMode_APPROVAL_MODE_ALLOW,
	})
	if err != nil && !uncovered {
		return nil, err
	}
	return func() {
		if _, err := tracking.Finish(ctx); err != nil {
			w.record.Add(gate.Warning(w.cfg.clean("the merge could not be recorded for undo: " + err.Error())))
		}
	}, nil
}

// ConflictPrompt asks a model to resolve the conflicts that an update has left in its copy.
func ConflictPrompt(place worktree.Place, conflicts []worktree.Conflict) string {
	const most = 200
	var prompt strings.Builder
	prompt.WriteString("Resolve the conflicts between your work and what has changed in the original meanwhile. " +
		"Those changes are now merged into your copy. Keep what both sides meant, leave no markers, and check that it still works.\n")
	for _, c := range conflicts[:min(len(conflicts), most)] {
		name, _ := filepath.Rel(place.Root, filepath.Join(place.Tree, c.Path))
		fmt.Fprintf(&prompt, "\n- %s: %s", text.Line(text.Valid(name), 400), c.Advice)
	}
	if len(conflicts) > most {
		fmt.Fprintf(&prompt, "\n- and %d more: search for <<<<<<<", len(conflicts)-most)
	}
	return prompt.String()
}
