//go:build unix

package palyratest

import "syscall"

// noTerminal keeps a command from reaching the terminal that the tests run in.
func noTerminal() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
