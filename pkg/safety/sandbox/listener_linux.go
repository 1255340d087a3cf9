package sandbox

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A listener is the daemon's end of a command's seccomp filter. Each supervised system
// call waits until it has been answered here, and fails once this is closed.
type listener int

// A notice is struct seccomp_notif: one system call that waits.
type notice struct {
	id     uint64
	thread uint32
	_      uint32
	number int32
	_      uint32
	_      uint64
	args   [6]uint64
}

// answer is struct seccomp_notif_resp.
type answer struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// handOver is struct seccomp_notif_addfd.
type handOver struct {
	id                     uint64
	flags, source, _, mode uint32
}

func (l listener) ioctl(request uintptr, arg unsafe.Pointer) error {
	for {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l), request, uintptr(arg))
		if errno == 0 {
			return nil
		}
		if errno != unix.EINTR {
			return errno
		}
	}
}

// switchDirectly has a call and its answer wake each other on one processor, which
// makes a round several times quicker. Kernels before 6.6 refuse, and do without.
func (l listener) switchDirectly() {
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(l), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
}

func (l listener) receive(n *notice) error {
	*n = notice{}
	return l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(n))
}

// waits reports whether a call still waits, and so whether its thread's id has meant that thread all along.
func (l listener) waits(n *notice) bool {
	return l.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&n.id)) == nil
}

// A verdict is what becomes of a system call, if not a failure.
type verdict int

const (
	// proceed has the kernel make the call, with all its own checks.
	proceed verdict = iota
	// made says that the supervisor has made it.
	made
	// answered says that it is ended elsewhere, as by handOver.
	answered
)

// send answers a call. It fails only for a thread that has been killed, which needs no answer.
func (l listener) send(n *notice, v verdict, err error) {
	a := answer{id: n.id}
	switch {
	case err != nil:
		errno, ok := errors.AsType[unix.Errno](err)
		if !ok {
			errno = unix.EIO
		}
		a.errno = -int32(errno)
	case v == answered:
		return
	case v == proceed:
		a.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	_ = l.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&a))
}

// handOver ends an open, with a copy of one of the daemon's descriptors as its result.
func (l listener) handOver(n *notice, fd int, flags uint64) error {
	h := handOver{id: n.id, flags: unix.SECCOMP_ADDFD_FLAG_SEND, source: uint32(fd), mode: uint32(flags & unix.O_CLOEXEC)}
	return l.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&h))
}

// take returns a copy of one of the calling process's descriptors.
func (l listener) take(n *notice, fd int) (int, error) {
	process, err := unix.PidfdOpen(int(n.thread), unix.PIDFD_THREAD)
	if errors.Is(err, unix.EINVAL) { // before Linux 6.9
		process, err = unix.PidfdOpen(n.process(), 0)
	}
	if err != nil {
		return -1, err
	}
	defer unix.Close(process)
	if !l.waits(n) {
		return -1, unix.ESRCH
	}
	return unix.PidfdGetfd(process, fd, 0)
}

// process returns the id of the thread's process, or zero if that has ended.
func (n *notice) process() int {
	status, _ := os.ReadFile(n.proc("status"))
	_, rest, _ := bytes.Cut(status, []byte("\nTgid:\t"))
	digits, _, _ := bytes.Cut(rest, []byte("\n"))
	id, _ := strconv.Atoi(string(digits))
	return id
}

func (n *notice) arg(a arg) uint64 {
	if a == 0 {
		return 0
	}
	return n.args[a-1]
}

// proc returns the path of one of the thread's files in /proc.
func (n *notice) proc(name string) string { return "/proc/" + strconv.Itoa(int(n.thread)) + "/" + name }

// read fills buf from the thread's memory, or as much of it as is mapped.
func (n *notice) read(address uint64, buf []byte) (int, error) {
	local := []unix.Iovec{{Base: &buf[0]}}
	local[0].SetLen(len(buf))
	return unix.ProcessVMReadv(int(n.thread), local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(buf)}}, 0)
}

// readPath reads a string from the thread's memory. buf has room for the longest path.
func (n *notice) readPath(address uint64, buf []byte) (string, error) {
	const usual = 256
	for _, size := range []int{usual, len(buf)} {
		got, err := n.read(address, buf[:size])
		if err != nil {
			return "", err
		}
		if path, _, ended := bytes.Cut(buf[:got], []byte{0}); ended {
			return string(path), nil
		}
	}
	return "", unix.ENAMETOOLONG
}

// inCall reports whether a thread may still be in the system call that it was let go
// with. None of those calls sleeps interruptibly.
func inCall(thread int) bool {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(thread) + "/stat")
	_, state, _ := bytes.Cut(stat[max(bytes.LastIndexByte(stat, ')'), 0):], []byte(" "))
	return err == nil && (bytes.HasPrefix(state, []byte("R")) || bytes.HasPrefix(state, []byte("D")))
}

// mayReadCommands says why this process could not read the arguments of its commands' system calls, if so.
func mayReadCommands(level Level) error {
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	// In its own user namespace, the daemon's user has the capability that scope 2 asks for.
	if s := strings.TrimSpace(string(scope)); s == "3" || s == "2" && level != Full && os.Geteuid() != 0 {
		return errors.New("kernel.yama.ptrace_scope is " + s)
	}
	word := new([8]byte)
	self := notice{thread: uint32(os.Getpid())}
	if _, err := self.read(uint64(uintptr(unsafe.Pointer(&probeWord))), word[:]); err != nil {
		return os.NewSyscallError("process_vm_readv", err)
	}
	return nil
}

// probeWord is something to read that never moves.
var probeWord [8]byte
