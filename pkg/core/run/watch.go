package run

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/journal"
)

// Watch calls visit with a run's events after a cursor, until visit returns
// false or the run has ended. idle is as for journal.Watch.
func (m *Manager) Watch(ctx context.Context, id ids.ID, after uint64, visit func(*v1.RunStreamEvent) bool, idle func() bool) error {
	r, err := loadFor(ctx, m.cfg.DB, id)
	if err != nil {
		return err
	}
	// A cursor past the run's last event has nothing to wait for.
	over := Ended(r.State)
	return m.cfg.Journal.Watch(ctx, journal.Range{Session: r.session(), Run: id, After: max(after, r.FirstCursor-1)},
		func(e *v1.RunStreamEvent) bool { return visit(e) && !Ended(e.GetStatus().GetState()) },
		func() bool { return !over && (idle == nil || idle()) })
}

// Wait returns a run once until is true of its state, or it has ended.
func (m *Manager) Wait(ctx context.Context, id ids.ID, until func(v1.RunState) bool) (*v1.Run, error) {
	r, err := loadFor(ctx, m.cfg.DB, id)
	if err != nil {
		return nil, err
	}
	head, err := journal.Head(ctx, m.cfg.DB, r.session())
	if err != nil {
		return nil, err
	}
	changed := true
	var loadErr error
	err = m.cfg.Journal.Watch(ctx, journal.Range{Session: r.session(), Run: id, After: head, Class: journal.Transcript},
		func(e *v1.RunStreamEvent) bool { changed = changed || e.GetStatus() != nil; return true },
		func() bool {
			if changed {
				r, loadErr = load(m.cfg.DB, id)
			}
			changed = false
			return loadErr == nil && !until(r.State) && !Ended(r.State)
		})
	if err != nil || loadErr != nil {
		return nil, cmp.Or(err, loadErr)
	}
	return r.Run, nil
}

// Outcome returns a run's last answer, and the question that it waits on.
// The answer of a run that went on past its output limit is joined up.
func (m *Manager) Outcome(ctx context.Context, r *v1.Run) (answer string, question *v1.ToolApprovalRequest, err error) {
	joined, cut := false, false // an answer that the output limit cut goes on in the next
	err = m.cfg.Journal.Read(ctx, journal.Range{Session: ids.Of(r.SessionId), Run: ids.Of(r.Id), After: r.FirstCursor - 1, Class: journal.Conversation},
		func(e *v1.JournalEvent) bool {
			if text := history.Text(e.Message); joined && e.Message != nil {
				answer += text
			} else if strings.TrimSpace(text) != "" {
				answer = text
			}
			if p := e.Event.GetPrompt(); p != nil {
				joined = cut && p.GetOrigin().GetAutomatic()
			} else if e.Message != nil {
				joined = false
				cut = e.Message.Stop == string(model.StopMaxTokens)
			}
			if q := e.Event.GetApprovalRequest(); q != nil && ids.Of(q.ApprovalId) == ids.Of(r.ApprovalId) {
				question = q
			}
			return true
		})
	if stored, loadErr := load(m.cfg.DB, ids.Of(r.Id)); loadErr == nil && stored.stored.Request.OutputSchema != "" {
		answer = bareJSON(answer)
	}
	return answer, question, err
}

// Blocked reports whether r waits in a queue that only a person can move: one
// that is paused, or behind a parked run.
func (m *Manager) Blocked(ctx context.Context, r *v1.Run) bool {
	if r.State != queued {
		return false
	}
	s, err := session.Get(ctx, m.cfg.DB, ids.Of(r.SessionId))
	return err == nil && r.Delivery != v1.Delivery_DELIVERY_INTERRUPT && (s.QueuePaused || s.State == waiting || s.State == parked)
}

// Get returns a run that the caller in ctx may see.
func (m *Manager) Get(ctx context.Context, id ids.ID) (*v1.Run, error) {
	r, err := loadFor(ctx, m.cfg.DB, id)
	if err != nil {
		return nil, err
	}
	return r.Run, nil
}

// List returns a page of the runs that the caller in ctx may see, of one session if that is set.
func (m *Manager) List(ctx context.Context, req *v1.ListRunsRequest, session ids.ID) ([]*v1.Run, string, error) {
	order, first := " AND position < ?5 ORDER BY position DESC LIMIT ?6", int64(math.MaxInt64)
	if req.Queued {
		order, first = " AND open AND position > ?5 ORDER BY position LIMIT ?6", 0
	}
	from, err := page.AfterNumber(req, first)
	if err != nil {
		return nil, "", err
	}
	where := "WHERE ?1 = ''"
	if session != "" {
		where = "WHERE session = ?1"
	}
	var state v1.RunState
	if req.Queued {
		state = queued
	}
	size := page.Size(req.PageSize)
	all, err := store.All(ctx, m.cfg.DB, scanRecord, selectBare+where+
		" AND (?2 = '' OR principal = ?2) AND background >= ?3 AND (?4 = 0 OR state = ?4)"+order,
		session, access.From(ctx).Only(), req.Background, state, from, size+1)
	all, next := page.Cut(all, size, func(r *record) string { return strconv.FormatInt(r.position, 10) })
	runs := make([]*v1.Run, len(all))
	for i, r := range all {
		runs[i] = r.Run
	}
	return runs, next, err
}
