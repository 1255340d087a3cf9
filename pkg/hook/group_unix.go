//go:build unix

package hook

import (
	"os/exec"
	"syscall"
)

// runGroup runs cmd in a process group of its own, of which nothing outlives it.
func runGroup(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		return err
	}
	defer func() { _ = cmd.Cancel() }() // the group is usually gone
	return cmd.Wait()
}
