package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/core/compact"
	"github.com/palyra/palyra/pkg/model"
)

const (
	// The conversation is compacted when it fills this share of the model's window.
	compactAt = 0.85
	// Clearing old tool output takes the place of that, if it leaves no more than this share.
	blankTo = 0.6
	// maxMends bounds the compactions and exclusions tried for one answer.
	maxMends = 6
)

// answer gets the model's next message into the conversation. Where the
// provider refuses the history, it mends that and asks again, so that no
// session is ever stuck.
func (l *Loop) answer(ctx context.Context) error {
	if err := l.connect(ctx); err != nil {
		return err
	}
	var trial suspects
	window := l.model.Info().ContextWindow
	for mends := 0; ; mends++ {
		if err := l.cfg.CheckBudget(ctx); err != nil {
			return err
		}
		if l.cfg.Brief != nil {
			if err := l.cfg.Brief(ctx, l.model, &l.cfg.Request); err != nil {
				return err
			}
		}
		request, sources := l.request(window, trial.excluded)
		size := max(model.EstimateTokens(request), l.progress.ContextTokens)
		if mends == 0 && window > 0 && float64(size) > compactAt*float64(window) {
			if err := l.makeRoom(ctx, window, size); err != nil {
				return err
			}
			continue
		}
		err := l.generate(ctx, request, trial.excluded)
		refusal, _ := errors.AsType[*model.Error](err)
		if refusal == nil || ctx.Err() != nil || mends >= maxMends {
			return err
		}
		trial.first = cmp.Or(trial.first, err)
		switch refusal.Kind {
		case model.Overflow:
			// Whatever the catalog says, it is less than this. And a fallback may have taken over.
			window = min(cmp.Or(window, size), cmp.Or(l.model.Info().ContextWindow, size), size)
			freed, compactErr := l.compact(ctx, window)
			if compactErr != nil {
				return compactErr
			}
			shorter, _ := l.request(window, trial.excluded)
			if !freed && model.EstimateTokens(shorter) >= model.EstimateTokens(request) {
				return fmt.Errorf("compacting frees nothing more, so send a shorter prompt: %w", err)
			}
		case model.Rejected:
			if !trial.next(refusal, request.Messages, sources) {
				return trial.first
			}
		default:
			return err
		}
	}
}

// makeRoom clears old tool output from a conversation of some size or, if that is not enough, compacts it.
func (l *Loop) makeRoom(ctx context.Context, window, size int) error {
	if err := l.cfg.Record.Refresh(); err != nil {
		return err
	}
	blanking := compact.Blank(l.cfg.View, window, l.cfg.Kept...)
	if !l.cfg.Blanks || blanking == nil || float64(size)-float64(blanking.FreedTokens) > blankTo*float64(window) {
		_, err := l.compact(ctx, window)
		return err
	}
	l.progress.ContextTokens = 0
	l.cfg.Record.Add(&v1.RunStreamEvent{Event: &v1.RunStreamEvent_Blanking{Blanking: blanking}})
	return l.cfg.Record.Refresh()
}

// compact shortens the conversation, and reports whether that freed anything.
func (l *Loop) compact(ctx context.Context, window int) (bool, error) {
	if err := l.cfg.Record.Refresh(); err != nil {
		return false, err
	}
	summarizer := compact.Summarizer{
		Model: l.model,
		Clean: l.clean,
		Check: l.cfg.CheckBudget,
		Pay:   l.pay,
	}
	c, err := compact.Plan(ctx, l.cfg.View, compact.Options{Window: window, Automatic: true, Ask: summarizer.Ask()})
	switch {
	case errors.Is(err, fault.ErrState):
		return false, nil
	case err != nil:
		return false, err
	case c.TokensAfter >= c.TokensBefore:
		return false, nil
	}
	l.progress.ContextTokens = 0
	l.cfg.Record.Add(&v1.RunStreamEvent{Event: &v1.RunStreamEvent_Compaction{Compaction: c}})
	return true, l.cfg.Record.Reload(ctx)
}
