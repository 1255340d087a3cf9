package workspace

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/workspace/dirfd"
)

// maxSegmentRecords bounds what has to be read back and ingested at once.
const maxSegmentRecords = 20_000

// A ledger logs the changes of one session, in the order in which they are made.
type ledger struct {
	s       *Store
	session ids.ID
	// latest is the number of the session's latest checkpoint.
	latest atomic.Int64
	// logged means that it has ever had a segment.
	logged atomic.Bool
	// turning is held while the scans of its jobs catch up with a checkpoint. It comes before mu.
	turning sync.Mutex
	// ingesting is held while its segments move into the database, which keeps them in order.
	ingesting *semaphore.Weighted
	// users and used are guarded by Store.mu.
	users int
	used  time.Time

	mu sync.Mutex // guards the rest; it comes before Store.mu
	// checkpoint is the one that the turn began at. catchUp brings it up to latest.
	checkpoint int64
	top        *trace
	// files are the ids of those with several names that need no more keeping in this turn.
	files     map[uint64]bool
	generated generatedFolders
	// fresh and held are the traces with an open record. Those in held were last seen
	// open for writing, so they are looked at less often.
	fresh, held map[*trace]bool
	heldLook    time.Time
	segment     *segment // nil until there is something to log
	closed      []*segment
}

func newLedger(s *Store, session ids.ID) *ledger {
	l := &ledger{s: s, session: session, ingesting: semaphore.NewWeighted(1)}
	l.forget()
	return l
}

// forget begins a turn. No record may be open.
func (l *ledger) forget() {
	l.top = new(trace)
	l.files = map[uint64]bool{}
	l.generated = generatedFolders{}
	l.fresh = map[*trace]bool{}
	l.held = map[*trace]bool{}
}

// before keeps what c is about to change, and logs that. The caller holds l.mu.
func (l *ledger) before(ctx context.Context, t *Tracking, root string, c effect.Change) (*trace, error) {
	l.catchUp(ctx)
	if l.segment != nil && l.segment.records >= maxSegmentRecords {
		l.rotate()
	}
	n := l.top.find(c.Path, true)
	if !c.SameCall {
		l.settleFor(c.Thread, n)
	}
	if err := l.begin(ctx, t, root, n, c); err != nil {
		return nil, err
	}
	return n, l.write()
}

// begin opens a record for a change at n, or extends the one that it has.
func (l *ledger) begin(ctx context.Context, t *Tracking, root string, n *trace, c effect.Change) error {
	e, err := dirfd.At(c.Path)
	now := stateOf(dirfd.Info{}, err)
	if err == nil {
		defer e.Close()
		now = stateOf(e.Stat())
	}
	l.attribute(n, now)
	if err := l.open(); err != nil {
		return err
	}
	if c.Kind == effect.Write && now.linked {
		if err := l.s.staging.separate(ctx, e, now.id); err != nil {
			return t.cannotKeep(c.Path, now, missNoRoom)
		}
	}
	r := &record{checkpoint: l.checkpoint, call: t.call.ID, author: t.author, root: root, path: c.Path, old: now.withStaging(c.Path)}
	if len(t.call.Writes) == 0 {
		r.generated = l.generated.prefix(root, c.Path, now.kind == folder)
	}
	needed := l.needsKeeping(n, c.Kind, now)
	switch {
	case needed:
		if r.old.keeping, err = l.keep(ctx, t, e, r, c.Kind); err != nil {
			return err
		}
		n.kept = true
		if now.linked && c.Kind == effect.Write {
			l.files[now.id] = true
		}
	case !now.hasContent():
		n.kept = true
		n.made = n.made || now.kind == absent
	case !n.kept || now.linked && c.Kind == effect.Attributes:
		r.old.keeping = untouched
	}
	// What was written through one name of a file must stay on record when that name goes.
	l.extendOrAdd(n, r, needed || now.linked && c.Kind == effect.Remove)
	n.remember(now)
	l.hold(n, t, c, now)
	return nil
}

// attribute forgets what the session knew of a path that someone else has changed.
func (l *ledger) attribute(n *trace, now state) {
	if n.change != nil && n.change.displaced(now) {
		l.close(n, now)
	}
	if n.change == nil && (!n.touched || !n.left.same(now)) {
		n.kept = false
		n.made = false
		n.segment = nil
		n.versions = nil
	}
}

