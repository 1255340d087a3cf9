package workspace

import (
	"context"
	"fmt"
	"os"

	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/workspace/dirfd"
)

// An unfinished change is one that goes on from one record into the next.
type unfinished struct {
	*change
	trace *trace
	path  string
	now   state
}

// suspend closes every open record at the present state of its path.
func (l *ledger) suspend() (all []unfinished) {
	for _, n := range l.openTraces() {
		u := unfinished{change: n.change, trace: n, path: n.path()}
		u.now = look(u.path)
		displaced := u.displaced(u.now)
		l.close(n, u.now)
		if !displaced {
			l.segment.addClose(n.record, u.now, flagHeld)
			all = append(all, u)
		}
	}
	return all
}

// carryOn opens a new record for a change that is under way. old is what is at its path.
func (l *ledger) carryOn(n *trace, old state, c *change) {
	if old.keeping == unneeded && !n.kept {
		old.keeping = untouched
	}
	t := c.holders[0]
	n.segment = l.segment
	n.record = l.segment.addRecord(&record{
		checkpoint: l.checkpoint, call: t.call.ID, author: t.author, root: c.root, path: n.path(), old: old, generated: c.generated,
	})
	n.change = c
	if len(c.threads) > 0 {
		l.fresh[n] = true
		return
	}
	c.before = old
	l.held[n] = true
}

// rotate closes the segment, so that it can be ingested. Open records go on in the next.
func (l *ledger) rotate() {
	old := l.segment
	if old == nil {
		return
	}
	var next *segment
	if len(l.fresh)+len(l.held) > 0 {
		var err error
		if next, err = l.s.staging.newSegment(l.session); err != nil {
			return // the present one serves until there is room
		}
	}
	all := l.suspend()
	l.segment = next
	for _, u := range all {
		l.carryOn(u.trace, u.now, u.change)
	}
	if next != nil {
		next.carried = next.records
	}
	// In this order, a crash between the two loses no change.
	_ = l.write()
	_ = old.write() // what it fails to write is ingested from memory
	_ = old.log.Close()
	l.closed = append(l.closed, old)
}

// catchUp begins a new turn if the session has a new checkpoint. A job may still have
// files open from an earlier turn, and its writes to those are not announced. So they
// are kept now.
func (l *ledger) catchUp(ctx context.Context) {
	latest := l.latest.Load()
	if latest == l.checkpoint {
		return
	}
	l.settle(nil, func(int) bool { return true })
	all := l.suspend()
	l.checkpoint = latest
	l.forget()
	if len(all) == 0 {
		return
	}
	// A database that changes while its files are copied may not open again.
	const tries = 3
	var last, olds []state
	for _, u := range all {
		last = append(last, u.now)
	}
	for range tries {
		olds = l.keepOpenFiles(ctx, all)
		if !markTorn(all, last, olds) {
			break
		}
	}
	for i, u := range all {
		n := l.top.find(u.path, true)
		n.kept = true
		l.carryOn(n, olds[i].withAttrs(u.path), u.change)
	}
	_ = l.write()
}

// keepOpenFiles stages the content of each, for the records that are added next.
func (l *ledger) keepOpenFiles(ctx context.Context, all []unfinished) []state {
	olds := make([]state, len(all))
	for i, u := range all {
		olds[i] = u.now
		if u.now.hasContent() {
			olds[i].keeping = l.keepOpenFile(ctx, u, l.segment.content(l.segment.records+1+i))
		}
	}
	return olds
}

func (l *ledger) keepOpenFile(ctx context.Context, u unfinished, file string) keeping {
	_ = os.Remove(file) // of an earlier try
	t := u.holders[0]
	e, err := dirfd.At(u.path)
	if err != nil {
		return missUnreadable
	}
	defer e.Close()
	if t.admit(ctx, u.now.size, u.generated > 0) == kept && t.mayCopy(u.now.size) && copyTo(context.WithoutCancel(ctx), e, file) == nil {
		l.segment.bytes += l.s.room.take(u.now.size)
		return staged
	}
	if u.generated > 0 {
		return missGenerated
	}
	if u.writing && u.kind == effect.Write {
		for _, holder := range u.holders {
			holder.halt(fmt.Sprintf("The job was stopped: it has %s (%s) open for writing, and there is no room to keep that for undo.", u.path, size(u.now.size)))
		}
	}
	return missNoRoom
}

// markTorn marks the databases that have changed since the last look at them, and
// reports whether there were any.
func markTorn(all []unfinished, last, olds []state) (torn bool) {
	hasLog := map[string]bool{}
	for _, u := range all {
		if base, isLog := databaseOf(u.path); isLog {
			hasLog[base] = true
		}
	}
	for i, u := range all {
		if base, _ := databaseOf(u.path); !hasLog[base] {
			continue
		}
		if now := look(u.path); !now.same(last[i]) {
			last[i] = now
			olds[i].keeping = missBusy
			torn = true
		}
	}
	return torn
}
