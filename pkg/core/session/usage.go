package session

import (
	"context"
	"slices"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/journal"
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

// Charge adds a call to a session's total, and to those of the sessions that delegated to it.
func Charge(tx *store.Tx, id ids.ID, call *v1.Usage) error {
	for id != "" {
		s, err := Update(tx, id, func(s *v1.Session) { s.Usage = AddUsage(s.Usage, call) })
		if err != nil {
			return err
		}
		id = ids.Of(s.ParentId)
	}
	return nil
}

// otherUsage names the row for calls that are paid for and in no journal.
const otherUsage = "(compaction previews, deleted sub-tasks)"

// UsageByModel splits a session's total by model, rolled back or not. family is
// the session and those of its sub-tasks. The rows add up to the total.
func (st *Store) UsageByModel(ctx context.Context, total *v1.Usage, family []ids.ID) ([]*v1.ModelUsage, error) {
	var rows []*v1.ModelUsage
	var sum *v1.Usage
	count := func(e *v1.JournalEvent) bool {
		report := e.Event.GetUsage()
		if report == nil {
			return true
		}
		at := slices.IndexFunc(rows, func(row *v1.ModelUsage) bool { return row.Model == report.Model })
		if at < 0 {
			at = len(rows)
			rows = append(rows, &v1.ModelUsage{Model: report.Model})
		}
		rows[at].Calls++
		rows[at].Usage = AddUsage(rows[at].Usage, report.Call)
		sum = AddUsage(sum, report.Call)
		return true
	}
	for _, id := range family {
		if err := st.Journal.Read(ctx, journal.Range{Session: id, Class: journal.Transcript}, count); err != nil {
			return nil, err
		}
	}
	if rest := subtractUsage(total, sum); rest.InputTokens > 0 || rest.OutputTokens > 0 {
		rows = append(rows, &v1.ModelUsage{Model: otherUsage, Usage: rest})
	}
	return rows, nil
}

func subtractUsage(total, part *v1.Usage) *v1.Usage {
	rest := &v1.Usage{
		InputTokens:      total.GetInputTokens() - part.GetInputTokens(),
		CacheReadTokens:  total.GetCacheReadTokens() - part.GetCacheReadTokens(),
		CacheWriteTokens: total.GetCacheWriteTokens() - part.GetCacheWriteTokens(),
		OutputTokens:     total.GetOutputTokens() - part.GetOutputTokens(),
		ThinkingTokens:   total.GetThinkingTokens() - part.GetThinkingTokens(),
	}
	if total != nil && total.CostUsd != nil {
		rest.CostUsd = new(total.GetCostUsd() - part.GetCostUsd())
	}
	return rest
}
