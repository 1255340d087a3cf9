// Package work is the user's side of sessions that work unwatched: the list of what needs
// attention, and what becomes of the work in a copy.
package work

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/gate"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/core/undo"
	"github.com/palyra/palyra/pkg/safety/worktree"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
)

// The states of a copy, by shorter names.
const (
	open      = v1.WorktreeState_WORKTREE_STATE_OPEN
	applied   = v1.WorktreeState_WORKTREE_STATE_APPLIED
	discarded = v1.WorktreeState_WORKTREE_STATE_DISCARDED
)

// Config is what a Service needs.
type Config struct {
	DB        *store.DB
	Runs      *run.Manager
	Undo      undo.Service
	Worktrees *worktree.Store
	Gate      *gate.Gate
	Settings  func() config.Worktrees
	// HasJobs reports whether a session has a command running in the background, and EndJobs stops them all.
	HasJobs func(session ids.ID) bool
	EndJobs func(session ids.ID)
	// Clean masks secrets.
	Clean func(string) string
	Log   *slog.Logger
}

// Service is safe for concurrent use.
type Service struct {
	cfg Config
	// untidy asks Serve for a round.
	untidy chan struct{}
	sizes  sizes
}

// New returns a Service. Register its Feature, and run Serve.
func New(cfg Config) *Service { return &Service{cfg: cfg, untidy: make(chan struct{}, 1)} }

// Feature returns its part in the life of runs and sessions.
func (s *Service) Feature() run.Feature {
	return run.Feature{OnChange: s.onChange, CheckDelete: s.checkDelete, OnDelete: s.onDelete}
}

// onChange lists a run that has ended as unseen, and a copy that is worked in as unapplied.
func (s *Service) onChange(tx *store.Tx, r *v1.Run) error {
	// Whoever aborts a run knows of it.
	unseen := r.ParentId == nil && run.Ended(r.State) && r.State != v1.RunState_RUN_STATE_ABORTED && r.State != v1.RunState_RUN_STATE_MERGED
	if r.Channel == v1.Channel_CHANNEL_CHAT { // its end is sent to the chat that it came from
		unseen = false
	}
	if !unseen && (!r.InWorktree || r.State != v1.RunState_RUN_STATE_RUNNING) {
		return nil
	}
	own, err := session.Get(context.Background(), tx, ids.Of(r.SessionId))
	if err != nil {
		return err
	}
	copyID := ids.Of(own.Worktree.GetId())
	_, err = tx.Exec("INSERT INTO work VALUES (?1, ?2, ?3, 0, ?4, 0) ON CONFLICT DO UPDATE SET unseen = ?4",
		ids.Of(own.Id), copyID, ids.Of(own.AttemptGroupId), unseen)
	if err != nil || copyID == "" {
		return err
	}
	tx.OnCommit(s.askToTidy)
	return setState(tx, copyID, open)
}

func setState(tx *store.Tx, copyID ids.ID, state v1.WorktreeState) error {
	// Whoever applies or discards has seen it.
	_, err := tx.Exec("UPDATE work SET state = ?2, unapplied = ?3, unseen = unseen AND ?3 WHERE worktree = ?1 AND worktree != ''",
		copyID, state, state == open)
	return err
}

func (s *Service) setState(ctx context.Context, copyID ids.ID, state v1.WorktreeState) error {
	return s.cfg.DB.Write(context.WithoutCancel(ctx), store.Synced, func(tx *store.Tx) error { return setState(tx, copyID, state) })
}

func (s *Service) stateOf(ctx context.Context, copyID ids.ID) (v1.WorktreeState, error) {
	return store.Column[v1.WorktreeState](s.cfg.DB.QueryRow(ctx,
		"SELECT coalesce(max(state), ?) FROM work WHERE worktree = ? AND worktree != ''", open, copyID))
}

