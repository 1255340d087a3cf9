package run

import (
	"context"
	"errors"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/budget"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
)

// Charge queues a usage event, after the answer if there is one. With them it adds
// the call to the day, to this run and session, and to those that delegated it.
func (r *recorder) Charge(report *v1.UsageReport, answer *v1.JournalEvent) {
	var entries []*v1.JournalEvent
	if answer != nil {
		answer.Event.RunId = r.run.Proto()
		entries = append(entries, answer)
	}
	turns := int32(len(entries))
	entries = append(entries, entry(r.run, &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Usage{Usage: report}}))
	r.queue(func(tx *store.Tx) error { return r.pay(tx, report, turns) }, entries...)
}

func (r *recorder) pay(tx *store.Tx, report *v1.UsageReport, turns int32) error {
	var top *record
	for id := r.run; id != ""; {
		payer, err := load(tx, id)
		if err != nil {
			return err
		}
		payer.Usage = session.AddUsage(payer.Usage, report.Call)
		payer.stored.KnownUsd += report.Call.GetCostUsd()
		payer.stored.GuessedUsd += budget.Guess(report.Call)
		if id == r.run {
			payer.Turns += turns
			payer.Model = report.Model
			report.Run = payer.Usage
		}
		if err := payer.save(tx); err != nil {
			return err
		}
		id = ids.Of(payer.ParentId)
		top = payer
	}
	own, err := session.Update(tx, r.session, func(s *v1.Session) {
		s.Usage = session.AddUsage(s.Usage, report.Call)
		s.Turns += turns
		s.ContextTokens = report.ContextTokens
		s.ContextWindow = report.ContextWindow
	})
	if err != nil {
		return err
	}
	if err := session.Charge(tx, ids.Of(own.ParentId), report.Call); err != nil {
		return err
	}
	payer := budget.Payer{Principal: top.Principal, Agent: r.agent, Model: report.Model, Routine: ids.Of(top.RoutineId)}
	return budget.Record(tx, payer, report.Call)
}

// checkBudget returns the end of a run that may not call a model again. A
// sub-task spends from the run at the top.
func (w *worker) checkBudget(ctx context.Context) error {
	if err := w.checkRoleBudget(ctx); err != nil {
		return err
	}
	shared := w.cfg.Settings.Get().Run.Budget
	own := w.budgetNow()
	if own == nil && shared == (config.Budget{}) {
		return w.checkSpending()
	}
	root, err := load(w.cfg.DB, ids.Of(w.row.stored.RootRunId))
	if err != nil {
		return err
	}
	spent := budget.Spent{Tokens: budget.Tokens(root.Usage), USD: root.stored.KnownUsd}
	err = budget.Check(ctx, w.cfg.DB, w.row.Agent, spent, own, shared)
	if errors.Is(err, fault.ErrLimit) {
		return status{limited, v1.StopReason_STOP_REASON_BUDGET, err.Error()}
	}
	return err
}

// checkRoleBudget holds a sub-task to what one run of the agent that it was given may spend.
func (w *worker) checkRoleBudget(ctx context.Context) error {
	limit := budget.Lowest(w.row.stored.Request.Budget, w.agentNow(w.row.Role).GetBudget())
	if w.row.Role == "" || limit == nil {
		return nil
	}
	me, err := load(w.cfg.DB, w.id)
	if err != nil {
		return err
	}
	spent := budget.Spent{Tokens: budget.Tokens(me.Usage), USD: me.stored.KnownUsd}
	err = budget.Check(ctx, w.cfg.DB, w.row.Role, spent, limit, config.Budget{})
	if errors.Is(err, fault.ErrLimit) {
		return status{limited, v1.StopReason_STOP_REASON_BUDGET, err.Error()}
	}
	return err
}
