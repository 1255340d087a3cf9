package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/gate"
	"github.com/palyra/palyra/pkg/model"
)

const (
	// The conversation is compacted when it fills this share of the model's window.
	compactAt = 0.85
	// maxMends bounds the compactions and exclusions tried for one answer.
	maxMends = 6
)

// answer gets the model's next message into the conversation. Where the
// provider refuses the history, it mends that and asks again, so that no
// session is ever stuck.
func (l *loop) answer(ctx context.Context) error {
	if err := l.connect(ctx); err != nil {
		return err
	}
	var trial []*v1.Exclusion
	var firstRefusal error
	var guesses [][]*v1.Exclusion // what is left to try when the provider names nothing
	window := l.route.Info().ContextWindow
	for mends := 0; ; mends++ {
		if err := l.m.checkBudget(ctx, l.row); err != nil {
			return err
		}
		request := l.request
		var sources []*v1.JournalEvent
		request.Messages, sources = l.view.Messages(trial...)
		size := max(model.EstimateTokens(request), l.contextTokens)
		if mends == 0 && window > 0 && float64(size) > compactAt*float64(window) {
			if _, err := l.compact(ctx, window); err != nil {
				return err
			}
			continue
		}
		err := l.generate(ctx, request, trial)
		refusal, _ := errors.AsType[*model.Error](err)
		if refusal == nil || ctx.Err() != nil {
			return err
		}
		if firstRefusal == nil {
			firstRefusal = err
		}
		switch {
		case mends >= maxMends:
		case refusal.Kind == model.Overflow:
			window = min(cmp.Or(window, size), size) // whatever the catalog says, it is less than this
			if freed, err := l.compact(ctx, window); err != nil {
				return err
			} else if freed {
				continue
			}
			return fmt.Errorf("compacting frees nothing more, so send a shorter prompt: %w", err)
		case refusal.Kind == model.Rejected:
			if more := blamed(refusal, request.Messages, sources, trial); len(more) > 0 {
				trial = append(trial, more...)
				continue
			}
			if guesses == nil {
				guesses = neverAccepted(refusal, sources)
			}
			if len(guesses) == 0 {
				return firstRefusal
			}
			trial, guesses = guesses[0], guesses[1:]
			continue
		}
		return err
	}
}

// connect resolves the run's model. If its key is lost, the run parks.
func (l *loop) connect(ctx context.Context) (err error) {
	if l.route != nil {
		return nil
	}
	env, lost := l.m.modelEnv(l.row)
	l.route, err = l.m.route(ctx, l.row.stored.Request.Model, env, l.row.Workspace)
	// Without a lost key, the same name could mean another model or another account.
	provider, _, _ := strings.Cut(l.row.Model, "/")
	needed := slices.ContainsFunc(lost, func(name string) bool { return strings.HasPrefix(name, strings.ToUpper(provider)+"_") })
	if needed || len(lost) > 0 && (err != nil || l.route.Name() != l.row.Model) || errors.Is(err, model.ErrNoCredential) || errors.Is(err, model.ErrNoModel) {
		return status{parked, v1.StopReason_STOP_REASON_CREDENTIAL, fmt.Sprintf(
			"the key for %s is gone, since a caller's key is kept only in memory; with it set, run `palyra sessions resume %s`", l.row.Model, l.row.session())}
	}
	if b := l.row.Budget; err == nil && l.turns == 0 && l.route.Info().Price == nil && b.GetRunUsd()+b.GetDayUsd()+l.m.Settings.Get().Run.Budget.DayUSD > 0 {
		l.record.Add(gate.Warning(fmt.Sprintf("the price of %s is unknown, so a budget in dollars cannot limit it; set its price in config.toml, or a budget in tokens", l.route.Name())))
	}
	return err
}