// MarkSeen takes a session off the unseen, or with "" each that the caller in ctx may see.
func (s *Service) MarkSeen(ctx context.Context, id ids.ID) error {
	return s.cfg.DB.Write(ctx, store.Lazy, func(tx *store.Tx) error {
		if id != "" {
			return Seen(tx, id)
		}
		_, err := tx.Exec(`UPDATE work SET unseen = 0 WHERE unseen AND (?1 = '' OR session IN (SELECT id FROM sessions WHERE principal = ?1))`,
			access.From(ctx).Only())
		return err
	})
}

// Seen takes a session off the unseen, as a part of tx.
func Seen(tx *store.Tx, id ids.ID) error {
	_, err := tx.Exec("UPDATE work SET unseen = 0 WHERE session = ? AND unseen", id)
	return err
}

// Delivered notes that a client has been sent a run, which may be nil. If that was its end, it counts as seen.
func (s *Service) Delivered(ctx context.Context, r *v1.Run) {
	if !run.Ended(r.GetState()) {
		return
	}
	// The client may be gone already, and a later run may have ended since.
	err := s.cfg.DB.Write(context.WithoutCancel(ctx), store.Lazy, func(tx *store.Tx) error {
		_, err := tx.Exec(`UPDATE work SET unseen = 0 WHERE session = ?1 AND unseen AND NOT EXISTS (SELECT 1 FROM runs WHERE session = ?1
			AND position > (SELECT position FROM runs WHERE id = ?2) AND state IN (?3, ?4, ?5))`, ids.Of(r.SessionId), ids.Of(r.Id),
			v1.RunState_RUN_STATE_DONE, v1.RunState_RUN_STATE_FAILED, v1.RunState_RUN_STATE_LIMITED)
		return err
	})
	if err != nil {
		s.cfg.Log.Debug("a run could not be marked as seen", "run", ids.Of(r.Id), "error", err)
	}
}

// isShared reports whether another session, such as a branch, works in a session's copy too.
func (s *Service) isShared(ctx context.Context, own *v1.Session) (bool, error) {
	beside, err := store.All(ctx, s.cfg.DB, store.Record[v1.Session],
		"SELECT record FROM sessions WHERE workspace = ? AND id != ? AND instr(record, CAST(? AS BLOB))",
		session.Project(own), ids.Of(own.Id), ids.Of(own.Worktree.Id))
	return slices.ContainsFunc(beside, func(o *v1.Session) bool { return ids.Of(o.Worktree.GetId()) == ids.Of(own.Worktree.Id) }), err
}

// lastUserOf returns the copy that would go with a session, or "".
func (s *Service) lastUserOf(ctx context.Context, id ids.ID) (ids.ID, error) {
	own, err := session.Get(ctx, s.cfg.DB, id)
	if err != nil || own.Worktree == nil {
		return "", err
	}
	if shared, err := s.isShared(ctx, own); shared || err != nil {
		return "", err
	}
	return ids.Of(own.Worktree.Id), nil
}

func (s *Service) checkDelete(ctx context.Context, id ids.ID) error {
	copyID, err := s.lastUserOf(ctx, id)
	if copyID == "" {
		return err
	}
	if state, err := s.stateOf(ctx, copyID); state != open || err != nil {
		return err
	}
	c, err := s.cfg.Worktrees.Open(ctx, copyID)
	hasWork := false
	if err == nil {
		defer c.Close()
		hasWork, err = c.HasWork(ctx)
	}
	if hasWork {
		return fault.State("the session's copy has work that is not applied; run `palyra sessions apply %[1]s` or `palyra sessions discard %[1]s` first", id)
	}
	if errors.Is(err, worktree.ErrGone) {
		return nil
	}
	return err
}

func (s *Service) onDelete(ctx context.Context, id ids.ID) error {
	s.sizes.forget(id)
	copyID, err := s.lastUserOf(ctx, id)
	if copyID == "" {
		return err
	}
	return s.cfg.Worktrees.Remove(ctx, copyID)
}
