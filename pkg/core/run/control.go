package run

import (
	"context"
	"maps"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/approval"
	"github.com/palyra/palyra/pkg/store"
)

// abortWait is how long Abort waits for a run's tools to stop.
const abortWait = 30 * time.Second

// Abort stops a run, and returns it once it and its sub-tasks have ended.
func (m *Manager) Abort(ctx context.Context, id ids.ID) (*v1.Run, error) {
	m.cfg.DB.MakeRoom(ctx)
	var all []*record
	err := m.cfg.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		r, err := loadFor(ctx, tx, id)
		if err != nil {
			return err
		}
		if all, err = tree(ctx, tx, r); err != nil {
			return err
		}
		return m.states.abort(tx, r)
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, abortWait, fault.Busy("the run is marked as aborted, but a tool of it has not stopped yet"))
	defer cancel()
	for _, subtask := range all[1:] {
		if Ended(subtask.State) {
			continue
		}
		if _, err := m.Wait(ctx, subtask.id(), Ended); err != nil {
			return nil, err
		}
	}
	return m.Wait(ctx, id, Ended)
}

// Resume gives a run its caller's keys and wakes it if it is parked. With
// keysOnly, as for a client that merely reconnects, it takes only the keys that
// the run was started with, and wakes only a run that waits for them.
func (m *Manager) Resume(ctx context.Context, id ids.ID, caller *v1.CallerContext, keysOnly bool) (*v1.Run, error) {
	var r *record
	m.keys.split(caller)
	err := m.cfg.DB.Write(ctx, store.Lazy, func(tx *store.Tx) (err error) {
		if r, err = loadFor(ctx, tx, id); err != nil || Ended(r.State) || keysOnly && (len(r.stored.KeyDigests) == 0 || !sameKeys(r, caller)) {
			return err
		}
		if caller != nil && r.stored.Request.Caller != nil {
			if sameKeys(r, caller) { // then the rest stays as it was too
				caller = &v1.CallerContext{Env: maps.Clone(caller.Env)}
				maps.Copy(caller.Env, r.stored.Request.Caller.Env)
			}
			tx.OnCommit(func() { m.keys.set(ids.Of(r.stored.RootRunId), caller) })
		}
		if r.State != parked || keysOnly && r.Reason != v1.StopReason_STOP_REASON_CREDENTIAL {
			return nil
		}
		return m.states.resume(tx, r)
	})
	if err != nil {
		return nil, err
	}
	return r.Run, nil
}

// Decide answers an approval for the caller in ctx, and sets its run going. The
// answer, any grant and the run's new state are one transaction, so the action
// runs once however many answer, and whenever the daemon dies.
func (m *Manager) Decide(ctx context.Context, answer *v1.ToolApprovalResponse) (*v1.DecideApprovalResponse, error) {
	answer.Reason = m.cfg.clean(answer.Reason)
	answer.Answer = m.cfg.clean(answer.Answer)
	result := new(v1.DecideApprovalResponse)
	err := m.cfg.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		a, err := m.cfg.Approvals.Answer(tx, access.From(ctx), answer)
		if err != nil {
			return err
		}
		if a.Unattended { // its run has gone on without it
			result.Approval = a
			result.Grant, err = approval.Grant(tx, a, "")
			return err
		}
		r, err := load(tx, ids.Of(a.RunId))
		if err != nil {
			return err
		}
		if answer.Allow && a.Request.Question.GetPlan() {
			if err := m.acceptPlan(ctx, tx, r); err != nil {
				return err
			}
		}
		result.Approval = a
		if result.Grant, err = approval.Grant(tx, a, ids.Of(r.stored.RootSessionId)); err != nil {
			return err
		}
		err = m.states.wake(tx, r, &v1.ToolDecision{
			CallId: a.Request.Proposal.CallId, Allowed: answer.Allow, Rule: a.Request.Rule, Reason: answer.Reason, ApprovalId: a.Id, DecidedBy: a.DecidedBy,
			Answer: answer.Answer,
		})
		if err != nil || a.Request.Rule != spendingRule {
			return err
		}
		return m.states.shareSpendingAnswer(tx, ids.Of(r.stored.RootRunId), a)
	})
	return result, err
}
