package loop

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/model"
)

func TestCallsGetTheirResultsUntilTheModelAnswers(t *testing.T) {
	w := newWorld(t, call("look"), say("found it"))
	w.run(Done)
	if got, want := w.kinds(), "prompt message_end usage tool_result text message_end usage"; got != want {
		t.Errorf("the journal is %q; want %q", got, want)
	}
	if got := w.lastRequest(); !strings.Contains(got, "result of look") {
		t.Errorf("the model got %q", got)
	}
}

func TestEachWayToStopHasItsReason(t *testing.T) {
	for want, script := range map[Stop][]turn{
		Refused:     {respond(model.StopRefusal, model.Part{Text: "no"})},
		OutputLimit: {respond(model.StopMaxTokens, model.Part{Text: "and th"})},
		TurnLimit:   {call("a"), call("b"), call("c"), call("d"), call("e"), call("f"), call("g")},
		Circling:    {call("a"), call("b"), call("a"), call("b"), call("a"), call("b")},
		Done:        {respond(model.StopPause, model.Part{Text: "wait"}), say("now")},
	} {
		w := newWorld(t, script...)
		w.maxTurns = 7
		w.run(want)
		if len(w.requests) != len(script) {
			t.Errorf("it stopped with %d after %d requests of %d", want, len(w.requests), len(script))
		}
	}
}

func TestAnErrorIsNeverDone(t *testing.T) {
	broken := errors.New("broken")
	for name, spoil := range map[string]func(*world){
		"the model":  func(w *world) { w.script[1] = fail(broken) },
		"its key":    func(w *world) { w.cfg.Model = func(context.Context) (Model, error) { return nil, broken } },
		"the gate":   func(w *world) { w.cfg.Pass = func(context.Context, []*history.Call) error { return broken } },
		"steering":   func(w *world) { w.cfg.Steer = func() (bool, error) { return false, broken } },
		"the budget": func(w *world) { w.cfg.CheckBudget = func(context.Context) error { return broken } },
	} {
		w := newWorld(t, call("look"), say("done"))
		spoil(w)
		if stop, err := New(w.cfg).Run(t.Context()); stop != 0 || !errors.Is(err, broken) {
			t.Errorf("a failure of %s gave %d, %v", name, stop, err)
		}
	}
}

func TestANewLoopGoesOnWhereTheLastOneParked(t *testing.T) {
	w := newWorld(t, call("risky"), say("done"))
	question := errors.New("a question")
	w.cfg.Pass = func(context.Context, []*history.Call) error { return question }
	if _, err := New(w.cfg).Run(t.Context()); !errors.Is(err, question) {
		t.Fatal(err)
	}
	w.cfg.Pass = w.pass
	w.run(Done)
	w.cfg.Model = nil // a finished conversation needs none
	w.run(Done)
	if got := strings.Count(w.kinds(), "tool_result"); got != 1 {
		t.Errorf("the call has %d results", got)
	}
}

func TestSteeringIsHeardAfterAnAnswerAndBreaksACircle(t *testing.T) {
	w := newWorld(t, call("a"), call("a"), call("a"), call("a"), say("done"), say("and that too"))
	w.cfg.Steer = func() (bool, error) {
		if n := len(w.requests); n == 2 || n == 5 {
			w.prompt(fmt.Sprint("steer ", n))
			return true, nil
		}
		return false, nil
	}
	w.run(Done)
	if got := w.lastRequest(); !strings.Contains(got, "steer 2") || !strings.HasSuffix(got, "steer 5\n") {
		t.Errorf("the model got %q", got)
	}
}

