package workspace

import (
	"maps"
	"os"
	"slices"
	"time"

	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/workspace/dirfd"
)

// A record is closed, with the state of its path, as soon as its system call has
// returned and nothing has the file open for writing. Whatever happens to the path
// from then on is known to be someone else's doing, also in mid-command.

const (
	// noThread stands for the daemon itself. Its records stay open until it closes them.
	noThread = 0
	// callPatience is after how long a system call is taken to have returned.
	callPatience = time.Second
	// heartbeat is how often a log with open records is touched, which dates a crash.
	heartbeat = time.Second
)

// settleFor closes what it can, now that a thread has come with its next change, at n.
func (l *ledger) settleFor(thread int, n *trace) {
	l.settle(n, func(other int) bool { return other != thread })
}

// settle closes the records that are over, but for that of except.
func (l *ledger) settle(except *trace, inCall func(thread int) bool) {
	for n := range l.fresh {
		if n != except {
			l.settleOne(n, inCall)
		}
	}
	if len(l.held) == 0 || time.Since(l.heldLook) < time.Duration(len(l.held))*effect.SettleSoon {
		return
	}
	for n := range l.held {
		if n != except {
			l.settleOne(n, inCall)
		}
	}
	l.heldLook = time.Now()
}

func (l *ledger) settleOne(n *trace, inCall func(thread int) bool) {
	c := n.change
	if slices.Contains(c.threads, noThread) {
		return
	}
	if time.Since(c.began) > callPatience {
		c.threads = nil
	}
	c.threads = slices.DeleteFunc(c.threads, func(thread int) bool { return !inCall(thread) })
	e, err := dirfd.At(n.path())
	if err != nil {
		if len(c.threads) == 0 {
			l.close(n, stateOf(dirfd.Info{}, err))
		}
		return
	}
	defer e.Close()
	now := stateOf(e.Stat())
	if len(c.threads) > 0 && !c.evident(now) {
		return
	}
	if c.writing && now.kind == regular && !c.displaced(now) {
		if some, known := e.Writers(); some || !known {
			c.kind = effect.Write
			c.before = now
			c.threads = nil
			delete(l.fresh, n)
			l.held[n] = true
			return
		}
		now = stateOf(e.Stat()) // the last write may have come between the two looks
	}
	l.close(n, now)
}

// close ends n's record. now is what is at its path.
func (l *ledger) close(n *trace, now state) {
	switch c := n.change; {
	case !c.displaced(now):
	case c.kind == effect.Remove:
		now = state{}
	default: // what the session left is gone, and nothing is the same as it
		now = state{kind: c.before.kind, keeping: unneeded, mode: c.before.mode}
	}
	l.segment.addClose(n.record, now.bare().withStaging(n.path()), 0)
	n.left = now
	n.when = time.Now()
	n.touched = true
	n.change = nil
	delete(l.fresh, n)
	delete(l.held, n)
}

func (l *ledger) openTraces() []*trace {
	return slices.AppendSeq(slices.Collect(maps.Keys(l.fresh)), maps.Keys(l.held))
}

// release closes the records that only t was at.
func (l *ledger) release(t *Tracking) error {
	for _, n := range l.openTraces() {
		n.change.holders = slices.DeleteFunc(n.change.holders, func(holder *Tracking) bool { return holder == t })
		if len(t.call.Writes) > 0 {
			n.change.threads = slices.DeleteFunc(n.change.threads, func(thread int) bool { return thread == noThread })
		}
		if len(n.change.holders) == 0 {
			l.close(n, look(n.path()))
		}
	}
	return l.write()
}

// beat shows that the daemon is alive, in a log that nothing has been written to of late.
func (l *ledger) beat() {
	if g := l.segment; g != nil && time.Since(g.written) > heartbeat {
		g.written = time.Now()
		_ = os.Chtimes(g.log.Name(), g.written, g.written) // without it, a crash leaves more in doubt
	}
}
