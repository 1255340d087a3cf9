package session

import (
	"context"
	"slices"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/journal"
)

// AddUsage returns the sum of a total, which is nil before the first call, and
// one more call. One unknown price makes the total's cost unknown.
func AddUsage(total, call *v1.Usage) *v1.Usage {
	sum := &v1.Usage{
		InputTokens:      total.GetInputTokens() + call.InputTokens,
		CacheReadTokens:  total.GetCacheReadTokens() + call.CacheReadTokens,
		CacheWriteTokens: total.GetCacheWriteTokens() + call.CacheWriteTokens,
		OutputTokens:     total.GetOutputTokens() + call.OutputTokens,
		ThinkingTokens:   total.GetThinkingTokens() + call.ThinkingTokens,
	}
	if call.CostUsd != nil && (total == nil || total.CostUsd != nil) {
		sum.CostUsd = new(total.GetCostUsd() + *call.CostUsd)
	}
	return sum
}

// UsageByModel sums the model calls of a session's runs and sub-tasks, rolled
// back or not.
func (st *Store) UsageByModel(ctx context.Context, id ids.ID) ([]*v1.ModelUsage, error) {
	family, err := Family(ctx, st.DB, id)
	var all []*v1.ModelUsage
	for i := 0; err == nil && i < len(family); i++ {
		err = st.Journal.Read(ctx, journal.Range{Session: family[i], Class: journal.Transcript}, func(e *v1.JournalEvent) bool {
			if report := e.Event.GetUsage(); report != nil {
				at := slices.IndexFunc(all, func(m *v1.ModelUsage) bool { return m.Model == report.Model })
				if at < 0 {
					at, all = len(all), append(all, &v1.ModelUsage{Model: report.Model})
				}
				all[at].Calls++
				all[at].Usage = AddUsage(all[at].Usage, report.Call)
			}
			return true
		})
	}
	return all, err
}
