//go:build linux || darwin

package sandbox

import (
	"fmt"
	"os"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// openOutput returns the two ends of what a command writes to: a pipe, or a terminal that it reads too.
func openOutput(terminal bool) (ours, theirs *os.File, _ error) {
	if !terminal {
		return os.Pipe()
	}
	master, theirs, err := pty.Open()
	if err != nil {
		return nil, nil, fmt.Errorf("open a terminal: %w", err)
	}
	defer master.Close()
	// It is wide, so that programs neither wrap nor scroll a line.
	_ = pty.Setsize(master, &pty.Winsize{Rows: 1000, Cols: 500})
	// Deadlines work only on a file that is made from a descriptor which does not block.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		theirs.Close()
		return nil, nil, os.NewSyscallError("fcntl", err)
	}
	_ = unix.SetNonblock(fd, true) // it fails only for a bad descriptor
	return os.NewFile(uintptr(fd), "terminal"), theirs, nil
}
