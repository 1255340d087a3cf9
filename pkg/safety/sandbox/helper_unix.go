//go:build linux || darwin

package sandbox

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"
)

const (
	helperName    = "palyra-sandbox"
	namespacesArg = "namespaces"
	controlFD     = 3
	// termGrace lets a command tidy up, as git does its locks, before it is killed.
	termGrace = 500 * time.Millisecond
)

// RunHelper returns at once, unless this process was started as the sandbox's
// helper. Call it first in main, and in TestMain.
func RunHelper() {
	if len(os.Args) == 0 || os.Args[0] != helperName {
		return
	}
	control, err := unixConn(controlFD)
	if err != nil {
		os.Exit(2)
	}
	sealDescriptors()
	// Only the daemon ends the helper. Ignoring the signals instead would be
	// inherited by commands.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	h := &helper{family: newFamily()}
	err = h.confiner.setUp(slices.Contains(os.Args, namespacesArg))
	var ready reply
	if why := tryListener(); why != nil {
		ready.Unsupervised = why.Error()
	}
	writeReply(control, ready, err)
	for err == nil {
		err = h.accept(control)
	}
	h.family.endAll()
	syscall.Exit(0) // os.Exit would run a test binary's exit hooks
}

// sealDescriptors keeps from commands whatever the daemon's own parent left
// open: no sandbox checks a file or socket that is open already.
func sealDescriptors() {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	for _, name := range names {
		if fd, _ := strconv.Atoi(name); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
}

// helper is the state of the helper process.
type helper struct {
	family   *family
	confiner confiner
}

func (h *helper) accept(control *net.UnixConn) error {
	oob := make([]byte, syscall.CmsgSpace(2*4))
	_, n, _, _, err := control.ReadMsgUnix(make([]byte, 1), oob)
	if err != nil {
		return err
	}
	messages, err := syscall.ParseSocketControlMessage(oob[:n])
	if err != nil || len(messages) != 1 {
		return io.EOF
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil || len(fds) != 2 {
		return errors.New("the daemon sent no command")
	}
	go h.serve(fds[0], os.NewFile(uintptr(fds[1]), "output"))
	return nil
}

// serve runs one command, from its request to its last reply.
func (h *helper) serve(socket int, output *os.File) {
	defer output.Close()
	conn, err := unixConn(socket)
	if err != nil {
		return
	}
	defer conn.Close()
	var req request
	orders := json.NewDecoder(conn)
	if orders.Decode(&req) != nil {
		return
	}
	if req.Socket != nil {
		_ = sendListener(conn, h.confiner.socket(*req.Socket)) // the daemon reports a failure
		return
	}
	announced := false
	m, err := h.start(req, output, func(listener int) error {
		announced = true
		if err := sendListener(conn, listener); err != nil {
			return err
		}
		return orders.Decode(&goAhead{})
	})
	if !announced {
		_ = sendListener(conn, -1) // the reply says what went wrong
	}
	if err != nil {
		writeReply(conn, reply{}, err)
		return
	}
	output.Close()
	writeReply(conn, reply{PID: m.pid}, nil)
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		h.family.signal(m, syscall.SIGTERM)
		select {
		case <-m.exited:
		case <-time.After(termGrace):
			h.family.signal(m, syscall.SIGKILL)
		}
	}()
	<-m.exited
	writeReply(conn, reply{Code: m.code, Leftovers: h.family.sweep(m.pid)}, nil)
}

// start confines a thread, and starts the shell from it once wait has returned. wait takes over the listener.
func (h *helper) start(req request, output *os.File, wait func(listener int) error) (m *member, err error) {
	spawn := func(argv []string, listener int) (err error) {
		if err := wait(listener); err != nil {
			return err
		}
		input := uintptr(0) // our stdin is /dev/null
		if req.Terminal {
			input = output.Fd()
		}
		m, err = h.family.spawn(argv, &syscall.ProcAttr{
			Dir:   req.Dir,
			Env:   req.Env,
			Files: []uintptr{input, output.Fd(), output.Fd()},
			Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: req.Terminal},
		})
		runtime.KeepAlive(output)
		return err
	}
	if req.Plan == nil {
		err = spawn(req.Argv, -1)
	} else {
		err = h.confiner.confine(req.Plan, req.Argv, spawn)
	}
	return m, err
}
