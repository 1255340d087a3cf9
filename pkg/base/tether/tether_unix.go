//go:build unix

package tether

import (
	"errors"
	"io"
	"os/exec"
	"sync"
	"syscall"
)

// watchdog leads the group. Its input ends when this process does, even by
// SIGKILL; it then asks the group to end, and soon insists.
const watchdog = `trap '' TERM; read line; kill -s TERM 0; sleep 1; kill -s KILL 0`

// Group is a program and all that it starts. It is safe for concurrent use.
type Group struct {
	leash io.Closer

	mu sync.Mutex // guards leader
	// leader is nil once it has been waited for, when its id may become another's.
	leader *exec.Cmd
}

// Start starts cmd in a new group. The caller owes a cmd.Wait and a Kill.
func Start(cmd *exec.Cmd) (_ *Group, err error) {
	g := &Group{leader: &exec.Cmd{
		Path: "/bin/sh", Args: []string{"sh", "-c", watchdog}, Dir: "/", Env: []string{"PATH=/usr/bin:/bin"},
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}}
	if g.leash, err = g.leader.StdinPipe(); err == nil {
		err = g.leader.Start()
	}
	if err != nil {
		return nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.leader.Process.Pid}
	if err := cmd.Start(); err != nil {
		g.Kill()
		return nil, err
	}
	return g, nil
}

// Terminate asks the group to end.
func (g *Group) Terminate() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.leader != nil {
		_ = syscall.Kill(-g.leader.Process.Pid, syscall.SIGTERM)
	}
}

// Kill ends the group. It may be called again.
func (g *Group) Kill() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.leader != nil {
		_ = syscall.Kill(-g.leader.Process.Pid, syscall.SIGKILL)
		_ = g.leash.Close()
		_ = g.leader.Wait() // it always dies of the signal
		g.leader = nil
	}
}

// Gone reports whether no process has this id.
func Gone(pid int) bool { return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }
