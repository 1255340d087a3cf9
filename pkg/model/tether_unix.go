//go:build unix

package model

import (
	"os/exec"
	"sync"
	"syscall"
)

// startTethered starts cmd so that it cannot outlive this process, even one
// that is killed outright. cmd joins the process group of a shell that waits on
// a pipe from us, and that kills the group when the pipe closes.
func startTethered(cmd *exec.Cmd) (kill func(), _ error) {
	guard := exec.Command("/bin/sh", "-c", "read line; kill -s KILL 0")
	guard.Env, guard.Dir, guard.SysProcAttr = []string{}, "/", &syscall.SysProcAttr{Setpgid: true}
	pipe, err := guard.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := guard.Start(); err != nil {
		return nil, err
	}
	kill = sync.OnceFunc(func() {
		// Until it is waited for, the guard keeps the group's id from being reused.
		_ = syscall.Kill(-guard.Process.Pid, syscall.SIGKILL)
		pipe.Close()
		_ = guard.Wait() // it always dies of the signal
	})
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: guard.Process.Pid}
	if err := cmd.Start(); err != nil {
		kill()
		return nil, err
	}
	return kill, nil
}
