//go:build linux || darwin

package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const (
	// helperIdle is how long a helper waits for another command.
	helperIdle = time.Minute
	// helperPatience bounds each wait for a helper to start, answer or end.
	helperPatience = 30 * time.Second
)

// launcher keeps one helper running for as long as it has work.
type launcher struct {
	namespaces bool

	mu     sync.Mutex // guards the rest
	helper *helperProcess
	busy   int
	idle   *time.Timer
	closed bool
}

// helperProcess is the daemon's end of a helper.
type helperProcess struct {
	control *net.UnixConn
	process *os.Process
	exited  chan struct{}
	// unsupervised says why its commands cannot be supervised, if so.
	unsupervised string
}

func startHelper(namespaces bool) (*helperProcess, error) {
	control, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{Args: []string{helperName}, Env: []string{"GOMAXPROCS=2", "GOGC=50"}, Dir: "/", ExtraFiles: []*os.File{theirs}}
	if namespaces {
		cmd.Args = append(cmd.Args, namespacesArg)
	}
	if cmd.Path, cmd.SysProcAttr, err = helperAttributes(namespaces); err == nil {
		err = cmd.Start()
	}
	theirs.Close()
	if err != nil {
		control.Close()
		return nil, err
	}
	h := &helperProcess{control: control, process: cmd.Process, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // its commands report what its end means
		close(h.exited)
	}()
	ready, err := readReply(control, json.NewDecoder(control))
	if err != nil {
		h.stop()
		return nil, err
	}
	h.unsupervised = ready.Unsupervised
	return h, nil
}

// stop makes the helper end its commands and exit, and waits for that.
func (h *helperProcess) stop() {
	h.control.Close()
	select {
	case <-h.exited:
	case <-time.After(helperPatience):
		_ = h.process.Kill()
	}
}

func (h *helperProcess) send(files ...*os.File) error {
	var fds []int
	for _, f := range files {
		fds = append(fds, int(f.Fd())) // Fd also makes it blocking, as commands expect
	}
	_ = h.control.SetWriteDeadline(time.Now().Add(helperPatience))
	_, _, err := h.control.WriteMsgUnix([]byte{0}, syscall.UnixRights(fds...), nil)
	return err
}

// hand passes a command's files to the helper, and replaces one that has died.
// On success the caller owes a release.
func (l *launcher) hand(files ...*os.File) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return ErrClosed
	}
	if l.helper == nil || l.helper.send(files...) != nil {
		l.stopLocked()
		if l.helper, err = startHelper(l.namespaces); err == nil {
			err = l.helper.send(files...)
		}
		if err != nil {
			return fmt.Errorf("start the sandbox's helper: %w", err)
		}
	}
	l.busy++
	return nil
}

// probe starts a helper, and keeps it for the command that is likely to follow.
func (l *launcher) probe() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return ErrClosed
	}
	if l.helper == nil {
		l.helper, err = startHelper(l.namespaces)
		l.restLocked()
	}
	return err
}

// probeListener says why the helper's commands cannot be supervised, if so.
func (l *launcher) probeListener() error {
	if err := l.probe(); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.helper != nil && l.helper.unsupervised != "" {
		return errors.New(l.helper.unsupervised)
	}
	return nil
}

func (l *launcher) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.busy--
	l.restLocked()
}

func (l *launcher) restLocked() {
	if l.busy > 0 || l.closed {
		return
	}
	if l.idle == nil {
		l.idle = time.AfterFunc(helperIdle, l.stopIfIdle)
	}
	l.idle.Reset(helperIdle)
}

func (l *launcher) stopIfIdle() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.busy == 0 {
		l.stopLocked()
	}
}

func (l *launcher) stopLocked() {
	if l.helper != nil {
		l.helper.stop()
		l.helper = nil
	}
}

func (l *launcher) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.idle != nil {
		l.idle.Stop()
	}
	l.stopLocked()
}
