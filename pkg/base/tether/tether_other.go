//go:build !unix

package tether

import (
	"errors"
	"os/exec"
)

// Group is a program and all that it starts.
type Group struct{}

// Start fails, since there are no process groups here.
func Start(*exec.Cmd) (*Group, error) {
	return nil, errors.New("Palyra can start other programs only on Linux and macOS; start a server yourself, and give its address")
}

// Terminate does nothing.
func (*Group) Terminate() {}

// Kill does nothing.
func (*Group) Kill() {}

// Gone reports whether no process has this id, which is unknown here.
func Gone(int) bool { return false }
