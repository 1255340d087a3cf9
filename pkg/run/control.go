package run

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/access"
	"github.com/palyra/palyra/pkg/approval"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/gate"
	"github.com/palyra/palyra/pkg/history"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/journal"
	"github.com/palyra/palyra/pkg/session"
	"github.com/palyra/palyra/pkg/store"
)

// abortWait is how long Abort waits for a run's tools to stop.
const abortWait = 30 * time.Second

// Watch calls visit with a run's events after a cursor, until visit returns
// false or the run has ended. idle is as for journal.Watch.
func (m *Manager) Watch(ctx context.Context, id ids.ID, after uint64, visit func(*v1.RunStreamEvent) bool, idle func() bool) error {
	r, err := loadFor(ctx, m.DB, id)
	if err != nil {
		return err
	}
	// A cursor past the run's last event has nothing to wait for.
	over := Ended(r.State)
	return m.Journal.Watch(ctx, journal.Range{Session: r.session(), Run: id, After: max(after, r.FirstCursor-1)},
		func(e *v1.RunStreamEvent) bool { return visit(e) && !Ended(e.GetStatus().GetState()) },
		func() bool { return !over && (idle == nil || idle()) })
}

// Wait returns a run once until is true of its state, or it has ended.
func (m *Manager) Wait(ctx context.Context, id ids.ID, until func(v1.RunState) bool) (*v1.Run, error) {
	r, err := loadFor(ctx, m.DB, id)
	if err != nil {
		return nil, err
	}
	head, err := journal.Head(ctx, m.DB, r.session())
	if err != nil {
		return nil, err
	}
	changed := true
	var loadErr error
	err = m.Journal.Watch(ctx, journal.Range{Session: r.session(), Run: id, After: head, Class: journal.Transcript},
		func(e *v1.RunStreamEvent) bool { changed = changed || e.GetStatus() != nil; return true },
		func() bool {
			if changed {
				r, loadErr = load(m.DB, id)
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
	joined := false
	err = m.Journal.Read(ctx, journal.Range{Session: ids.Of(r.SessionId), Run: ids.Of(r.Id), After: r.FirstCursor - 1, Class: journal.Conversation},
		func(e *v1.JournalEvent) bool {
			if text := history.Text(e.Message); joined && e.Message != nil {
				answer, joined = answer+text, false
			} else if strings.TrimSpace(text) != "" {
				answer = text
			}
			joined = joined || e.Event.GetPrompt().GetOrigin().GetAutomatic()
			if q := e.Event.GetApprovalRequest(); q != nil && ids.Of(q.ApprovalId) == ids.Of(r.ApprovalId) {
				question = q
			}
			return true
		})
	return answer, question, err
}

// Abort stops a run, and returns it once it has ended.
func (m *Manager) Abort(ctx context.Context, id ids.ID) (*v1.Run, error) {
	err := m.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		r, err := loadFor(ctx, tx, id)
		if err != nil {
			return err
		}
		return m.abort(tx, r)
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, abortWait, fault.Busy("the run is marked as aborted, but a tool of it has not stopped yet"))
	defer cancel()
	return m.Wait(ctx, id, Ended)
}

// Resume gives a run its caller's keys and wakes it if it is parked. With
// keysOnly, as for a client that merely reconnects, it takes only the keys that
// the run was started with, and wakes only a run that waits for them.
func (m *Manager) Resume(ctx context.Context, id ids.ID, caller *v1.CallerContext, keysOnly bool) (*v1.Run, error) {
	var r *record
	m.splitKeys(caller)
	err := m.DB.Write(ctx, store.Lazy, func(tx *store.Tx) (err error) {
		if r, err = loadFor(ctx, tx, id); err != nil || Ended(r.State) || keysOnly && (len(r.stored.KeyDigests) == 0 || !sameKeys(r, caller)) {
			return err
		}
		if caller != nil && r.stored.Request.Caller != nil {
			if sameKeys(r, caller) { // then the rest stays as it was too
				caller = &v1.CallerContext{Env: maps.Clone(caller.Env)}
				maps.Copy(caller.Env, r.stored.Request.Caller.Env)
			}
			tx.OnCommit(func() { m.setKeys(ids.Of(r.stored.RootRunId), caller) })
		}
		if r.State != parked || keysOnly && r.Reason != v1.StopReason_STOP_REASON_CREDENTIAL {
			return nil
		}
		return m.wakeWithChildren(tx, r)
	})
	if err != nil {
		return nil, err
	}
	return r.Run, nil
}

func (m *Manager) wakeWithChildren(tx *store.Tx, r *record) error {
	if err := m.wake(tx, r, nil); err != nil {
		return err
	}
	all, err := children(tx, r)
	for _, child := range all {
		if err == nil && child.State == parked {
			err = m.wakeWithChildren(tx, child)
		}
	}
	return err
}

// ask parks a run on a question.
func (m *Manager) ask(tx *store.Tx, r *record, q *gate.Question) error {
	if err := m.Approvals.Save(tx, q.Approval); err != nil {
		return err
	}
	return m.waitFor(tx, r, q.Approval.Id, q.Events...)
}

func (m *Manager) waitFor(tx *store.Tx, r *record, id *v1.CanonicalId, events ...*v1.RunStreamEvent) error {
	if err := m.append(tx, r, events...); err != nil {
		return err
	}
	r.ApprovalId = id
	return m.set(tx, r, status{state: waiting, message: fmt.Sprintf("waiting for approval; answer with `palyra approvals allow %[1]s` or `palyra approvals deny %[1]s`", ids.Of(id))})
}

// Decide answers an approval for the caller in ctx, and sets its run going. The
// answer, any grant and the run's new state are one transaction, so the action
// runs once however many answer, and whenever the daemon dies.
func (m *Manager) Decide(ctx context.Context, answer *v1.ToolApprovalResponse) (*v1.DecideApprovalResponse, error) {
	answer.Reason = m.clean(answer.Reason)
	result := new(v1.DecideApprovalResponse)
	err := m.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		a, err := m.Approvals.Answer(tx, access.From(ctx), answer)
		if err != nil {
			return err
		}
		r, err := load(tx, ids.Of(a.RunId))
		if err != nil {
			return err
		}
		result.Approval = a
		if result.Grant, err = approval.Grant(tx, a, ids.Of(r.stored.RootSessionId)); err != nil {
			return err
		}
		return m.wake(tx, r, &v1.ToolDecision{
			CallId: a.Request.Proposal.CallId, Allowed: answer.Allow, Rule: a.Request.Rule, Reason: answer.Reason, ApprovalId: a.Id, DecidedBy: a.DecidedBy,
		})
	})
	return result, err
}

// Blocked reports whether r waits in a queue that only a person can move: one
// that is paused, or behind a parked run.
func (m *Manager) Blocked(ctx context.Context, r *v1.Run) bool {
	if r.State != queued {
		return false
	}
	s, err := session.Get(ctx, m.DB, ids.Of(r.SessionId))
	return err == nil && r.Delivery != v1.Delivery_DELIVERY_INTERRUPT && (s.QueuePaused || s.State == waiting || s.State == parked)
}
