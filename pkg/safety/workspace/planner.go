package workspace

import (
	"context"
	"slices"
	"time"

	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/workspace/blob"
	"github.com/palyra/palyra/pkg/safety/workspace/dirfd"
)

// The reasons to leave a path alone that force overrides.
const (
	doubtEdited    = "someone else edited it after this session changed it"
	doubtBetween   = "someone else edited it between this session's changes"
	doubtUncertain = "it changed while others may have been at work here too"
)

// A planner compares a history with the disk, and finds the steps that lead back.
type planner struct {
	s   *Store
	ctx context.Context
	*history
	since Checkpoint
	// forces says whether someone else's version of a file may be replaced.
	forces func(now state) bool
	// held are the paths that the session's jobs have open, and jobs are those jobs by their calls.
	held map[string][]*Tracking
	jobs map[ids.ID]*Tracking

	steps []*step
}

func (s *Store) newPlanner(ctx context.Context, h *history, since Checkpoint) *planner {
	p := &planner{s: s, ctx: ctx, history: h, since: since, held: map[string][]*Tracking{}, jobs: map[ids.ID]*Tracking{}}
	for _, t := range s.trackings(since.Session) {
		p.jobs[t.call.ID] = t
	}
	if l := s.loadedLedger(since.Session); l != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, n := range l.openTraces() {
			p.held[n.path()] = slices.Clone(n.change.holders)
		}
	}
	return p
}

func (p *planner) run() error {
	for _, it := range p.touched {
		if err := context.Cause(p.ctx); err != nil {
			return err
		}
		if it.step = p.consider(it); it.step != nil {
			p.steps = append(p.steps, it.step)
		}
	}
	p.spareRepositories()
	p.checkRepositories()
	p.resolve()
	if p.spareOnlyCopies() {
		p.resolve()
	}
	return context.Cause(p.ctx)
}

// jobsAt returns the running jobs that have an item open, or changed it last.
func (p *planner) jobsAt(it *item) []*Tracking {
	if len(p.jobs) == 0 {
		return nil
	}
	jobs := p.held[it.path()]
	if t := p.jobs[it.call]; t != nil {
		jobs = append(slices.Clone(jobs), t)
	}
	return jobs
}

// jobsInTheWay returns the jobs that would go on changing what the rollback restores.
func (p *planner) jobsInTheWay() (jobs []*Tracking) {
	for _, st := range p.steps {
		for _, t := range p.jobsAt(st.item) {
			if st.action.acts() && !slices.Contains(jobs, t) {
				jobs = append(jobs, t)
			}
		}
	}
	return jobs
}

// consider returns the step for an item, or nil if it needs none.
func (p *planner) consider(it *item) *step {
	if it.isBlank() {
		return nil
	}
	st := &step{item: it, at: it.path(), to: it.old}
	st.from = p.present(st)
	force := p.forces(st.from)
	partial := it.theirs != nil && !force
	if partial {
		st.to = *it.theirs
	}
	busy := len(p.jobsAt(it)) > 0 && !it.scanned
	ours := busy || st.from.sameStaging(it.new) || st.from.same(it.new) && (!it.moved() || it.new.kind != folder || st.from.id == it.new.id)
	travels := it.moved() && st.to.kind != absent
	switch {
	case st.to.kind == special && st.from.kind == absent && st.to.keeping == missSpecial:
		return nil // a socket means nothing without its program
	case !travels && st.isBack() && partial:
		return st.leave(Conflict, doubtBetween)
	case !travels && st.isBack():
		return nil
	case !travels && !ours && it.old.same(it.new):
		return nil // the change is all someone else's
	}
	st.lifted = travels && st.from.kind != absent && (st.from.kind == folder) == (st.to.kind == folder)
	st.action = st.verb()
	st.foreign = it.scanned || !ours || it.uncertain
	switch {
	case !ours:
		st.reason = doubtEdited
	case it.uncertain:
		st.reason = doubtUncertain
	case it.theirs != nil && force:
		st.reason = doubtBetween
	}
	switch {
	case st.to.keeping.why() != "" && (!st.lifted || st.to.hasContent()):
		return st.leave(NotCaptured, st.to.keeping.why())
	case st.to.kind == absent && (it.new.keeping == missReserved || it.new.kind == folder && it.new.keeping != kept):
		return st.leave(NotCaptured, it.new.keeping.why())
	case st.from.keeping == missUnreadable:
		return st.leave(Conflict, missUnreadable.why())
	case st.to.keeping == untouched && st.from.kind != st.to.kind, st.reason != "" && !force:
		return st.leave(Conflict, st.reason)
	case partial:
		st.reason = "it goes back only as far as someone else's edit"
	}
	return st
}

