package loop

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/store/journal"
)

// A turn is one scripted call to the model.
type turn func(context.Context, model.Request, func(model.Event)) (*model.Response, error)

func respond(stop model.Stop, part model.Part) turn {
	return func(_ context.Context, _ model.Request, emit func(model.Event)) (*model.Response, error) {
		emit(model.Event{Kind: model.TextEvent, Text: part.Text})
		message := model.Message{Role: model.Assistant, Parts: []model.Part{part}}
		return &model.Response{Message: message, Stop: stop, Usage: model.Usage{Input: 10, Output: 1}}, nil
	}
}

func say(text string) turn { return respond(model.StopEnd, model.Part{Text: text}) }

func call(name string) turn {
	return func(ctx context.Context, r model.Request, emit func(model.Event)) (*model.Response, error) {
		c := &model.ToolCall{ID: string(ids.New()), Name: name, Input: json.RawMessage("{}")}
		return respond(model.StopTools, model.Part{Kind: model.CallPart, Call: c})(ctx, r, emit)
	}
}

func fail(err error) turn {
	return func(context.Context, model.Request, func(model.Event)) (*model.Response, error) { return nil, err }
}

// world is a model, a gate and a journal, all in memory.
type world struct {
	t        *testing.T
	cfg      Config
	script   []turn
	requests []model.Request
	window   int
	maxTurns int
	queued   []*v1.JournalEvent
	journal  []*v1.JournalEvent
}

func newWorld(t *testing.T, script ...turn) *world {
	w := &world{t: t, script: script, maxTurns: 100}
	w.cfg = Config{
		View:        new(history.View),
		Model:       func(context.Context) (Model, error) { return w, nil },
		Pass:        w.pass,
		Steer:       func() (bool, error) { return false, nil },
		CheckBudget: func(context.Context) error { return nil },
		Record:      w,
		Redactor:    redact.New(),
		Seal:        func(*v1.ModelMessage) ([]byte, error) { return nil, nil },
		Limits:      Limits{Turns: func() int { return w.maxTurns }, Repeats: 3},
	}
	w.prompt("the task")
	return w
}

func (w *world) prompt(text string) {
	w.Add(&v1.RunStreamEvent{Event: &v1.RunStreamEvent_Prompt{Prompt: &v1.MessageEnvelope{Text: text}}})
	_ = w.Refresh()
}

func (w *world) run(want Stop) {
	w.t.Helper()
	if stop, err := New(w.cfg).Run(w.t.Context()); stop != want || err != nil {
		w.t.Fatalf("got %d, %v; want %d", stop, err, want)
	}
}

// kinds lists the journal's events, queued ones too. Pieces of text in a row count as one.
func (w *world) kinds() string {
	var all []string
	for _, e := range slices.Concat(w.journal, w.queued) {
		m := e.Event.ProtoReflect()
		all = append(all, string(m.WhichOneof(m.Descriptor().Oneofs().ByName("event")).Name()))
	}
	return strings.Join(slices.Compact(all), " ")
}

// lastRequest returns the texts and results that the model last got.
func (w *world) lastRequest() string {
	var out strings.Builder
	for _, m := range w.requests[len(w.requests)-1].Messages {
		for _, part := range m.Parts {
			if part.Result != nil {
				out.WriteString(part.Result.Text)
			}
			fmt.Fprintln(&out, part.Text)
		}
	}
	return out.String()
}

func (w *world) Name() string     { return "test/scripted" }
func (w *world) Info() model.Info { return model.Info{ContextWindow: w.window} }

func (w *world) Inspect(context.Context, func(model.Event)) error { return nil }

func (w *world) Generate(ctx context.Context, r model.Request, emit func(model.Event)) (*model.Response, error) {
	if len(w.requests) == len(w.script) {
		w.t.Fatalf("the model was asked more than %d times", len(w.script))
	}
	w.requests = append(w.requests, r)
	return w.script[len(w.requests)-1](ctx, r, emit)
}

func (w *world) pass(_ context.Context, calls []*history.Call) error {
	for _, c := range calls {
		result := &v1.ToolResult{CallId: c.Id, Tool: c.Tool, Text: "result of " + c.Tool}
		w.Add(&v1.RunStreamEvent{Event: &v1.RunStreamEvent_ToolResult{ToolResult: result}})
	}
	return nil
}

func (w *world) Add(events ...*v1.RunStreamEvent) {
	for _, e := range events {
		w.End(&v1.JournalEvent{Event: e})
	}
}

func (w *world) Stream(piece Piece, text string) {
	w.Add(&v1.RunStreamEvent{Event: &v1.RunStreamEvent_Text{Text: &v1.TextPiece{Attempt: piece.Attempt, Text: text}}})
}

func (w *world) End(e *v1.JournalEvent) { w.queued = append(w.queued, e) }

func (w *world) Charge(report *v1.UsageReport, answer *v1.JournalEvent) {
	if answer != nil {
		w.End(answer)
	}
	w.Add(&v1.RunStreamEvent{Event: &v1.RunStreamEvent_Usage{Usage: report}})
}

func (w *world) Refresh() error {
	view := w.cfg.View
	for _, e := range w.queued {
		w.journal = append(w.journal, e)
		e.Event.Cursor = uint64(len(w.journal))
		if journal.ClassOf(e.Event) == journal.Conversation && !slices.Contains(view.Events, e) {
			view.Events = append(view.Events, e)
		}
	}
	w.queued = nil
	return nil
}

func (w *world) Reload(context.Context) error {
	err := w.Refresh()
	*w.cfg.View = *w.cfg.View.With(w.journal[len(w.journal)-1].Event.GetCompaction())
	return err
}
