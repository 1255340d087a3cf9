package run

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/gate"
	"github.com/palyra/palyra/pkg/history"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/redact"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/text"
)

// draft is a message while it streams into the journal.
type draft struct {
	record   *recorder
	id       ids.ID
	attempt  int32
	kind     pieceKind
	mask     *redact.Stream
	shown    bool            // this attempt has pieces
	answer   strings.Builder // its text so far
	began    time.Time
	firstOut time.Duration
}

func (d *draft) add(kind pieceKind, delta string) {
	if d.firstOut == 0 {
		d.firstOut = time.Since(d.began)
	}
	if kind != d.kind {
		d.flush()
		d.kind = kind
	}
	d.show(d.mask.Push(delta))
}

func (d *draft) flush() { d.show(d.mask.Flush()) }

func (d *draft) show(masked string) {
	if masked = text.Valid(masked); masked == "" {
		return
	}
	if d.shown = true; d.kind == textPiece {
		d.answer.WriteString(masked)
	}
	d.record.stream(pieceKey{d.kind, d.id, d.attempt}, masked)
}

// discard voids the attempt, and begins the next.
func (d *draft) discard() {
	d.mask.Flush()
	if d.shown {
		d.record.Add(discard(d.id.Proto(), d.attempt))
	}
	d.attempt, d.shown = d.attempt+1, false
	d.answer.Reset()
}

func discard(message *v1.CanonicalId, attempt int32) *v1.RunStreamEvent {
	return &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Discard{Discard: &v1.Discard{MessageId: message, Attempt: attempt}}}
}

func (d *draft) end(message *v1.ModelMessage, modelName string, interrupted bool) *v1.JournalEvent {
	end := &v1.MessageEnd{MessageId: d.id.Proto(), Attempt: d.attempt, Model: modelName, Interrupted: interrupted}
	e := entry(d.record.run, &v1.RunStreamEvent{Event: &v1.RunStreamEvent_MessageEnd{MessageEnd: end}})
	e.Message = message
	return e
}

// generate makes one call to the model, with its retries, and queues the
// outcome. If it succeeds, the exclusions that it was tried with become lasting.
func (l *loop) generate(ctx context.Context, request model.Request, trial []*v1.Exclusion) error {
	d := &draft{record: l.record, id: ids.New(), attempt: 1, mask: l.m.Redactor.Stream(), began: time.Now()}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	response, err := l.route.Generate(ctx, request, func(e model.Event) {
		switch e.Kind {
		case model.TextEvent:
			d.add(textPiece, e.Text)
		case model.ThinkingEvent:
			d.add(thinkingPiece, e.Text)
		case model.NoticeEvent:
			l.record.Add(gate.Warning(l.m.clean(e.Text)))
		case model.RetryEvent:
			d.discard()
			l.record.Add(gate.Warning(l.m.clean(e.Text)))
			if err := l.chargeWasted(ctx, e.Spent); err != nil {
				stop(err)
			}
		}
	})
	if err != nil {
		return l.abandon(ctx, d, err)
	}
	d.flush()
	for _, x := range trial {
		x.Reason = l.m.clean(x.Reason)
		l.record.Add(&v1.RunStreamEvent{Event: &v1.RunStreamEvent_Exclusion{Exclusion: x}},
			gate.Warning(fmt.Sprintf("the provider rejected %s, so the model no longer sees that: %s", l.describe(x), x.Reason)))
	}
	original := history.EncodeMessage(response.Message, response.Stop)
	end := d.end(l.m.mask(original), response.Message.Model, false)
	if !proto.Equal(end.Message, original) {
		if end.Sealed, err = l.m.History.Seal(original); err != nil {
			return l.abandon(ctx, d, fmt.Errorf("the answer holds a secret that cannot be stored safely: %w", err))
		}
	}
	l.turns, l.request.Turn, l.contextTokens = l.turns+1, l.request.Turn+1, int(response.Usage.Input+response.Usage.Output)
	report := l.report(response.Usage)
	report.ContextTokens, report.FirstOutput, report.Duration = int64(l.contextTokens), durationpb.New(d.firstOut), durationpb.New(time.Since(d.began))
	l.charge(report, true, end)
	if len(trial) > 0 || response.Stop == model.StopPause {
		return l.refresh()
	}
	// The message goes to disk with whatever the run commits next: the start of
	// its first call, or its end. The view needs it now.
	l.view.Events = append(l.view.Events, end)
	return nil
}

// abandon closes a message that will not be finished. What an abort cut short
// stays in the conversation, since the user saw it and may refer to it.
func (l *loop) abandon(ctx context.Context, d *draft, err error) error {
	if errors.Is(context.Cause(ctx), errAborted) && strings.TrimSpace(d.answer.String()) != "" {
		partial := model.Message{Parts: []model.Part{{Text: d.answer.String()}}}
		l.record.queue(nil, d.end(history.EncodeMessage(partial, model.StopEnd), l.route.Name(), true))
	} else {
		d.discard()
	}
	if failure, ok := errors.AsType[*model.Error](err); ok && failure.Spent.Input+failure.Spent.Output > 0 {
		l.charge(l.report(failure.Spent), false)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// chargeWasted counts an attempt that will be retried, and checks the budget again.
func (l *loop) chargeWasted(ctx context.Context, spent model.Usage) error {
	if spent.Input+spent.Output == 0 {
		return nil
	}
	l.charge(l.report(spent), false)
	if err := l.record.Commit(store.Lazy); err != nil {
		return err
	}
	return l.m.checkBudget(ctx, l.row)
}

// reload commits what is queued, and reads the view afresh.
func (l *loop) reload(ctx context.Context) error {
	if err := l.refresh(); err != nil {
		return err
	}
	view, err := l.m.History.Load(ctx, l.row.session())
	if err == nil {
		l.view = view
	}
	return err
}

// mask returns a message with its secrets masked.
func (m *Manager) mask(original *v1.ModelMessage) *v1.ModelMessage {
	masked := proto.CloneOf(original)
	for _, part := range masked.Parts {
		switch p := part.Part.(type) {
		case *v1.ModelPart_Text:
			p.Text = m.clean(p.Text)
		case *v1.ModelPart_Thinking:
			p.Thinking = m.clean(p.Thinking)
		case *v1.ModelPart_Call:
			p.Call.Input, p.Call.Malformed = string(m.Redactor.JSON([]byte(p.Call.Input))), m.clean(p.Call.Malformed)
		}
	}
	return masked
}
