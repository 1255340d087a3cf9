package loop

import (
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/core/compact"
	"github.com/palyra/palyra/pkg/core/prompt"
	"github.com/palyra/palyra/pkg/model"
)

// connect gets the model, and has it find out its real window before anything is fitted to that.
func (l *Loop) connect(ctx context.Context) error {
	if l.model != nil {
		return nil
	}
	m, err := l.cfg.Model(ctx)
	if err != nil {
		return err
	}
	if err := m.Inspect(ctx, func(e model.Event) { l.warn(e.Text) }); err != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	}
	l.model = m
	return nil
}

// request returns what the model is to be sent, and the event that each message came from. window may be less than
// the model's own, after an overflow. That is a guess, so it shortens only the results.
func (l *Loop) request(window int, excluded []*v1.Exclusion) (model.Request, []*v1.JournalEvent) {
	var note string
	l.cfg.Request, note = compact.FitPrompt(l.cfg.Request, l.model.Info().ContextWindow)
	if note != "" {
		l.warn(note)
	}
	request := l.cfg.Request
	request.Examples = prompt.Examples
	var sources []*v1.JournalEvent
	request.Messages, sources = l.cfg.View.Messages(excluded...)
	return compact.FitResults(request, window), sources
}
