package budget

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/schedule"
	"github.com/palyra/palyra/pkg/store"
)

// Payer says whom a call to a model is counted for.
type Payer struct {
	Principal string
	Agent     string
	Model     string
	Routine   ids.ID
}

func minuteOf(t time.Time) int64 { return t.Unix() / 60 }

func recordMinute(tx *store.Tx, at time.Time, p Payer, u *v1.Usage) error {
	_, err := tx.Exec(`INSERT INTO usage_minutes VALUES (?1, ?2, ?3, ?4, ?5, 1, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)
		ON CONFLICT DO UPDATE SET calls = calls + 1, unpriced = unpriced + ?6, tokens = tokens + ?7,
			input = input + ?8, cache_read = cache_read + ?9, cache_write = cache_write + ?10,
			output = output + ?11, thinking = thinking + ?12, cost_usd = cost_usd + ?13`,
		minuteOf(at), p.Principal, p.Agent, p.Model, p.Routine, u.CostUsd == nil, Tokens(u),
		u.InputTokens, u.CacheReadTokens, u.CacheWriteTokens, u.OutputTokens, u.ThinkingTokens, u.GetCostUsd())
	return err
}

// Summarize adds up the calls that the caller in ctx may see.
func Summarize(ctx context.Context, q store.Querier, req *v1.GetUsageSummaryRequest) (*v1.GetUsageSummaryResponse, error) {
	zone, err := schedule.LoadZone(req.TimeZone)
	if err != nil {
		return nil, err
	}
	first, last, err := minutesOf(req)
	if err != nil {
		return nil, err
	}
	found, err := q.Query(ctx, `SELECT minute, agent, model, routine, coalesce((SELECT name FROM routines WHERE id = routine), ''),
		calls, unpriced, tokens, input, cache_read, cache_write, output, thinking, cost_usd
		FROM usage_minutes WHERE minute BETWEEN ? AND ? AND ? IN ('', principal)`, first, last, access.From(ctx).Only())
	if err != nil {
		return nil, err
	}
	defer found.Close()
	total := newRow(label{})
	rows := map[label]*v1.UsageRow{}
	for found.Next() {
		l, part, err := scanMinute(found, zone)
		if err != nil {
			return nil, err
		}
		add(total, part)
		if len(req.Groups) == 0 {
			continue
		}
		l = l.only(req.Groups)
		if rows[l] == nil {
			rows[l] = newRow(l)
		}
		add(rows[l], part)
	}
	return &v1.GetUsageSummaryResponse{Rows: slices.SortedFunc(maps.Values(rows), inOrder), Total: total}, found.Err()
}

// minutesOf returns the first and the last minute that a request covers.
func minutesOf(req *v1.GetUsageSummaryRequest) (first, last int64, _ error) {
	first, last = math.MinInt64, math.MaxInt64
	if req.StartTime != nil {
		first = minuteOf(req.StartTime.AsTime())
	}
	if req.EndTime != nil {
		last = minuteOf(req.EndTime.AsTime().Add(-1))
	}
	if first > last {
		return 0, 0, fault.Invalid("the period ends before it begins; give a later end")
	}
	return first, last, nil
}

// label is what the calls of a row have in common.
type label struct{ day, agent, model, routineID, routine string }

func (l label) only(groups []v1.UsageGroup) (kept label) {
	for _, group := range groups {
		switch group {
		case v1.UsageGroup_USAGE_GROUP_DAY:
			kept.day = l.day
		case v1.UsageGroup_USAGE_GROUP_AGENT:
			kept.agent = l.agent
		case v1.UsageGroup_USAGE_GROUP_MODEL:
			kept.model = l.model
		case v1.UsageGroup_USAGE_GROUP_ROUTINE:
			kept.routineID = l.routineID
			kept.routine = l.routine
		}
	}
	return kept
}

func scanMinute(row store.Scanner, zone *time.Location) (l label, r *v1.UsageRow, err error) {
	var minute int64
	u := new(v1.Usage)
	r = &v1.UsageRow{Usage: u}
	err = row.Scan(&minute, &l.agent, &l.model, &l.routineID, &l.routine, &r.Calls, &r.UnpricedCalls, &r.Tokens,
		&u.InputTokens, &u.CacheReadTokens, &u.CacheWriteTokens, &u.OutputTokens, &u.ThinkingTokens, &r.KnownCostUsd)
	l.day = time.Unix(minute*60, 0).In(zone).Format(time.DateOnly)
	return l, r, err
}

func newRow(l label) *v1.UsageRow {
	return &v1.UsageRow{
		Day: l.day, Agent: l.agent, Model: l.model, RoutineId: ids.ID(l.routineID).Proto(), Routine: l.routine,
		Usage: &v1.Usage{CostUsd: new(0.0)},
	}
}

func add(sum, part *v1.UsageRow) {
	sum.Calls += part.Calls
	sum.UnpricedCalls += part.UnpricedCalls
	sum.Tokens += part.Tokens
	sum.KnownCostUsd += part.KnownCostUsd
	sum.Usage.InputTokens += part.Usage.InputTokens
	sum.Usage.CacheReadTokens += part.Usage.CacheReadTokens
	sum.Usage.CacheWriteTokens += part.Usage.CacheWriteTokens
	sum.Usage.OutputTokens += part.Usage.OutputTokens
	sum.Usage.ThinkingTokens += part.Usage.ThinkingTokens
	sum.Usage.CostUsd = nil
	if sum.UnpricedCalls == 0 {
		sum.Usage.CostUsd = new(sum.KnownCostUsd)
	}
}

func inOrder(a, b *v1.UsageRow) int {
	return cmp.Or(
		cmp.Compare(a.Day, b.Day), cmp.Compare(b.KnownCostUsd, a.KnownCostUsd), cmp.Compare(b.Tokens, a.Tokens),
		cmp.Compare(a.Model, b.Model), cmp.Compare(a.Agent, b.Agent), cmp.Compare(ids.Of(a.RoutineId), ids.Of(b.RoutineId)))
}
