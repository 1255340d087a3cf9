package run

import (
	"errors"
	"fmt"
	"time"

	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/store"
)

// retryInterval is the wait between tries at a write while the database fails.
const retryInterval = 250 * time.Millisecond

// outlast waits out a database that refused one of the run's writes, as on a
// full disk, and reports whether the run may go on. All that the run had queued
// is then on disk. After a long wait it fails instead, as nobody expects it to act.
func (w *worker) outlast(outcome error) bool {
	if !errors.Is(outcome, store.ErrUnavailable) || !w.record.refused.Load() {
		return false
	}
	began := time.Now()
	return w.persist(func() error { return w.record.Commit(store.Synced) }) && time.Since(began) < StaleAfter
}

// persist tries a step until the database lets it through. Meanwhile watchers
// are told why nothing happens.
func (w *worker) persist(step func() error) bool {
	for first := true; ; first = false {
		err := store.Explain(step())
		if err == nil {
			return true
		}
		if w.manager.crew.isStopping() || errors.Is(err, fault.ErrNotFound) {
			return false
		}
		if first {
			w.cfg.Log.Error("a run waits for the database", "run", w.id, "error", err)
		}
		if w.row != nil {
			if !errors.Is(err, store.ErrDamaged) {
				err = fmt.Errorf("%w. The run then goes on by itself: `palyra sessions watch %s`", err, w.row.session())
			}
			w.cfg.Journal.Interrupt(w.row.session(), err)
		}
		time.Sleep(retryInterval)
	}
}
