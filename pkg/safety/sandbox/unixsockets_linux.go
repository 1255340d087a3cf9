package sandbox

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/palyra/palyra/pkg/base/disk"
)

// servesUnix reports whether the switchboard is all that keeps a command from the user's Unix sockets: no mounts hide
// them, and Landlock cannot tell them from its own. Then no connect proceeds, and the command reaches only sockets
// in the workspace's temp folder, where no program outside keeps one.
func (p *plan) servesUnix(abi int) bool { return p.Network && p.Level != Full && abi < abiUnixSockets }

// socketPath returns the path in the address of a bind or a connect, or "" if that is not a Unix socket with a name in a folder.
func (n *notice) socketPath() (string, error) {
	const familyBytes = 2
	raw := make([]byte, min(uint32(n.arg(3)), unix.SizeofSockaddrUnix))
	if len(raw) <= familyBytes {
		return "", nil
	}
	got, err := n.read(n.arg(2), raw)
	if err != nil || got <= familyBytes {
		return "", unix.EFAULT
	}
	if binary.NativeEndian.Uint16(raw) != unix.AF_UNIX {
		return "", nil
	}
	name, _, _ := bytes.Cut(raw[familyBytes:got], []byte{0})
	return string(name), nil
}

// connectUnix connects a command's socket through a handle on the file, which stays the one that was checked.
func (b *switchboard) connectUnix(ctx context.Context, n *notice, fd int) error {
	name, err := n.socketPath()
	switch file, own := ownProcFile(name); {
	case err != nil:
		return err
	case name == "":
		return unix.EPERM
	case own:
		name = n.proc(file)
	case !strings.HasPrefix(name, "/"):
		name = n.proc("cwd/" + name)
	}
	file, err := unix.Open(name, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(file)
	handle := "/proc/self/fd/" + strconv.Itoa(file)
	if path, _ := os.Readlink(handle); !disk.Within(b.loopback.plan.Tmp, path) {
		return unix.EACCES
	}
	// Nothing interrupts a connect that waits for room in the server's queue, so this one tries again instead.
	flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	blocks := flags&unix.O_NONBLOCK == 0
	if err := unix.SetNonblock(fd, true); err != nil {
		return err
	}
	defer func() { _ = unix.SetNonblock(fd, !blocks) }()
	for {
		if err := unix.Connect(fd, &unix.SockaddrUnix{Name: handle}); !blocks || !errors.Is(err, unix.EAGAIN) {
			return err
		}
		select {
		case <-ctx.Done():
			return unix.ECONNREFUSED
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// isAbstract reports whether a socket has a name that is in no folder, where the user's programs might take it for another's.
func isAbstract(fd int) bool {
	address, _ := unix.Getsockname(fd)
	named, ok := address.(*unix.SockaddrUnix)
	return ok && strings.HasPrefix(named.Name, "@")
}
