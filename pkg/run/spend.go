package run

import (
	"context"
	"errors"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/budget"
	"github.com/palyra/palyra/pkg/config"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/session"
	"github.com/palyra/palyra/pkg/store"
)

func usageOf(u model.Usage) *v1.Usage {
	return &v1.Usage{
		InputTokens: u.Input, CacheReadTokens: u.CacheRead, CacheWriteTokens: u.CacheWrite,
		OutputTokens: u.Output, ThinkingTokens: u.Thinking, CostUsd: u.CostUSD,
	}
}

func (l *loop) report(u model.Usage) *v1.UsageReport {
	return &v1.UsageReport{Model: l.route.Name(), Call: usageOf(u), ContextTokens: int64(l.contextTokens), ContextWindow: int64(l.route.Info().ContextWindow)}
}

// charge queues entries and a usage event, and with them adds the call to the
// day, to this run and session, and to those that delegated it.
func (l *loop) charge(report *v1.UsageReport, isTurn bool, entries ...*v1.JournalEvent) {
	turns := int32(0)
	if isTurn {
		turns = 1
	}
	update := func(tx *store.Tx) error {
		for id := l.id; id != ""; {
			r, err := load(tx, id)
			if err != nil {
				return err
			}
			own := id == l.id
			r.Usage = session.AddUsage(r.Usage, report.Call)
			if r.stored.KnownUsd += report.Call.GetCostUsd(); own {
				r.Turns, r.Model, report.Run = r.Turns+turns, report.Model, r.Usage
			}
			_, err = session.Update(tx, r.session(), func(s *v1.Session) {
				if s.Usage = session.AddUsage(s.Usage, report.Call); own {
					s.Turns, s.ContextTokens, s.ContextWindow = s.Turns+turns, report.ContextTokens, report.ContextWindow
				}
			})
			if err = errors.Join(err, r.save(tx)); err != nil {
				return err
			}
			id = ids.Of(r.ParentId)
		}
		return budget.Record(tx, l.row.Agent, report.Call)
	}
	l.record.queue(update, append(entries, entry(l.id, &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Usage{Usage: report}}))...)
}

// checkBudget returns the end of a run that may not call a model again. A
// sub-task spends from the run at the top.
func (m *Manager) checkBudget(ctx context.Context, r *record) error {
	shared := m.Settings.Get().Run.Budget
	if r.Budget == nil && shared == (config.Budget{}) {
		return nil
	}
	root, err := load(m.DB, ids.Of(r.stored.RootRunId))
	if err != nil {
		return err
	}
	err = budget.Check(ctx, m.DB, r.Agent, budget.Spent{Tokens: budget.Tokens(root.Usage), USD: root.stored.KnownUsd}, r.Budget, shared)
	if errors.Is(err, fault.ErrLimit) {
		return status{limited, v1.StopReason_STOP_REASON_BUDGET, err.Error()}
	}
	return err
}
