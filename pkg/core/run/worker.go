package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/gate"
	"github.com/palyra/palyra/pkg/store"
)

// worker drives one run until it ends, parks or the daemon stops.
type worker struct {
	manager *Manager
	cfg     *Config
	states  *states
	id      ids.ID
	cancel  context.CancelCauseFunc
	exited  chan struct{}
	steered atomic.Bool // there may be a prompt to take in
	moded   atomic.Bool // its mode may have been changed
	awaits  atomic.Bool // it may have sub-tasks in the background
	nudged  bell
	// idle says that it has answered, and only waits for those.
	idle bool
	// lastRound is recorded only with the run's end, so that a crash before that cannot count it twice.
	lastRound *v1.Goal

	// row is the run as the worker found it. Use it only for what never changes, or
	// what only this worker changes.
	row    *record
	record *recorder
	scope  *gate.Scope
	outfit outfit
	// masked is the redactor's version when the conversation was read.
	masked uint64
}

func newWorker(m *Manager, id ids.ID, cancel context.CancelCauseFunc) *worker {
	w := &worker{manager: m, cfg: &m.cfg, states: m.states, id: id, cancel: cancel, exited: make(chan struct{})}
	w.steered.Store(true)
	return w
}

func (w *worker) work(ctx context.Context) {
	loaded := w.persist(func() (err error) {
		w.row, err = load(w.cfg.DB, w.id)
		return err
	})
	if !loaded || w.row.State != running {
		return
	}
	w.awaits.Store(len(w.row.stored.AwaitedIds) > 0)
	w.record = newRecorder(w.cfg, w.row, w.manager.Active)
	defer w.record.close()
	end, err := w.driveSafely(ctx)
	err = store.Explain(err)
	if w.outlast(err) && ctx.Err() == nil {
		w.manager.crew.launch(w.id)
		return
	}
	if ctx.Err() != nil && end.state != done {
		err = context.Cause(ctx)
	}
	if !w.persist(func() error { return w.settle(end, err) }) {
		w.cfg.Log.Error("a run's state could not be recorded", "run", w.id)
	}
}

// driveSafely turns a panic into the run's failure, which spares the other runs.
func (w *worker) driveSafely(ctx context.Context) (_ status, err error) {
	defer func() {
		if p := recover(); p != nil {
			w.cfg.Log.Error("a run panicked", "run", w.id, "panic", p, "stack", string(debug.Stack()))
			err = fmt.Errorf("internal error: %v; `palyra daemon logs` has more", p)
		}
	}()
	return w.drive(ctx)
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

// settle records where the run stands: at end, unless cause says otherwise. It may
// be called again after a failure.
func (w *worker) settle(end status, cause error) error {
	if to, ok := errors.AsType[status](cause); ok {
		end = to
	} else if cause != nil {
		end = status{state: failed, message: cause.Error()}
	}
	question, asks := errors.AsType[*gate.Question](cause)
	var err error
	switch {
	case errors.Is(cause, errStopping):
		return w.change(store.Synced, func(tx *store.Tx, r *record) error {
			r.stored.Suspended = true
			return r.save(tx)
		})
	case errors.Is(cause, errAborted):
		return w.finishAborted()
	case asks:
		err = w.unlessAborted(func(tx *store.Tx, r *record) error { return w.states.ask(tx, r, question) })
	case errors.Is(cause, gate.ErrSuspended):
		err = w.unlessAborted(func(tx *store.Tx, r *record) error { return w.states.parkWithChild(tx, r, w.idle) })
	case end.state == parked:
		err = w.unlessAborted(func(tx *store.Tx, r *record) error { return w.states.set(tx, r, end) })
	default:
		err = w.finish(end)
	}
	if errors.Is(err, errAborted) {
		return w.finishAborted()
	}
	return err
}

// unlessAborted makes a change, or returns errAborted if an abort has come first.
func (w *worker) unlessAborted(fn func(*store.Tx, *record) error) error {
	return w.change(store.Synced, func(tx *store.Tx, r *record) error {
		if r.stored.AbortRequested {
			return errAborted
		}
		return fn(tx, r)
	})
}

func (w *worker) finish(end status) error {
	if end.state != done {
		if err := w.closeCalls(); err != nil {
			return err
		}
	}
	err := w.unlessAborted(func(tx *store.Tx, r *record) error {
		r.Goal = cmp.Or(w.lastRound, r.Goal)
		return w.states.end(tx, r, end)
	})
	if err == nil && end.state == failed {
		w.cfg.Log.Warn("a run failed", "run", w.id, "error", w.cfg.clean(end.message))
	}
	return err
}

// finishAborted ends the jobs first, so that nothing of an aborted run is still running.
func (w *worker) finishAborted() error {
	if err := w.manager.EndJobs(context.Background(), w.id); err != nil {
		return err
	}
	if err := w.closeCalls(); err != nil {
		return err
	}
	return w.change(store.Synced, func(tx *store.Tx, r *record) error {
		return w.states.end(tx, r, status{state: aborted, message: errAborted.Error()})
	})
}

// closeCalls answers the calls that are left, so that the history stays valid.
func (w *worker) closeCalls() error {
	if w.record.view == nil {
		return nil
	}
	if err := w.record.Refresh(); err != nil {
		return err
	}
	w.cfg.Gate.Close(w.record, append(w.record.view.Pending(), w.openOwnCall()...), "the run was stopped")
	return nil
}
