//go:build linux || darwin

package sandbox

import (
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// sweepPatience bounds the wait for killed processes, which may be stuck in the kernel.
const sweepPatience = 3 * time.Second

// family is the helper's children: the shells that it started, and the orphans
// that it adopted. Children are reaped and signalled only under mu, so a pid is
// never signalled after it could have been reused.
type family struct {
	mu      sync.Mutex
	running map[int]*member // by pid
	marks   uint64
	ending  bool
}

// member is a command's shell.
type member struct {
	pid int
	// mark is inherited by all that the shell starts, and tells whose an orphan is.
	mark   uint64
	exited chan struct{}
	code   int
}

func newFamily() *family {
	f := &family{running: map[int]*member{}}
	deaths := make(chan os.Signal, 1)
	signal.Notify(deaths, syscall.SIGCHLD)
	go func() {
		for range deaths {
			f.mu.Lock()
			f.reapLocked()
			f.mu.Unlock()
		}
	}()
	return f
}

// spawn starts a process from the calling thread.
func (f *family) spawn(argv []string, attr *syscall.ProcAttr) (*member, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ending {
		return nil, ErrClosed
	}
	f.marks++
	m := &member{mark: setMark(f.marks), exited: make(chan struct{})}
	var err error
	if m.pid, err = syscall.ForkExec(argv[0], argv, attr); err != nil {
		return nil, fmt.Errorf("run %s in %s: %w", argv[0], attr.Dir, err)
	}
	f.running[m.pid] = m
	return m, nil
}

// reapLocked collects dead children, and reports whether any others remain.
func (f *family) reapLocked() bool {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return err != syscall.ECHILD
		}
		if m := f.running[pid]; m != nil {
			if m.code = status.ExitStatus(); status.Signaled() {
				m.code = 128 + int(status.Signal())
			}
			delete(f.running, pid)
			close(m.exited)
		}
	}
}

// signal signals a shell's process group, if the shell still runs.
func (f *family) signal(m *member, sig syscall.Signal) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.running[m.pid] == m {
		_ = syscall.Kill(-m.pid, sig)
	}
}

// sweep kills each orphan that belongs to no running command, then the orphans
// that this makes, and reports whether there were any. group is the process
// group of the shell that has just ended.
func (f *family) sweep(group int) bool {
	found := killGroup(group)
	for deadline := time.Now().Add(sweepPatience); f.killStrays() && time.Now().Before(deadline); {
		found = true
		time.Sleep(time.Millisecond)
	}
	return found
}

func (f *family) killStrays() (killed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.reapLocked() {
		return false
	}
	owned := map[uint64]bool{}
	for _, m := range f.running {
		owned[m.mark] = !f.ending
	}
	for _, pid := range children() {
		if f.ending || f.running[pid] == nil && !owned[markOf(pid)] {
			_ = syscall.Kill(-pid, syscall.SIGKILL) // its group, if it leads one
			killed = syscall.Kill(pid, syscall.SIGKILL) == nil || killed
		}
	}
	return killed
}

// endAll kills every descendant, and lets no more start.
func (f *family) endAll() {
	f.mu.Lock()
	f.ending = true
	for pid := range f.running {
		_ = syscall.Kill(-pid, syscall.SIGKILL)
	}
	f.mu.Unlock()
	f.sweep(0)
}