// needsKeeping reports whether a change would destroy content that this turn has not kept.
func (l *ledger) needsKeeping(n *trace, kind effect.ChangeKind, now state) bool {
	switch {
	case !now.hasContent() || kind == effect.Attributes:
		return false
	case now.linked && kind == effect.Remove: // it must be linked again, not only written again
		return !n.made
	case now.linked: // the name may be new and the content old
		return !l.files[now.id] || !n.kept
	}
	return !n.kept
}

// extendOrAdd leaves n with an open record.
func (l *ledger) extendOrAdd(n *trace, r *record, mustAdd bool) {
	// What happens to a folder has to stay in order with what happens in it, and what happens
	// to a file with several names with what happens through the others.
	extend := !mustAdd && n.segment == l.segment && r.old.kind != folder && (n.change != nil || !r.old.linked)
	switch {
	case !extend:
		if n.change != nil {
			l.segment.addClose(n.record, r.old.bare(), flagHeld)
		}
		r.old = r.old.withAttrs(r.path)
		n.segment = l.segment
		n.record = l.segment.addRecord(r)
	case n.change == nil:
		l.segment.addReopen(n.record)
	}
	if n.change == nil {
		n.change = &change{root: r.root, generated: r.generated}
	}
}

// bare returns st as the outcome of a change, whose content is not kept.
func (st state) bare() state {
	if st.hasContent() {
		st.keeping = unneeded
	}
	return st
}

// hold notes that a system call is under way at n.
func (l *ledger) hold(n *trace, t *Tracking, c effect.Change, now state) {
	open := n.change
	if !slices.Contains(open.holders, t) {
		open.holders = append(open.holders, t)
	}
	open.threads = slices.DeleteFunc(open.threads, func(thread int) bool { return thread == c.Thread })
	open.crowded = len(open.threads) > 0 || c.Thread == noThread
	open.threads = append(open.threads, c.Thread)
	open.kind = c.Kind
	open.before = now
	open.began = time.Now()
	open.writing = open.writing || c.Kind == effect.Write
	delete(l.held, n)
	l.fresh[n] = true
}

// keep stages the content that r is about to destroy, and says how that went.
func (l *ledger) keep(ctx context.Context, t *Tracking, e dirfd.Entry, r *record, kind effect.ChangeKind) (keeping, error) {
	now := r.old
	file := l.segment.content(l.segment.records + 1)
	miss := t.admit(ctx, now.size, r.generated > 0)
	// A rollback must leave a file with just the names that it had, unless it deletes again what a command had.
	byLink := kind == effect.Remove && now.kind == regular && (t.author != byRollback || t.redoes || !now.linked)
	if miss == kept && byLink && l.s.staging.link(e, now, file) == nil {
		l.segment.bytes += l.s.room.take(now.size)
		return staged, nil
	}
	if miss == kept && !t.mayCopy(now.size) {
		miss = missNoRoom
	}
	if miss == kept {
		switch err := copyTo(ctx, e, file); {
		case err == nil:
			l.segment.bytes += l.s.room.take(now.size)
			return staged, nil
		case ctx.Err() != nil:
			return 0, err
		case isFull(err):
			miss = missNoRoom
		default:
			miss = missUnreadable
		}
	}
	if r.generated > 0 {
		return missGenerated, nil
	}
	return miss, t.cannotKeep(r.path, now, miss)
}

func isFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// open makes sure of a segment to log in.
func (l *ledger) open() error {
	if l.segment != nil {
		return nil
	}
	g, err := l.s.staging.newSegment(l.session)
	if err != nil {
		return &unloggedError{err}
	}
	l.segment = g
	l.logged.Store(true)
	l.s.tendIn(ingestDelay)
	return nil
}

func (l *ledger) write() error {
	if l.segment == nil {
		return nil
	}
	if err := l.segment.write(); err != nil {
		return &unloggedError{err}
	}
	return nil
}

// unloggedError is a failure to write the log itself.
type unloggedError struct{ error }

func (e *unloggedError) Unwrap() error { return e.error }
