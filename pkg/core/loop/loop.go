// Package loop is the agent loop: ask the model, pass its calls through the gate,
// take steering, repeat.
//
// It opens no transaction and knows nothing of queues, approvals or sub-tasks.
// Each round starts from what the conversation holds, so a loop can begin
// anywhere: at a new prompt, after an approval, or after a crash.
package loop

import (
	"context"
	"errors"

	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/model"
)

// Stop says why a loop ended without an error.
type Stop int

// The reasons to stop. The zero Stop comes only with an error.
const (
	_           Stop = iota
	Done             // the model gave its answer
	Refused          // the model declined to answer
	OutputLimit      // the answer was cut at the model's output limit
	TurnLimit        // the model has given Limits.Turns answers
	Circling         // the model keeps making the same calls, with the same results
)

// Loop is one run's conversation with its model. It is not safe for concurrent use.
type Loop struct {
	cfg      Config
	model    Model // nil until it is first needed
	progress Progress
	circle   circle
}

// New returns a loop that goes on from c.Progress.
func New(c Config) *Loop { return &Loop{cfg: c, progress: c.Progress} }

// Run returns why it stopped. An error is never "done": it is a fault, or one that a
// function of the Config returned to park the run. Run may be called again to go on.
func (l *Loop) Run(ctx context.Context) (Stop, error) {
	for ctx.Err() == nil {
		if calls := l.cfg.View.Pending(); len(calls) > 0 {
			circling, err := l.pass(ctx, calls)
			if err != nil {
				return 0, err
			}
			if circling {
				return Circling, nil
			}
		}
		steered, err := l.cfg.Steer()
		if err != nil {
			return 0, err
		}
		if steered {
			l.circle.forget()
		}
		if stop, stopped := l.shouldStop(); stopped {
			return stop, nil
		}
		if err := l.answer(ctx); err != nil {
			return 0, err
		}
	}
	return 0, context.Cause(ctx)
}

// pass gets each call a result, and reports whether the model is going round in circles.
func (l *Loop) pass(ctx context.Context, calls []*history.Call) (circling bool, err error) {
	known := len(l.cfg.View.Events)
	if err := l.cfg.Pass(ctx, calls); err != nil {
		return false, err
	}
	if err := l.cfg.Record.Refresh(); err != nil {
		return false, err
	}
	if len(l.cfg.View.Pending()) > 0 {
		return false, errors.New("internal error: a call passed the gate and has no result")
	}
	if l.cfg.Waits != nil && l.cfg.Waits(calls) {
		l.circle.forget()
	}
	l.circle.add(calls, l.cfg.View.Events[known:], l.cfg.Limits.Repeats)
	return l.circle.closed(l.cfg.Limits.Repeats), nil
}

// shouldStop says why the model should not be asked again, if it should not.
func (l *Loop) shouldStop() (Stop, bool) {
	switch model.Stop(l.cfg.View.Last().GetMessage().GetStop()) {
	case model.StopEnd, model.StopTools:
		return Done, true
	case model.StopRefusal:
		return Refused, true
	case model.StopMaxTokens:
		return OutputLimit, true
	}
	return TurnLimit, l.progress.Turns >= l.cfg.Limits.Turns()
}
