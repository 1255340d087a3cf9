// Package child starts processes that end with this one.
package child

import (
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
)

// maxTempDirBytes leaves room for the path of a socket, without which Chromium does not start.
const maxTempDirBytes = 56

// Process is a child in a process group of its own.
type Process struct {
	// Done is closed once it has ended, and the rest of its group has been killed.
	Done chan struct{}

	process *os.Process
}

// Start starts cmd. On Linux the kernel kills it when this process ends;
// elsewhere it must notice that a pipe has closed.
func Start(cmd *exec.Cmd) (*Process, error) {
	p, started := &Process{Done: make(chan struct{})}, make(chan error)
	tether(cmd)
	go func() {
		// The kernel watches the thread that started it, so that thread has to last.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		p.process = cmd.Process
		if started <- err; err == nil {
			_ = cmd.Wait()
			killGroup(p.process.Pid)
			close(p.Done)
		}
	}()
	return p, <-started
}

// Kill ends the process, and waits for it.
func (p *Process) Kill() {
	_ = p.process.Kill()
	<-p.Done
}

// Environ returns what a browser needs of the environment, which includes no keys.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		if dir, is := strings.CutPrefix(entry, "TMPDIR="); is {
			return len(dir) > maxTempDirBytes
		}
		wanted := []string{"PATH=", "HOME=", "USER=", "TZ=", "LANG", "LC_", "XDG_", "FONTCONFIG_", "LD_LIBRARY_PATH=", "CHROME_DEVEL_SANDBOX="}
		return !slices.ContainsFunc(wanted, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
}
