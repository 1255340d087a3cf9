//go:build linux || darwin

package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
	if _, err := readReply(control, json.NewDecoder(control)); err != nil {
		h.stop()
		return nil, err
	}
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

// child is the daemon's end of a running command.
type child struct {
	launcher *launcher
	conn     *net.UnixConn
	replies  *json.Decoder
	output   *os.File
	pid      int
}

// prepare has the helper get ready for a command. The caller owes a follow or a close.
func (l *launcher) prepare(req request) (*child, error) {
	conn, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	output, w, err := os.Pipe()
	if err == nil {
		err = l.hand(theirs, w)
		w.Close()
	}
	theirs.Close()
	if err != nil {
		conn.Close()
		output.Close()
		return nil, err
	}
	c := &child{launcher: l, conn: conn, replies: json.NewDecoder(conn), output: output}
	_ = conn.SetWriteDeadline(time.Now().Add(helperPatience))
	if err = json.NewEncoder(conn).Encode(req); err != nil {
		c.close()
		return nil, fmt.Errorf("start the command: %w", err)
	}
	return c, nil
}

func (c *child) start() error {
	_ = c.conn.SetWriteDeadline(time.Now().Add(helperPatience))
	_ = json.NewEncoder(c.conn).Encode(goAhead{}) // a helper that has hung up has said why
	started, err := readReply(c.conn, c.replies)
	if err != nil {
		return fmt.Errorf("start the command: %w", err)
	}
	c.pid = started.PID
	return nil
}

func (c *child) close() {
	c.conn.Close()
	c.output.Close()
	c.launcher.release()
}

// follow copies the command's output until the helper reports its end.
func (c *child) follow(ctx context.Context, out io.Writer) (Exit, error) {
	defer c.close()
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		copyOutput(out, c.output)
	}()
	stop := context.AfterFunc(ctx, func() {
		_ = c.conn.CloseWrite()
		_ = c.conn.SetReadDeadline(time.Now().Add(helperPatience))
	})
	var ended reply
	err := c.replies.Decode(&ended)
	if err != nil {
		err = errors.New("the command was cut off, because the sandbox's helper ended")
		if !c.launcher.namespaces { // a PID namespace ends with its helper
			_ = syscall.Kill(-c.pid, syscall.SIGKILL)
		}
	}
	if !stop() {
		err = context.Cause(ctx)
	}
	_ = c.output.SetReadDeadline(time.Now())
	<-copied
	return Exit{Code: ended.Code, Leftovers: ended.Leftovers}, err
}

func readReply(conn *net.UnixConn, replies *json.Decoder) (reply, error) {
	_ = conn.SetReadDeadline(time.Now().Add(helperPatience))
	defer func() { _ = conn.SetReadDeadline(time.Time{}) }()
	var r reply
	if err := replies.Decode(&r); err != nil {
		return r, fmt.Errorf("the helper did not answer: %w", err)
	}
	if r.Error != "" {
		return r, errors.New(r.Error)
	}
	return r, nil
}

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	syscall.ForkLock.RLock() // no child may inherit them before they are marked
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs = os.NewFile(uintptr(fds[1]), "socket")
	if ours, err = unixConn(fds[0]); err != nil {
		theirs.Close()
	}
	return ours, theirs, err
}

// unixConn takes over fd.
func unixConn(fd int) (*net.UnixConn, error) {
	f := os.NewFile(uintptr(fd), "socket")
	defer f.Close()
	conn, err := net.FileConn(f)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}
