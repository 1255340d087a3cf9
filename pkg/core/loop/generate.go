package loop

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/core/budget"
	"github.com/palyra/palyra/pkg/core/gate"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/model"
)

// ErrAborted, as the cause that ends a loop's context, keeps the part of an answer
// that was written: the user saw it, and may refer to it. Any other cause voids it.
var ErrAborted = errors.New("the run was aborted")

// generate makes one call to the model, with its retries, and queues the
// outcome. If it succeeds, the exclusions that it was tried with become lasting.
func (l *Loop) generate(ctx context.Context, request model.Request, excluded []*v1.Exclusion) error {
	d := l.newDraft()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	response, err := l.model.Generate(ctx, request, func(e model.Event) {
		switch e.Kind {
		case model.TextEvent, model.ThinkingEvent:
			d.add(e.Text, e.Kind == model.ThinkingEvent)
		case model.NoticeEvent:
			l.warn(e.Text)
		case model.ProgressEvent:
			progress := &v1.LogMessage{Level: v1.LogLevel_LOG_LEVEL_INFO, Text: e.Text}
			l.cfg.Record.Add(&v1.RunStreamEvent{Event: &v1.RunStreamEvent_Log{Log: progress}})
		case model.RetryEvent:
			d.discard()
			l.warn(e.Text)
			if err := l.payWasted(ctx, e.Spent); err != nil {
				stop(err)
			}
		}
	})
	if err != nil {
		return l.abandon(ctx, d, err)
	}
	d.flush()
	for _, x := range excluded {
		x.Reason = l.clean(x.Reason)
		l.cfg.Record.Add(&v1.RunStreamEvent{Event: &v1.RunStreamEvent_Exclusion{Exclusion: x}})
		l.warn(fmt.Sprintf("the provider rejected %s, so the model no longer sees that: %s", l.describe(x), x.Reason))
	}
	end, err := l.accept(d, response)
	if err != nil {
		l.cfg.Record.Charge(l.report(response.Usage), nil)
		return l.abandon(ctx, d, err)
	}
	if len(excluded) > 0 || response.Stop == model.StopPause {
		return l.cfg.Record.Refresh()
	}
	// The message goes to disk with whatever the run commits next: the start of
	// its first call, or its end. The view needs it now.
	l.cfg.View.Events = append(l.cfg.View.Events, end)
	return nil
}

// accept queues a finished message, with what it cost.
func (l *Loop) accept(d *draft, response *model.Response) (*v1.JournalEvent, error) {
	original := history.EncodeMessage(response.Message, response.Stop)
	end := d.end(l.mask(original), response.Message.Model, false)
	if !proto.Equal(end.Message, original) {
		sealed, err := l.cfg.Seal(original)
		if err != nil {
			return nil, fmt.Errorf("the answer holds a secret that cannot be stored safely: %w", err)
		}
		end.Sealed = sealed
	}
	l.cfg.Request.Turn++
	l.progress.Turns++
	l.progress.ContextTokens = int(response.Usage.Input + response.Usage.Output)
	report := l.report(response.Usage)
	if d.firstOut > 0 { // a reply that only calls tools streams nothing
		report.FirstOutput = durationpb.New(d.firstOut)
	}
	report.Duration = durationpb.New(time.Since(d.began))
	l.cfg.Record.Charge(report, end)
	return end, nil
}

// abandon closes a message that will not be finished.
func (l *Loop) abandon(ctx context.Context, d *draft, err error) error {
	if errors.Is(context.Cause(ctx), ErrAborted) && strings.TrimSpace(d.answer.String()) != "" {
		partial := model.Message{Parts: []model.Part{{Text: d.answer.String()}}}
		l.cfg.Record.End(d.end(history.EncodeMessage(partial, model.StopEnd), l.model.Name(), true))
	} else {
		d.discard()
	}
	if failure, ok := errors.AsType[*model.Error](err); ok && failure.Spent.Input+failure.Spent.Output > 0 {
		l.cfg.Record.Charge(l.report(failure.Spent), nil)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (l *Loop) warn(message string) { l.cfg.Record.Add(gate.Warning(l.clean(message))) }

func (l *Loop) report(u model.Usage) *v1.UsageReport {
	return &v1.UsageReport{
		Model:         l.model.Name(),
		Call:          budget.Usage(u),
		ContextTokens: int64(l.progress.ContextTokens),
		ContextWindow: int64(l.model.Info().ContextWindow),
	}
}

// pay records a call that gave no answer, in time for the next check of the budget.
func (l *Loop) pay(spent model.Usage) error {
	l.cfg.Record.Charge(l.report(spent), nil)
	return l.cfg.Record.Refresh()
}

// payWasted counts an attempt that will be retried, and checks the budget again.
func (l *Loop) payWasted(ctx context.Context, spent model.Usage) error {
	if spent.Input+spent.Output == 0 {
		return nil
	}
	if err := l.pay(spent); err != nil {
		return err
	}
	return l.cfg.CheckBudget(ctx)
}

// mask returns a message with its secrets masked.
func (l *Loop) mask(original *v1.ModelMessage) *v1.ModelMessage {
	masked := proto.CloneOf(original)
	for _, part := range masked.Parts {
		switch p := part.Part.(type) {
		case *v1.ModelPart_Text:
			p.Text = l.clean(p.Text)
		case *v1.ModelPart_Thinking:
			p.Thinking = l.clean(p.Thinking)
		case *v1.ModelPart_Call:
			p.Call.Input = string(l.cfg.Redactor.JSON([]byte(p.Call.Input)))
			p.Call.Malformed = l.clean(p.Call.Malformed)
		}
	}
	return masked
}
