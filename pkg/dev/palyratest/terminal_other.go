//go:build !unix

package palyratest

import "syscall"

func noTerminal() *syscall.SysProcAttr { return nil }
