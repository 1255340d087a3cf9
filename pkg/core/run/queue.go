package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/store"
)

// admit stores a new run, and begins it or queues it.
func (s *states) admit(tx *store.Tx, r *record, p *placement) error {
	if _, err := load(tx, r.id()); err == nil {
		return fault.Exists("the run id %s is taken; choose another", r.id())
	}
	if p.isNew {
		if err := p.insert(tx, r.Agent); err != nil {
			return err
		}
	}
	owner, err := session.Update(tx, r.session(), func(owner *v1.Session) {
		owner.Runs++
		owner.Tainted = owner.Tainted || r.stored.Request.Message.GetUntrusted()
		owner.Title = cmp.Or(owner.Title, r.Title)
		p.kept.apply(owner)
		if owner.Worktree != nil { // its copy may have been made anew, and after a restore in another place
			owner.Workspace, owner.Worktree = p.session.Workspace, p.session.Worktree
		}
	})
	if err != nil {
		return err
	}
	open, err := openRuns(tx, r.session())
	if err != nil {
		return err
	}
	if len(open) > MaxQueuedRuns {
		return fault.Limit("%d prompts wait in this session's queue already (run.MaxQueuedRuns); wait, or drain it", MaxQueuedRuns)
	}
	if full, err := isCrowded(tx, r); full || err != nil {
		const why = "waiting for its turn, as %d sub-tasks are at work (run.MaxParallelSubtasks)"
		return cmp.Or(err, s.set(tx, r, status{state: queued, message: fmt.Sprintf(why, MaxParallelSubtasks)}))
	}
	current := active(open)
	if current == nil && (r.interrupts() || !owner.QueuePaused) {
		return s.begin(tx, r)
	}
	err = s.set(tx, r, status{state: queued, message: whyQueued(r, current, owner)})
	switch {
	case err != nil || current == nil:
		return err
	case r.interrupts():
		return s.abort(tx, current)
	case r.steers(current):
		tx.OnCommit(func() { s.crew.nudge(current.id()) })
	}
	return nil
}

func (r *record) interrupts() bool { return r.Delivery == v1.Delivery_DELIVERY_INTERRUPT }

func whyQueued(r, current *record, s *v1.Session) string {
	steering := current != nil && r.Delivery == v1.Delivery_DELIVERY_STEER
	switch {
	case r.interrupts():
		return "waiting for the active run to stop"
	case current != nil && Resting(current.State):
		return fmt.Sprintf("queued behind run %s, which is parked: %s", current.id(), current.Message)
	case steering && r.asksOtherThan(current) == "":
		return "waiting for the active run's next step"
	case steering:
		return fmt.Sprintf("queued behind run %s, which it cannot steer: it asks for %s", current.id(), r.asksOtherThan(current))
	case s.QueuePaused:
		return fmt.Sprintf("the session's queue is paused; run `palyra sessions queue resume %s`", r.session())
	default:
		return fmt.Sprintf("queued behind run %s", current.id())
	}
}

// advance begins a session's next run, unless one is active or the queue is
// paused. A prompt that interrupted goes first, paused or not.
func (s *states) advance(tx *store.Tx, id ids.ID) error {
	open, err := openRuns(tx, id)
	if err != nil || len(open) == 0 || active(open) != nil {
		return err
	}
	if at := slices.IndexFunc(open, (*record).interrupts); at >= 0 {
		return s.begin(tx, open[at])
	}
	owner, err := session.Get(context.Background(), tx, id)
	if err != nil || owner.QueuePaused {
		return err
	}
	return s.begin(tx, open[0])
}

// active returns the one open run that has left the queue, or nil.
func active(open []*record) *record {
	for _, r := range open {
		if r.State != queued {
			return r
		}
	}
	return nil
}
