package run

import (
	"cmp"
	"context"
	"slices"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/journal"
)

// This file has the operations on a session that must agree with its runs.

// CreateSession makes an empty session for the caller in ctx.
func (m *Manager) CreateSession(ctx context.Context, req *v1.CreateSessionRequest) (*v1.Session, error) {
	p, err := m.places.place(ctx, &v1.RunRequest{Workspace: req.Workspace, Agent: req.Agent}, cmp.Or(req.Channel, v1.Channel_CHANNEL_API))
	if err != nil {
		return nil, err
	}
	s := p.session
	s.Key, s.Label, s.Model, s.ApprovalMode = req.Key, req.Label, req.Model, req.ApprovalMode
	release := func() {}
	if _, err = m.Mode(access.From(ctx), req.ApprovalMode, nil, p.agent); err == nil {
		release, err = m.places.lodge(ctx, p, req.Worktree)
	}
	if err == nil {
		err = m.cfg.DB.Write(ctx, store.Synced, func(tx *store.Tx) error { return p.insert(tx, p.agent.Key) })
	}
	release()
	if err != nil {
		m.places.abandon(p)
		return nil, err
	}
	return s, nil
}

// UpdateSession changes the fields of s that req has.
func (m *Manager) UpdateSession(ctx context.Context, s *v1.Session, req *v1.UpdateSessionRequest) (*v1.Session, error) {
	if err := session.CheckName("label", req.GetLabel()); err != nil {
		return nil, err
	}
	if req.ApprovalMode != nil {
		a, _, err := m.cfg.Agents.Effective(ctx, m.cfg.DB, s, s.Channel)
		if err == nil {
			_, err = m.Mode(access.From(ctx), req.GetApprovalMode(), nil, a)
		}
		if err != nil {
			return nil, err
		}
	}
	return m.updateSession(ctx, ids.Of(s.Id), req.ActiveRun && req.ApprovalMode != nil, func(s *v1.Session) {
		s.Label, s.Model = *cmp.Or(req.Label, &s.Label), *cmp.Or(req.Model, &s.Model)
		s.ApprovalMode = *cmp.Or(req.ApprovalMode, &s.ApprovalMode)
	})
}

// PauseQueue stops or starts a session's queue.
func (m *Manager) PauseQueue(ctx context.Context, id ids.ID, paused bool) (*v1.Session, error) {
	return m.updateSession(ctx, id, false, func(s *v1.Session) { s.QueuePaused = paused })
}

// updateSession with switches gives the active run and the queued ones the session's mode too.
func (m *Manager) updateSession(ctx context.Context, id ids.ID, switches bool, change func(*v1.Session)) (s *v1.Session, err error) {
	err = m.cfg.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		s, err = session.Update(tx, id, change)
		if err == nil && switches {
			err = cmp.Or(m.switchMode(ctx, tx, s), m.switchQueue(ctx, tx, s))
		}
		if err != nil {
			return err
		}
		if err := m.states.advance(tx, id); err != nil {
			return err
		}
		s, err = session.Get(ctx, tx, id)
		return err
	})
	return s, err
}

// DrainQueue takes every waiting prompt out of a session's queue.
func (m *Manager) DrainQueue(ctx context.Context, id ids.ID) (drained []*v1.Run, err error) {
	err = m.cfg.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		open, err := openRuns(tx, id)
		for _, r := range open {
			if err == nil && r.State == queued {
				drained, err = append(drained, r.Run), m.states.abort(tx, r)
			}
		}
		return err
	})
	return drained, err
}

// Settled returns the cursor before a session's active run, or its head if it
// has none. Up to there the conversation is whole.
func (m *Manager) Settled(ctx context.Context, id ids.ID) (uint64, error) {
	for last, first := uint64(0), true; ; first = false {
		// The head counts only if it was the same before and after no run was seen to be active.
		head, err := journal.Head(ctx, m.cfg.DB, id)
		if err != nil || head == last && !first {
			return head, err
		}
		open, err := openRuns(m.cfg.DB, id)
		if err != nil {
			return 0, err
		}
		if r := active(open); r != nil {
			return r.stored.TurnCursor, nil
		}
		last = head
	}
}

// DeleteSession removes a session and its sub-tasks for good.
func (m *Manager) DeleteSession(ctx context.Context, id ids.ID) error {
	m.cfg.DB.MakeRoom(ctx)
	if err := m.checkDelete(ctx, id); err != nil {
		return err
	}
	if err := m.Stop(ctx, id); err != nil {
		return err
	}
	family, err := m.Family(ctx, id)
	if err := cmp.Or(err, m.checkDelete(ctx, id)); err != nil { // again, for what its run did meanwhile
		return err
	}
	for _, member := range slices.Backward(family) {
		m.cfg.DB.MakeRoom(ctx)
		for _, f := range m.cfg.Features {
			if f.OnDelete == nil {
				continue
			}
			if err := f.OnDelete(ctx, member); err != nil {
				return err
			}
		}
		err := m.cfg.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
			if open, err := openRuns(tx, member); err != nil || len(open) > 0 {
				return cmp.Or(err, fault.State("a run has just begun in the session; delete it again"))
			}
			return m.cfg.Sessions.Delete(tx, member)
		})
		if err != nil {
			return err
		}
		m.places.removeFiles(member)
		if err := m.cfg.Sessions.Erase(context.WithoutCancel(ctx), member); err != nil {
			return err
		}
	}
	return m.cfg.DB.Scrub(ctx)
}

func (m *Manager) checkDelete(ctx context.Context, id ids.ID) error {
	family, err := m.Family(ctx, id)
	for _, member := range family {
		for _, f := range m.cfg.Features {
			if err == nil && f.CheckDelete != nil {
				err = f.CheckDelete(ctx, member)
			}
		}
	}
	return err
}

// Stop ends the runs of a session and of its sub-tasks, queued ones too.
func (m *Manager) Stop(ctx context.Context, id ids.ID) error {
	family, err := m.Family(ctx, id)
	for _, member := range family {
		if err == nil {
			err = m.stopSession(ctx, member)
		}
	}
	return err
}

func (m *Manager) stopSession(ctx context.Context, id ids.ID) error {
	if _, err := m.DrainQueue(ctx, id); err != nil {
		return err
	}
	open, err := openRuns(m.cfg.DB, id)
	if r := active(open); err == nil && r != nil {
		_, err = m.Abort(ctx, r.id())
	}
	return err
}
