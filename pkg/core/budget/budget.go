// Package budget counts what is spent each day, and says when a limit is reached.
package budget

import (
	"context"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
)

// Spent is an amount of tokens, and the cost of those whose price is known.
type Spent struct {
	Tokens int64
	USD    float64
}

// Tokens returns the tokens of u that count against a budget.
func Tokens(u *v1.Usage) int64 { return u.GetInputTokens() + u.GetOutputTokens() }

// Lowest returns the lowest of each limit, or nil if there is none.
func Lowest(budgets ...*v1.Budget) *v1.Budget {
	var low v1.Budget
	for _, b := range budgets {
		lower(&low.RunTokens, b.GetRunTokens())
		lower(&low.RunUsd, b.GetRunUsd())
		lower(&low.DayTokens, b.GetDayTokens())
		lower(&low.DayUsd, b.GetDayUsd())
	}
	if low.RunTokens == 0 && low.RunUsd == 0 && low.DayTokens == 0 && low.DayUsd == 0 {
		return nil
	}
	return &low
}

func lower[T int64 | float64](limit *T, other T) {
	if other > 0 && (*limit == 0 || other < *limit) {
		*limit = other
	}
}

func today() string { return time.Now().Format(time.DateOnly) }

// Record adds a call to an agent's spending today, and to what Summarize reads.
func Record(tx *store.Tx, p Payer, u *v1.Usage) error {
	if err := recordMinute(tx, time.Now(), p, u); err != nil {
		return err
	}
	_, err := tx.Exec(`INSERT INTO daily_usage VALUES (?1, ?2, ?3, ?4)
		ON CONFLICT DO UPDATE SET tokens = tokens + ?3, cost_usd = cost_usd + ?4`, today(), p.Agent, Tokens(u), u.GetCostUsd())
	return err
}

// Check returns a fault.ErrLimit if a run that has spent so much may not call a
// model again. The daily limits of own count its agent, and those of shared
// count all agents.
func Check(ctx context.Context, q store.Querier, agent string, run Spent, own *v1.Budget, shared config.Budget) error {
	if err := reached("run", "this run", run, Spent{own.GetRunTokens(), own.GetRunUsd()}); err != nil {
		return err
	}
	if err := checkDay(ctx, q, agent, "the agent "+agent, Spent{own.GetDayTokens(), own.GetDayUsd()}); err != nil {
		return err
	}
	return checkDay(ctx, q, "", "Palyra", Spent{shared.DayTokens, shared.DayUSD})
}

func checkDay(ctx context.Context, q store.Querier, agent, who string, limit Spent) error {
	if limit == (Spent{}) {
		return nil
	}
	var day Spent
	err := q.QueryRow(ctx, "SELECT coalesce(sum(tokens), 0), total(cost_usd) FROM daily_usage WHERE day = ?1 AND (?2 = '' OR agent = ?2)",
		today(), agent).Scan(&day.Tokens, &day.USD)
	if err != nil {
		return err
	}
	return reached("day", "today "+who, day, limit)
}

func reached(period, who string, spent, limit Spent) error {
	const next = "raise it in agents.toml or config.toml to go on"
	if limit.Tokens > 0 && spent.Tokens >= limit.Tokens {
		return fault.Limit("%s has used %d tokens of a budget of %d (budget.%s_tokens); %s", who, spent.Tokens, limit.Tokens, period, next)
	}
	if limit.USD > 0 && spent.USD >= limit.USD {
		return fault.Limit("%s has spent $%.4f of a budget of $%g (budget.%s_usd); %s", who, spent.USD, limit.USD, period, next)
	}
	return nil
}
