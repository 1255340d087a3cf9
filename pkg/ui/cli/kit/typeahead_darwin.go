package kit

import "golang.org/x/sys/unix"

func flushInput(terminal int) error {
	return unix.IoctlSetPointerInt(terminal, unix.TIOCFLUSH, unix.TCIFLUSH)
}
