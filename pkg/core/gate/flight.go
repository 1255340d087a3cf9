package gate

import (
	"context"
	"errors"
	"sync"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/policy"
	"github.com/palyra/palyra/pkg/tool"
)

// A flight is a call that is running. A command may come upon something that needs a
// person's word only then. It is held where it is, its run parks as for any question,
// and the worker that comes after the answer takes the flight over. So the command need
// not run again, and a parked run still has no worker.
type flight struct {
	// ctx is the call's own, as the call may outlast the worker that began it.
	ctx    context.Context
	cancel context.CancelCauseFunc
	asks   chan *ask
	// done is closed once the fields after it are set.
	done    chan struct{}
	result  tool.Result
	err     error
	warning string
	took    time.Duration

	out *output
	// The rest is set while the run is parked. asking is what it is parked on.
	asking   *ask
	question *Question
	expiry   *time.Timer

	mu      sync.Mutex // guards the rest
	waited  time.Duration
	waiting time.Time // zero unless it waits now
}

// An ask is a question from inside a call.
type ask struct {
	decision policy.Decision
	// waiting is added to the reason, if there is somebody to wait for.
	waiting string
	answer  chan bool
	// answered, if set, is told first, and itself says what the model should hear.
	answered func(*v1.ToolDecision)
}

var errUnanswered = errors.New("nobody answered its question within an hour (gate.MaxHold)")

func newFlight(ctx context.Context) *flight {
	f := &flight{asks: make(chan *ask), done: make(chan struct{})}
	f.ctx, f.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	return f
}

// ask puts to the user whether a change that cannot be undone may go on, and waits for the answer.
func (f *flight) ask(ctx context.Context, why string) (allowed bool) {
	a := &ask{
		decision: policy.Decision{Verdict: policy.Asks, Rule: ruleNoUndo, Risk: policy.High, Reason: why},
		waiting:  "The command waits; allowing covers whatever else of it cannot be kept",
		answer:   make(chan bool, 1),
	}
	select {
	case f.asks <- a:
	case <-ctx.Done():
		return false
	}
	select {
	case allowed = <-a.answer:
	case <-ctx.Done():
	}
	return allowed
}

// heldFor returns how long the call has waited for people, which does not count against its timeout.
func (f *flight) heldFor() time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.waiting.IsZero() {
		return f.waited
	}
	return f.waited + time.Since(f.waiting)
}

func (f *flight) setWaiting(waiting bool) {
	held := f.heldFor()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.waited = held
	f.waiting = time.Time{}
	if waiting {
		f.waiting = time.Now()
	}
}

// await returns nil once a call has ended, or else the question that it is held for.
func (g *Gate) await(ctx context.Context, s *Scope, a *admitted) *Question {
	defer g.carry(s, a)()
	f := a.flight
	select {
	case <-f.done:
		return nil
	case <-ctx.Done():
		f.cancel(context.Cause(ctx))
		<-f.done
		return nil
	case f.asking = <-f.asks:
	}
	decision := f.asking.decision
	if !s.Unattended {
		decision.Reason += ". " + f.asking.waiting
	}
	f.question, _ = errors.AsType[*Question](g.question(s, a.call, a.Action, decision, nil))
	f.setWaiting(true)
	f.expiry = time.AfterFunc(MaxHold, func() { f.cancel(errUnanswered) })
	g.held.Store(ids.Of(a.Id), a)
	return f.question
}

// takeHeld returns the call of this id if it is being held, or else nil.
func (g *Gate) takeHeld(call *v1.CanonicalId) *admitted {
	held, _ := g.held.LoadAndDelete(ids.Of(call))
	a, _ := held.(*admitted)
	return a
}

// resume gives a held call its answer, and sees it through.
func (g *Gate) resume(ctx context.Context, s *Scope, a *admitted, answer *v1.ToolDecision) error {
	f := a.flight
	if ids.Of(answer.GetApprovalId()) != ids.Of(f.question.Approval.Id) { // the run could not park
		g.held.Store(ids.Of(a.Id), a)
		return f.question
	}
	f.expiry.Stop()
	f.setWaiting(false)
	f.out.recordIn(s.Record)
	if f.asking.answered != nil {
		f.asking.answered(answer)
	} else if !answer.Allowed {
		a.notes = append(a.notes, denial(answer))
	}
	f.asking.answer <- answer.Allowed
	return g.land(ctx, s, a)
}

// drop ends a held call whose run is over.
func (a *admitted) drop(why string) {
	f := a.flight
	f.expiry.Stop()
	f.cancel(errors.New(why))
	<-f.done
	f.out.close("")
}