func (st *step) verb() Action {
	switch {
	case st.lifted:
		return Rename
	case st.to.kind == absent:
		return Delete
	case st.from.kind == absent:
		return Recreate
	}
	return Restore
}

func (st *step) leave(action Action, reason string) *step {
	st.action = action
	st.reason = reason
	st.lifted = false
	return st
}

// isBack reports whether what is there now is what the step would put there.
func (st *step) isBack() bool {
	if st.from.kind != st.to.kind || st.from.mode != st.to.mode || !st.from.sameAttributes(st.to) {
		return false
	}
	unlinked := st.to.linked && st.from.id != st.to.id && !st.rolledBack
	return !unlinked && (st.to.keeping == untouched || st.from.sameContent(st.to))
}

// present returns what is at an item's path, with its digest if a comparison needs that.
func (p *planner) present(st *step) state {
	if st.gone() {
		return state{}
	}
	now := look(st.at).withStaging(st.at)
	if now.keeping == missUnreadable && st.inLockedFolder() {
		return st.new // the rollback opens the folder, and checks this then
	}
	if st.old.hasAttrs {
		now = now.withAttrs(st.at)
	}
	if st.new.hashed() && st.new.sameStamp(now.stamp) {
		now.sum = st.new.sum
		return now
	}
	candidates := []state{st.old, st.new}
	if st.theirs != nil {
		candidates = append(candidates, *st.theirs)
	}
	mayMatch := func(other state) bool {
		return other.kind == now.kind && other.hashed() && (other.id == 0 || other.size == now.size)
	}
	if now.hasContent() && slices.ContainsFunc(candidates, mayMatch) {
		return p.s.hashIfUnchanged(p.ctx, st.at, now)
	}
	return now
}

// inLockedFolder reports whether the session has shut its user out of a folder above an item.
func (it *item) inLockedFolder() bool {
	for it = it.parent; it != nil; it = it.parent {
		if it.touched && it.new.kind == folder && it.new.mode&0o500 != 0o500 {
			return true
		}
	}
	return false
}

// spareOnlyCopies keeps the rollback from deleting a file that looks new, and may have been
// moved. It reports whether it found any.
func (p *planner) spareOnlyCopies() (found bool) {
	lostSizes := map[int64]bool{}
	returning, stranded := map[blob.Sum]bool{}, map[blob.Sum]bool{}
	for _, st := range p.steps {
		switch {
		case st.to.kind != regular:
		case st.fills():
			returning[st.to.sum] = true
		case st.action == NotCaptured && st.generated == nil && st.to.size > 0:
			lostSizes[st.to.size] = true
		case st.action == Conflict && st.to.hashed() && st.to.size > 0:
			stranded[st.to.sum] = true
		}
	}
	covered := map[uint64]bool{}
	for _, it := range p.touched {
		covered[it.old.id] = true
	}
	// Files are dated by a coarser clock.
	began := p.since.Created.Add(-10 * time.Millisecond).UnixNano()
	for _, st := range p.steps {
		if st.action != Delete || st.from.kind != regular || st.from.hashed() && returning[st.from.sum] {
			continue
		}
		if lostSizes[st.from.size] {
			st.leave(NotCaptured, "it may be the only copy of a file that could not be kept")
		}
		if stranded[st.from.digest()] && !p.forces(st.from) {
			st.leave(Conflict, "it is the only copy of a file that cannot go back to its place")
		}
		if st.scanned && !st.from.linked && !covered[st.from.id] && bornBefore(st.at, began) {
			st.leave(NotCaptured, "it was moved here from a place that undo does not cover, so it may be the only copy")
		}
		found = found || st.action != Delete
	}
	return found
}

func bornBefore(path string, moment int64) bool {
	info, err := dirfd.Stat(path)
	return err == nil && info.Born != 0 && info.Born < moment
}
