package journal

import (
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
)

// ErrDeleted ends a watch on a session that was deleted.
var ErrDeleted = fault.NotFound("the session was deleted")

// A watcher gets events from memory while it keeps up. Once a page's worth has
// piled up they are dropped, and it reads them from the database instead, so a
// slow one neither holds a run back nor grows.
type watcher struct {
	wake   chan struct{}
	events []*v1.JournalEvent
	size   int
	behind bool
	err    error // ends the watch
}

func (j *Journal) each(session ids.ID, change func(*watcher)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for w := range j.watchers[session] {
		change(w)
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
}

func (j *Journal) publish(session ids.ID, events []*v1.JournalEvent, size int) {
	j.each(session, func(w *watcher) {
		if w.size += size; w.behind || w.size > pageBytes || len(w.events) > pageEvents {
			w.events, w.behind = nil, true
			return
		}
		w.events = append(w.events, events...)
	})
}

// Watch calls visit with each event in r, once and in order, first those that
// are stored and then those to come, until visit returns false or ctx ends.
// Each time that it has caught up it calls idle, if that is set, and stops if
// idle returns false.
func (j *Journal) Watch(ctx context.Context, r Range, visit func(*v1.RunStreamEvent) bool, idle func() bool) error {
	w := &watcher{wake: make(chan struct{}, 1), behind: true}
	defer j.attach(r.Session, w)()
	if j.onWatch != nil {
		j.onWatch(r.Session)
	}

	going := true
	deliver := func(e *v1.JournalEvent) bool {
		if e.Event.Cursor > r.After && (r.Run == "" || r.Run == ids.Of(e.Event.RunId)) && ClassOf(e.Event) >= r.Class {
			r.After, going = e.Event.Cursor, visit(e.Event)
		}
		return going
	}
	for {
		j.mu.Lock()
		events, behind, interrupted := w.events, w.behind, w.err
		w.events, w.size, w.behind = nil, 0, false
		j.mu.Unlock()

		if behind {
			if err := j.Read(ctx, r, deliver); err != nil {
				return err
			}
		}
		for i := 0; going && i < len(events); i++ {
			deliver(events[i])
		}
		if !going || idle != nil && !idle() {
			return nil
		}
		if interrupted != nil {
			return interrupted
		}
		select {
		case <-w.wake:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (j *Journal) attach(session ids.ID, w *watcher) (detach func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.watchers[session] == nil {
		j.watchers[session] = map[*watcher]struct{}{}
	}
	j.watchers[session][w] = struct{}{}
	return func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		if delete(j.watchers[session], w); len(j.watchers[session]) == 0 {
			delete(j.watchers, session)
		}
	}
}

// OnWatch has fn told of each watch that begins. Call it before the first.
func (j *Journal) OnWatch(fn func(session ids.ID)) { j.onWatch = fn }

// Watched reports whether a session has a watch open.
func (j *Journal) Watched(session ids.ID) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.watchers[session]) > 0
}

// Watchers returns how many watches are open.
func (j *Journal) Watchers() (n int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, all := range j.watchers {
		n += len(all)
	}
	return n
}

// Interrupt ends a session's present watches with err, once they have caught up.
func (j *Journal) Interrupt(session ids.ID, err error) {
	j.each(session, func(w *watcher) { w.err = err })
}
