//go:build unix

package client

import "syscall"

// detached gives the daemon a session of its own, out of reach of the terminal's signals.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
