package run

import (
	"context"
	"errors"
	"sync"

	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/loop"
)

var (
	errAborted  = loop.ErrAborted
	errStopping = errors.New("the daemon was stopped")
)

// crew is the workers at work, one for each running run.
type crew struct {
	manager *Manager
	working sync.WaitGroup

	mu       sync.Mutex // guards the rest
	workers  map[ids.ID]*worker
	stopping bool
}

func newCrew(m *Manager) *crew { return &crew{manager: m, workers: map[ids.ID]*worker{}} }

func (c *crew) size() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.workers)
}

func (c *crew) isStopping() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stopping
}

// checkRoom refuses a new run if none may begin.
func (c *crew) checkRoom() error {
	if c.isStopping() {
		return fault.Busy("the daemon is stopping; try again in a moment")
	}
	if c.size() >= MaxActiveRuns {
		return fault.Limit("%d runs are working already (run.MaxActiveRuns); wait for one to end, or abort some", MaxActiveRuns)
	}
	return nil
}

// launch gives a run a worker. If its last one is still on its way out, the new
// one waits for it.
func (c *crew) launch(id ids.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopping {
		return // the next daemon takes it up
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	previous := c.workers[id]
	w := newWorker(c.manager, id, cancel)
	c.workers[id] = w
	c.working.Go(func() {
		defer close(w.exited)
		defer cancel(nil)
		if previous != nil {
			<-previous.exited
		}
		w.work(ctx)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.workers[id] == w {
			delete(c.workers, id)
		}
	})
}

// interrupt tells a run's worker, if it has one, that the run is aborted.
func (c *crew) interrupt(id ids.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := c.workers[id]; w != nil {
		w.cancel(errAborted)
	}
}

// nudge tells a run's worker, if it has one, to look again at its queue, its mode and its sub-tasks.
func (c *crew) nudge(id ids.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := c.workers[id]; w != nil {
		w.steered.Store(true)
		w.moded.Store(true)
		w.nudged.ring()
	}
}

func (c *crew) drain(ctx context.Context) {
	c.mu.Lock()
	c.stopping = true
	c.mu.Unlock()
	stop := context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, w := range c.workers {
			w.cancel(errStopping)
		}
	})
	defer stop()
	c.working.Wait()
}
