//go:build linux || darwin

package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"time"
)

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

// writeReply ignores failure: a daemon that has gone is noticed by reading.
func writeReply(conn *net.UnixConn, r reply, err error) {
	if err != nil {
		r.Error = err.Error()
	}
	_ = json.NewEncoder(conn).Encode(r)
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

// sendListener sends one byte, with the descriptor unless that is -1, and closes that.
func sendListener(conn *net.UnixConn, listener int) error {
	var rights []byte
	if listener >= 0 {
		defer syscall.Close(listener)
		rights = syscall.UnixRights(listener)
	}
	_, _, err := conn.WriteMsgUnix([]byte{0}, rights, nil)
	return err
}

// receiveListener is the other end of sendListener.
func receiveListener(conn *net.UnixConn) (listener int, _ error) {
	_ = conn.SetReadDeadline(time.Now().Add(helperPatience))
	oob := make([]byte, syscall.CmsgSpace(4))
	_, n, _, _, err := conn.ReadMsgUnix(make([]byte, 1), oob)
	if err != nil {
		return -1, fmt.Errorf("the helper did not answer: %w", err)
	}
	messages, err := syscall.ParseSocketControlMessage(oob[:n])
	if err != nil || len(messages) == 0 {
		return -1, err
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return -1, err
	}
	return fds[0], nil
}
