//go:build unix

package mcpclient

import (
	"io"
	"os/exec"
	"syscall"
)

// watchdog leads a server's process group. Its input ends when the daemon does,
// even by SIGKILL; it then asks the group to end, and soon insists.
const watchdog = `trap '' TERM; read line; kill -s TERM 0; sleep 1; kill -s KILL 0`

// group is a server and all that it starts.
type group struct {
	leader *exec.Cmd
	leash  io.Closer
}

func startInGroup(cmd *exec.Cmd) (_ *group, err error) {
	g := &group{leader: &exec.Cmd{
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
	if err = cmd.Start(); err != nil {
		g.kill()
	}
	return g, err
}

func (g *group) terminate() { _ = syscall.Kill(-g.leader.Process.Pid, syscall.SIGTERM) }

// kill may be called once. The group's id cannot be another's before its leader is waited for.
func (g *group) kill() {
	_ = syscall.Kill(-g.leader.Process.Pid, syscall.SIGKILL)
	_ = g.leash.Close()
	_ = g.leader.Wait()
}
