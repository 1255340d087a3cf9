package run

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/gate"
	"github.com/palyra/palyra/pkg/history"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/store"
)

// worker drives one run until it ends, parks or the daemon stops.
type worker struct {
	m       *Manager
	id      ids.ID
	cancel  context.CancelCauseFunc
	exited  chan struct{}
	steered atomic.Bool // there may be a prompt to take in

	// row is the run as the worker found it. Use it only for what never changes.
	row    *record
	record *recorder
	view   *history.View
}

func (w *worker) work(ctx context.Context) {
	if !w.persist(func() (err error) { w.row, err = load(w.m.DB, w.id); return err }) || w.row.State != running {
		return
	}
	w.record = &recorder{m: w.m, session: w.row.session(), run: w.id}
	defer w.record.close()
	outcome := store.Explain(w.drive(ctx))
	if w.outlast(outcome) && ctx.Err() == nil {
		w.m.launch(w.id)
		return
	}
	if cause := context.Cause(ctx); cause != nil && !errors.Is(outcome, finished) {
		outcome = cause
	}
	if !w.persist(func() error { return w.settle(outcome) }) {
		w.m.Log.Error("a run's state could not be recorded", "run", w.id)
	}
}

// finished is the outcome of a run that did its work.
var finished = status{state: done}

func (w *worker) drive(ctx context.Context) (outcome error) {
	defer func() {
		if p := recover(); p != nil {
			w.m.Log.Error("a run panicked", "run", w.id, "panic", p, "stack", string(debug.Stack()))
			outcome = fmt.Errorf("internal error: %v; `palyra daemon logs` has more", p)
		}
	}()
	view, err := w.m.History.Load(context.WithoutCancel(ctx), w.row.session())
	if err != nil {
		return err
	}
	switch w.view = view; {
	case w.row.stored.AbortRequested:
		return errAborted
	case w.row.stored.Crashes >= MaxCrashes:
		return status{failed, v1.StopReason_STOP_REASON_CRASHES,
			fmt.Sprintf("the daemon crashed %d times during this run (run.MaxCrashes), so it was given up; `palyra daemon logs` may say why", MaxCrashes)}
	}
	if err := w.m.Masking(ctx); err != nil {
		return status{parked, v1.StopReason_STOP_REASON_CREDENTIAL, fmt.Sprintf("%v; then run `palyra sessions resume %s`", err, w.row.session())}
	}
	l, err := newLoop(ctx, w)
	if err != nil {
		return err
	}
	return l.run(ctx)
}

// refresh commits what is queued, and brings the view up to date with it.
func (w *worker) refresh() error {
	err := w.record.Commit(store.Lazy)
	for _, e := range w.record.take() {
		if n := len(w.view.Events); n == 0 || w.view.Events[n-1] != e { // generate adds its message itself
			w.view.Events = append(w.view.Events, e)
		}
	}
	return err
}

// change commits what is queued, and changes the run's row with it.
func (w *worker) change(d store.Durability, fn func(*store.Tx, *record) error) error {
	return w.record.commit(d, func(tx *store.Tx) error {
		r, err := load(tx, w.id)
		if err != nil {
			return err
		}
		return fn(tx, r)
	})
}

// settle records why the loop stopped. It may be called again after a failure.
func (w *worker) settle(outcome error) error {
	to, isStatus := errors.AsType[status](outcome)
	question, asks := errors.AsType[*gate.Question](outcome)
	var err error
	switch {
	case errors.Is(outcome, errStopping):
		return w.change(store.Synced, func(tx *store.Tx, r *record) error {
			r.stored.Suspended = true
			return r.save(tx)
		})
	case asks:
		err = w.park(func(tx *store.Tx, r *record) error { return w.m.ask(tx, r, question) })
	case errors.Is(outcome, gate.ErrSuspended):
		err = w.park(w.m.parkWithChild)
	case to.state == parked:
		err = w.park(func(tx *store.Tx, r *record) error { return w.m.set(tx, r, to) })
	case isStatus:
		return w.finish(to)
	default:
		return w.finish(status{state: failed, message: outcome.Error()})
	}
	if errors.Is(err, errAborted) {
		return w.finish(status{state: aborted, message: errAborted.Error()})
	}
	return err
}

func (w *worker) park(how func(*store.Tx, *record) error) error {
	return w.change(store.Synced, func(tx *store.Tx, r *record) error {
		if r.stored.AbortRequested {
			return errAborted
		}
		return how(tx, r)
	})
}

// finish ends the run, first answering any call that is left.
func (w *worker) finish(to status) error {
	if to != finished && w.view != nil {
		if err := w.refresh(); err != nil {
			return err
		}
		w.m.Gate.Close(w.record, w.view.Pending(), "the run was stopped")
	}
	err := w.change(store.Synced, func(tx *store.Tx, r *record) error { return w.m.end(tx, r, to) })
	if err == nil && to.state == failed && to.message != errAborted.Error() {
		w.m.Log.Warn("a run failed", "run", w.id, "error", w.m.clean(to.message))
	}
	return err
}
