package run

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"os"
	"slices"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/access"
	"github.com/palyra/palyra/pkg/agent"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/journal"
	"github.com/palyra/palyra/pkg/session"
	"github.com/palyra/palyra/pkg/store"
)

// This file has the operations on a session that must agree with its runs.

// Idle refuses a session that has an active run.
func Idle(s *v1.Session) error {
	if s.ActiveRunId != nil {
		return fault.State("the session has an active run; wait for it, or stop it with `palyra sessions abort %s`", ids.Of(s.Id))
	}
	return nil
}

// CreateSession makes an empty session for the caller in ctx.
func (m *Manager) CreateSession(ctx context.Context, req *v1.CreateSessionRequest) (*v1.Session, error) {
	p, err := m.place(ctx, &v1.RunRequest{Workspace: req.Workspace, Agent: req.Agent}, cmp.Or(req.Channel, v1.Channel_CHANNEL_API))
	if err != nil {
		return nil, err
	}
	s := p.session
	s.Key, s.Label, s.Model, s.ApprovalMode = req.Key, req.Label, req.Model, req.ApprovalMode
	if _, err = m.Mode(access.From(ctx), req.ApprovalMode, nil, p.agent); err == nil {
		err = m.DB.Write(ctx, store.Synced, func(tx *store.Tx) error { return p.insert(tx, p.agent.Key) })
	}
	if err != nil {
		m.removeFiles(ids.Of(s.Id))
		return nil, err
	}
	return s, nil
}

func (p *placement) insert(tx *store.Tx, agentKey string) error {
	err := session.Insert(tx, p.session)
	if err == nil && p.bind {
		_, err = agent.Bind(tx, p.session, v1.Channel_CHANNEL_UNSPECIFIED, agentKey)
	}
	return err
}

// UpdateSession changes the fields of s that req has.
func (m *Manager) UpdateSession(ctx context.Context, s *v1.Session, req *v1.UpdateSessionRequest) (*v1.Session, error) {
	if err := session.CheckName("label", req.GetLabel()); err != nil {
		return nil, err
	}
	if req.ApprovalMode != nil {
		a, _, err := m.Agents.Effective(ctx, m.DB, s, s.Channel)
		if err == nil {
			_, err = m.Mode(access.From(ctx), req.GetApprovalMode(), nil, a)
		}
		if err != nil {
			return nil, err
		}
	}
	return m.updateSession(ctx, ids.Of(s.Id), func(s *v1.Session) {
		s.Label, s.Model = *cmp.Or(req.Label, &s.Label), *cmp.Or(req.Model, &s.Model)
		s.ApprovalMode = *cmp.Or(req.ApprovalMode, &s.ApprovalMode)
	})
}

// PauseQueue stops or starts a session's queue.
func (m *Manager) PauseQueue(ctx context.Context, id ids.ID, paused bool) (*v1.Session, error) {
	return m.updateSession(ctx, id, func(s *v1.Session) { s.QueuePaused = paused })
}

func (m *Manager) updateSession(ctx context.Context, id ids.ID, change func(*v1.Session)) (s *v1.Session, err error) {
	err = m.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		if _, err := session.Update(tx, id, change); err != nil {
			return err
		}
		if err := m.advance(tx, id); err != nil {
			return err
		}
		s, err = session.Get(ctx, tx, id)
		return err
	})
	return s, err
}

// DrainQueue takes every waiting prompt out of a session's queue.
func (m *Manager) DrainQueue(ctx context.Context, id ids.ID) (drained []*v1.Run, err error) {
	err = m.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		open, err := openRuns(tx, id)
		for _, r := range open {
			if err == nil && r.State == queued {
				drained, err = append(drained, r.Run), m.abort(tx, r)
			}
		}
		return err
	})
	return drained, err
}

// Amend appends an event that changes the conversation of an idle session: a
// rewind, a compaction or the undoing of one.
func (m *Manager) Amend(tx *store.Tx, id ids.ID, e *v1.RunStreamEvent) error {
	s, err := session.Update(tx, id, func(s *v1.Session) { s.ContextTokens = e.GetCompaction().GetTokensAfter() })
	if err = cmp.Or(err, Idle(cmp.Or(s, new(v1.Session)))); err != nil {
		return err
	}
	return m.Journal.Append(tx, id, &v1.JournalEvent{Event: e})
}

// Rewind returns the event that puts a conversation back as it was at a cursor.
func Rewind(cursor uint64) *v1.RunStreamEvent {
	return &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Rewind{Rewind: &v1.Rewind{Cursor: cursor}}}
}

// Settled returns the cursor before a session's active run, or its head if it
// has none. Up to there the conversation is whole.
func (m *Manager) Settled(ctx context.Context, id ids.ID) (uint64, error) {
	for last, first := uint64(0), true; ; first = false {
		// The head counts only if it was the same before and after no run was seen to be active.
		head, err := journal.Head(ctx, m.DB, id)
		if err != nil || head == last && !first {
			return head, err
		}
		open, err := openRuns(m.DB, id)
		if err != nil {
			return 0, err
		}
		if r := active(open); r != nil {
			return r.stored.TurnCursor, nil
		}
		last = head
	}
}

func (m *Manager) lastRun(session ids.ID) (*record, error) {
	r, err := scanRecord(m.DB.QueryRow(context.Background(), selectRuns+"WHERE session = ? ORDER BY position DESC LIMIT 1", session))
	if errors.Is(err, sql.ErrNoRows) {
		return nil, fault.State("the session has had no run")
	}
	return r, err
}

// DeleteSession removes a session and its sub-tasks for good.
func (m *Manager) DeleteSession(ctx context.Context, id ids.ID) error {
	family, err := session.Family(ctx, m.DB, id)
	for _, member := range family {
		if err == nil {
			err = m.stopSession(ctx, member)
		}
	}
	if err != nil {
		return err
	}
	for _, member := range slices.Backward(family) {
		for _, tell := range m.OnDelete {
			if err := tell(ctx, member); err != nil {
				return err
			}
		}
		err := m.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
			if open, err := openRuns(tx, member); err != nil || len(open) > 0 {
				return cmp.Or(err, fault.State("a run has just begun in the session; delete it again"))
			}
			return m.Sessions.Delete(tx, member)
		})
		if err != nil {
			return err
		}
		m.previews.drop(member)
		m.removeFiles(member)
	}
	return m.DB.Scrub(ctx)
}

func (m *Manager) stopSession(ctx context.Context, id ids.ID) error {
	if _, err := m.DrainQueue(ctx, id); err != nil {
		return err
	}
	open, err := openRuns(m.DB, id)
	if r := active(open); err == nil && r != nil {
		_, err = m.Abort(ctx, r.id())
	}
	return err
}

// removeFiles removes a session's artifacts, and its scratch workspace unless a branch works there.
func (m *Manager) removeFiles(id ids.ID) {
	err := m.Sessions.Artifacts.Delete(id)
	users, countErr := store.Column[int](m.DB.QueryRow(context.Background(), "SELECT count(*) FROM sessions WHERE workspace = ?", m.scratch(id)))
	if err = errors.Join(err, countErr); countErr == nil && users == 0 {
		err = errors.Join(err, os.RemoveAll(m.scratch(id)))
	}
	if err != nil {
		m.Log.Warn("a session's files could not all be removed", "session", id, "error", err)
	}
}
