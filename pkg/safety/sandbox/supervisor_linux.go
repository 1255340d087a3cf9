package sandbox

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/palyra/palyra/pkg/safety/effect"
)

// A supervisor answers the system calls with which one command would change files. It
// has the keeper save what is about to change, and at the basic level it enforces the guard.
//
// It runs in the daemon. If that dies, those calls fail, so nothing changes unsaved.
// It is not the sandbox's boundary: a program that changes a call's arguments while
// the call waits can mislead it, but not Landlock or the mounts.
type supervisor struct {
	listener listener
	level    Level
	roots    []string
	tmp      string
	blank    []string
	guard    *guard
	// sockets is nil for a command with no network.
	sockets *switchboard
	// keeper may be nil.
	keeper effect.Keeper
	// gitWrite means that a masked file must not open at all, or git would commit the mask.
	gitWrite bool
	tainted  bool
	// mayPlant lets the command create files that run later.
	mayPlant bool
	// kept are the folders whose changes the keeper is told of, and gitDirs the git folders whose data is writable.
	kept, gitDirs []string

	root   int // the command's root folder, or -1
	buffer []byte
	// changed means that the keeper has been told of something since the last round.
	changed  bool
	withheld map[string]bool
	notes    []string
	shm      sharedMemory
	// made says, of a folder and all below it that has no entry, whether a tainted command made it.
	made map[string]bool
}

var calls = sync.OnceValue(supervisedCalls)

// supervise serves a listener, which it takes over. Once the command has ended, the
// caller calls finish, which adds to the Exit what the supervisor has seen.
func supervise(ctx context.Context, fd int, p *plan, c Command) (finish func(*Exit), err error) {
	stop, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		unix.Close(fd)
		return nil, os.NewSyscallError("eventfd", err)
	}
	s := &supervisor{
		listener: listener(fd), level: p.Level, roots: c.Roots, guard: newGuard(p), keeper: c.Keeper, gitWrite: p.GitWrite,
		mayPlant: c.GitWrite, kept: slices.Concat(c.Roots, p.Kept), gitDirs: p.Git,
		tainted: c.Tainted, root: -1, buffer: make([]byte, unix.PathMax), withheld: map[string]bool{}, made: map[string]bool{},
		shm: sharedMemory{}, tmp: p.Tmp, blank: p.Blank,
	}
	ctx, cancel := context.WithCancel(ctx)
	s.sockets = newSwitchboard(ctx, s.listener, p, c)
	var serving sync.WaitGroup
	serving.Go(func() {
		defer unix.Close(fd)
		defer s.sockets.close()
		defer s.shm.close()
		s.serve(ctx, stop)
	})
	return func(exit *Exit) {
		cancel()
		_, _ = unix.Write(stop, binary.NativeEndian.AppendUint64(nil, 1)) // an eventfd that is nearly empty cannot refuse
		serving.Wait()
		unix.Close(stop)
		if s.root >= 0 {
			unix.Close(s.root)
		}
		exit.Withheld = append(exit.Withheld, slices.Sorted(maps.Keys(s.withheld))...)
		exit.Notes = append(exit.Notes, s.notes...)
	}, nil
}

// serve answers calls until the command's processes are gone, or stop is readable. In
// between it has the keeper settle, soon after a change and then ever more rarely.
func (s *supervisor) serve(ctx context.Context, stop int) {
	s.listener.switchDirectly()
	fds := []unix.PollFd{{Fd: int32(s.listener), Events: unix.POLLIN}, {Fd: int32(stop), Events: unix.POLLIN}}
	var n notice
	var pause time.Duration // zero while there is nothing to settle
	var due time.Time
	for {
		var timeout *unix.Timespec
		if pause > 0 {
			timeout = new(unix.NsecToTimespec(max(0, time.Until(due).Nanoseconds())))
		}
		ready, err := unix.Ppoll(fds, timeout, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil, ready > 0 && (fds[0].Revents&unix.POLLIN == 0 || fds[1].Revents != 0):
			return
		case ready > 0 && s.listener.receive(&n) == nil:
			s.answer(ctx, &n)
		}
		switch {
		case s.changed:
			s.changed = false
			pause = effect.SettleSoon
		case pause == 0 || time.Now().Before(due):
			continue
		case s.keeper.Settle(inCall):
			pause = min(2*pause, effect.SettleRarely)
		default:
			pause = 0
		}
		due = time.Now().Add(pause)
	}
}

// answer leaves a call waiting if the command was stopped while it was held. A refusal would let
// the command go on with its next step until the signal reached it.
func (s *supervisor) answer(ctx context.Context, n *notice) {
	wasStopped := ctx.Err() != nil
	if v, err := s.explain(ctx, n); err == nil || wasStopped || ctx.Err() == nil {
		s.listener.send(n, v, err)
	}
}

// explain judges a call, and says why a long path is refused.
func (s *supervisor) explain(ctx context.Context, n *notice) (verdict, error) {
	if v, mine, err := s.sockets.judge(ctx, n); mine {
		return v, err
	}
	v, err := s.judge(ctx, n, calls()[uint32(n.number)])
	if errors.Is(err, unix.ENAMETOOLONG) {
		s.note("A change was refused: a name in its path, or the whole path from /, is too long.")
	}
	return v, err
}
