package work

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/worktree"
	"github.com/palyra/palyra/pkg/store"
)

// Recover finishes the applies that the last daemon left half done. Call it before anything else uses the folders.
func (s *Service) Recover(ctx context.Context) {
	for _, summary := range s.cfg.Worktrees.List() {
		var err error
		switch {
		case summary.Unfinished:
			err = s.cfg.Worktrees.Remove(ctx, summary.ID)
		case summary.Pending:
			err = s.finish(ctx, summary.ID)
		}
		if err != nil {
			s.cfg.Log.Error("a copy could not be recovered", "copy", summary.ID, "error", err)
		}
	}
}

func (s *Service) finish(ctx context.Context, id ids.ID) error {
	c, err := s.cfg.Worktrees.Open(ctx, id)
	if err != nil {
		return err
	}
	defer c.Close()
	// A sub-task that goes on finishes its own merge, so that undo covers it.
	if busy, err := s.cfg.Runs.IsWorkedIn(ctx, c.Tree); busy && c.Subtask && c.IsApplying() || err != nil {
		return err
	}
	wasApplying := c.IsApplying()
	if err := c.Finish(ctx, nil); err != nil || !wasApplying {
		return err
	}
	return s.setState(ctx, id, applied)
}

func (s *Service) askToTidy() {
	select {
	case s.untidy <- struct{}{}:
	default:
	}
}

// Serve clears copies away until ctx ends.
func (s *Service) Serve(ctx context.Context) {
	hourly := time.NewTicker(time.Hour)
	defer hourly.Stop()
	for everyCopy := true; ; {
		s.tidy(ctx, everyCopy)
		select {
		case <-ctx.Done():
			return
		case <-hourly.C:
			everyCopy = true
		case <-s.untidy:
			everyCopy = false
		}
	}
}

// tidy clears away the copies that are discarded, too old or too many. With everyCopy it looks at the packed ones again.
func (s *Service) tidy(ctx context.Context, everyCopy bool) {
	settings := s.cfg.Settings()
	keep, lifetime := cmp.Or(settings.Keep, DefaultKeep), settings.Lifetime.Or(DefaultLifetime)
	all := slices.DeleteFunc(s.cfg.Worktrees.List(), func(c worktree.Summary) bool { return c.Unfinished || c.Packed && !everyCopy })
	slices.SortFunc(all, func(a, b worktree.Summary) int { return b.Used.Compare(a.Used) })
	whole := 0
	for _, c := range all {
		unused := time.Since(c.Used)
		state, err := s.stateOf(ctx, c.ID)
		if !c.Packed && state != discarded {
			whole++
		}
		if err == nil && (c.Packed || state == discarded || whole > keep || unused > lifetime) {
			err = s.clear(ctx, c, unused > 2*lifetime)
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, worktree.ErrGone) {
			s.cfg.Log.Warn("a copy could not be cleared away", "copy", c.ID, "error", err)
		}
	}
}

// clear packs a copy that is not in use, and removes it if it holds nothing of its own. One with an apply that
// the user could undo stays until it is old.
func (s *Service) clear(ctx context.Context, was worktree.Summary, old bool) error {
	if busy, err := s.isBusy(ctx, was.ID); busy || err != nil {
		return err // without the cost of opening it
	}
	c, err := s.cfg.Worktrees.Open(ctx, was.ID)
	if err != nil {
		return err
	}
	defer c.Close()
	if busy, err := s.isBusy(ctx, was.ID); busy || err != nil || s.cfg.Worktrees.Summary(was.ID) != was {
		return err
	}
	if !was.Packed {
		err = c.Pack(ctx)
	}
	if err != nil || !old && !c.Subtask && len(c.Applied()) > 0 {
		return err
	}
	if spent, err := c.IsSpent(ctx); !spent {
		return err
	}
	return c.Remove()
}

func (s *Service) isBusy(ctx context.Context, id ids.ID) (bool, error) {
	place, err := s.cfg.Worktrees.Place(id)
	if err != nil {
		return false, err
	}
	users, err := store.All(ctx, s.cfg.DB, store.Column[ids.ID], "SELECT session FROM work WHERE worktree = ? AND worktree != ''", id)
	if err != nil || slices.ContainsFunc(users, s.cfg.HasJobs) {
		return true, err
	}
	return s.cfg.Runs.IsWorkedIn(ctx, place.Tree)
}
