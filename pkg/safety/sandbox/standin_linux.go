package sandbox

import (
	"bytes"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// standIn opens, at the basic level, what a program needs of a folder that it shares with the user's others, and that
// therefore stays shut. It returns -1 for any other open, and for one that fails, which Landlock then refuses.
func (s *supervisor) standIn(n *notice, t target, flags uint64) int {
	if s.level == Full {
		return -1
	}
	if number, ok := strings.CutPrefix(t.path, "/dev/pts/"); ok {
		return s.ownTerminal(n, number, flags)
	}
	if t.path != "/tmp" || flags&unix.O_TMPFILE != unix.O_TMPFILE {
		return -1
	}
	// C's tmpfile ignores $TMPDIR. Its file has no name, so it can lie there all the same.
	fd, _ := unix.Open(s.tmp, int(flags&(unix.O_ACCMODE|unix.O_EXCL))|unix.O_TMPFILE|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o600)
	return fd
}

// ownTerminal opens a terminal whose master the calling process holds. It goes through that descriptor, not by
// name, so no change meanwhile leads to somebody else's terminal.
func (s *supervisor) ownTerminal(n *notice, number string, flags uint64) int {
	descriptors, _ := os.ReadDir(n.proc("fdinfo"))
	for _, descriptor := range descriptors {
		info, _ := os.ReadFile(n.proc("fdinfo/" + descriptor.Name()))
		if !bytes.Contains(info, []byte("\ntty-index:\t"+number+"\n")) {
			continue
		}
		theirs, _ := strconv.Atoi(descriptor.Name())
		master, err := s.listener.take(n, theirs)
		if err != nil {
			return -1
		}
		flags = flags&(unix.O_ACCMODE|unix.O_NONBLOCK) | unix.O_NOCTTY | unix.O_CLOEXEC
		terminal, _, _ := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, uintptr(flags))
		unix.Close(master)
		return int(terminal)
	}
	return -1
}