func TestARetryIsVoidedAndPaidForBeforeTheNextTry(t *testing.T) {
	w := newWorld(t, func(ctx context.Context, _ model.Request, emit func(model.Event)) (*model.Response, error) {
		emit(model.Event{Kind: model.TextEvent, Text: "half an answer\n"})
		emit(model.Event{Kind: model.RetryEvent, Text: "cut off", Spent: model.Usage{Output: 500}})
		return nil, ctx.Err()
	})
	spent := errors.New("over budget")
	w.cfg.CheckBudget = func(context.Context) error {
		if len(w.journal) > 1 && w.journal[len(w.journal)-1].Event.GetUsage().GetCall().GetOutputTokens() == 500 {
			return spent
		}
		return nil
	}
	if _, err := New(w.cfg).Run(t.Context()); !errors.Is(err, spent) || w.kinds() != "prompt text discard log usage" {
		t.Errorf("got %v, and the journal %q", err, w.kinds())
	}
}

func TestOnlyAnAbortKeepsHalfAnAnswer(t *testing.T) {
	for cause, want := range map[error]string{ErrAborted: "prompt text message_end", errors.New("stopping"): "prompt text discard"} {
		ctx, cancel := context.WithCancelCause(t.Context())
		w := newWorld(t, func(ctx context.Context, _ model.Request, emit func(model.Event)) (*model.Response, error) {
			emit(model.Event{Kind: model.TextEvent, Text: "half an answer\n"})
			cancel(cause)
			return nil, ctx.Err()
		})
		if _, err := New(w.cfg).Run(ctx); !errors.Is(err, cause) || w.kinds() != want {
			t.Errorf("%v gave %v, and the journal %q", cause, err, w.kinds())
		}
	}
}

func TestARejectedResultIsLeftOutOnlyIfThatHelps(t *testing.T) {
	rejected := fail(&model.Error{Kind: model.Rejected, Message: "bad content"})
	w := newWorld(t, call("look"), rejected, say("done"))
	w.run(Done)
	if !strings.Contains(w.kinds(), "exclusion") || strings.Contains(w.lastRequest(), "result of look") {
		t.Errorf("the journal is %q, and the model got %q", w.kinds(), w.lastRequest())
	}
	w = newWorld(t, call("look"), rejected, rejected, rejected, rejected)
	if _, err := New(w.cfg).Run(t.Context()); err == nil || strings.Contains(w.kinds(), "exclusion") {
		t.Errorf("got %v, and the journal %q", err, w.kinds())
	}
}

func TestAnOverflowCompactsAndKeepsTheTask(t *testing.T) {
	w := newWorld(t, say(strings.Repeat("long ", 9000)), fail(&model.Error{Kind: model.Overflow}), say("a summary"), say("a summary"), say("done"))
	w.run(Done)
	w.prompt("the next task")
	w.run(Done)
	got := w.lastRequest()
	if !strings.Contains(got, "a summary") || !strings.Contains(got, "the next task") || strings.Contains(got, "long long") {
		t.Errorf("the model got %.300q", got)
	}
}

func TestSecretsAreMaskedBeforeTheyAreRecorded(t *testing.T) {
	const secret = "hunter2-9f8e7d6c5b4a"
	w := newWorld(t, say("it is "+secret))
	w.cfg.Redactor.Add("TOKEN", secret)
	w.run(Done)
	if got := fmt.Sprint(w.journal, w.queued); strings.Contains(got, secret) || !strings.Contains(got, "it is") {
		t.Errorf("the journal is %s", got)
	}
}

func TestAReplyThatStreamsNothingReportsNoWaitForIt(t *testing.T) {
	silent := func(ctx context.Context, r model.Request, _ func(model.Event)) (*model.Response, error) {
		return call("look")(ctx, r, func(model.Event) {})
	}
	w := newWorld(t, silent, say("found it"))
	w.run(Done)
	var reported []bool
	for _, e := range append(w.journal, w.queued...) {
		if report := e.Event.GetUsage(); report != nil {
			reported = append(reported, report.FirstOutput != nil)
		}
	}
	if fmt.Sprint(reported) != "[false true]" {
		t.Errorf("the replies that report a first output are %v", reported)
	}
}
