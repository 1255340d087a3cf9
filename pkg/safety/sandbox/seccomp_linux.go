package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/palyra/palyra/pkg/base/disk"
)

// Offsets in struct seccomp_data. Both supported machines are little-endian, so
// an argument's low half comes first.
const (
	offsetNumber = 0
	offsetArch   = 4
	offsetArg0   = 16
	offsetArg1   = 24
	offsetArg2   = 32
	// x32Calls is where the numbers of x86-64's second ABI start.
	x32Calls = 0x40000000
)

func auditArch() uint32 {
	switch runtime.GOARCH {
	case "amd64":
		return unix.AUDIT_ARCH_X86_64
	case "arm64":
		return unix.AUDIT_ARCH_AARCH64
	}
	return 0
}

type program = []unix.SockFilter

// filter returns the seccomp program, which shuts what Landlock cannot.
func filter(pl *plan, abi int) program {
	level := pl.Level
	allow, refuse, missing := ret(unix.SECCOMP_RET_ALLOW), fail(unix.EPERM), fail(unix.ENOSYS)
	p := program{
		load(offsetArch), jump(unix.BPF_JEQ, auditArch(), 1, 0), missing,
		load(offsetNumber), jump(unix.BPF_JGE, x32Calls, 0, 1), missing,
	}
	on := func(call uint32, body ...unix.SockFilter) {
		p = append(append(p, jump(unix.BPF_JEQ, call, 0, uint8(len(body)))), body...)
	}
	// These two hide their arguments from the filter. Programs fall back on ENOSYS.
	on(unix.SYS_CLONE3, missing)
	on(unix.SYS_IO_URING_SETUP, missing)
	for _, call := range []uint32{unix.SYS_CLONE, unix.SYS_UNSHARE} {
		on(call, load(offsetArg0), jump(unix.BPF_JSET, unix.CLONE_NEWUSER, 0, 1), refuse, allow)
	}
	requests := []uint32{unix.TIOCSTI, unix.TIOCLINUX}
	if level != Full { // chattr, on any file that can be read
		const setExtendedFlags = 0x401c5820 // FS_IOC_FSSETXATTR
		requests = append(requests, unix.FS_IOC_SETFLAGS, setExtendedFlags)
	}
	on(unix.SYS_IOCTL, choose(offsetArg1, requests, refuse, allow)...)
	// A process that outlived the daemon could otherwise take the supervisor's place, and let its own calls proceed.
	on(unix.SYS_SECCOMP, load(offsetArg1), jump(unix.BPF_JSET, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, 0, 1), fail(unix.EBUSY), allow)
	if pl.Supervised {
		supervision(pl, on)
	}
	if pl.Network {
		networkRules(pl, on)
	}
	on(unix.SYS_PRLIMIT64, choose(offsetArg0, []uint32{0}, allow, refuse)...)
	refused := []uint32{
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN,
		unix.SYS_USERFAULTFD, unix.SYS_SETNS, unix.SYS_SYSLOG,
	}
	var families []uint32
	if level == Full {
		families = []uint32{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}
	} else {
		refused = append(refused, unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMOP,
			unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL, unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
			unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK)
		// Node and ZeroMQ crash if they cannot list the interfaces. With no capability, this socket can only read what /proc/net shows too.
		on(unix.SYS_SOCKET, forFamily(unix.AF_NETLINK, choose(offsetArg2, []uint32{unix.NETLINK_ROUTE}, allow, refuse))...)
		noDatagrams := program{ // such a socket, even one of a pair, can send to any path without a connect
			load(offsetArg1), {Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: 0xf},
			jump(unix.BPF_JEQ, unix.SOCK_STREAM, 2, 0), jump(unix.BPF_JEQ, unix.SOCK_SEQPACKET, 1, 0), refuse, allow,
		}
		if abi >= abiUnixSockets {
			families = []uint32{unix.AF_UNIX}
		} else {
			on(unix.SYS_SOCKETPAIR, noDatagrams...)
		}
		if pl.servesUnix(abi) {
			on(unix.SYS_SOCKET, forFamily(unix.AF_UNIX, noDatagrams)...)
		}
	}
	on(unix.SYS_SOCKET, choose(offsetArg0, families, allow, refuse)...)
	return append(p, choose(offsetNumber, refused, refuse, allow)...)
}

// supervision adds the rules that hand system calls to the supervisor.
func supervision(pl *plan, on func(call uint32, body ...unix.SockFilter)) {
	allow, notify := ret(unix.SECCOMP_RET_ALLOW), ret(unix.SECCOMP_RET_USER_NOTIF)
	offset := func(a arg) uint32 { return offsetArg0 + 8*uint32(a-1) }
	for _, number := range slices.Sorted(maps.Keys(calls())) {
		switch c := calls()[number]; {
		case c.op == opOpen && !pl.guardsReads():
			on(number, load(offset(c.flags)), jump(unix.BPF_JSET, changingFlags, 0, 1), notify, allow)
		case c.op == opTimes && pl.Level == Full:
			// With no path, it is for a file that is being written, and that is followed already.
			on(number, load(offset(c.at.path)), jump(unix.BPF_JEQ, 0, 0, 2),
				load(offset(c.at.path)+4), jump(unix.BPF_JEQ, 0, 1, 0), notify, allow)
		default:
			on(number, notify)
		}
	}
	for _, number := range unsupervisedCalls {
		on(number, fail(unix.ENOSYS))
	}
	// The supervisor could not read the arguments of a process that is not dumpable. This lets it think that it is.
	on(unix.SYS_PRCTL, choose(offsetArg0, []uint32{unix.PR_SET_DUMPABLE}, fail(0), allow)...)
}

// guardsReads reports whether the supervisor must see every open, to stand in for masks.
func (p *plan) guardsReads() bool {
	inOpenFolder := func(path string) bool { return disk.WithinAny(p.Write, path) }
	return p.Level != Full && (len(p.Blank) > 0 || slices.ContainsFunc(slices.Concat(p.Mask, p.Hide), inOpenFolder))
}

// forFamily applies a rule to the sockets of one family. The others meet the later rules.
func forFamily(family uint32, rule program) program {
	return slices.Concat(program{load(offsetArg0), jump(unix.BPF_JEQ, family, 0, uint8(len(rule)))}, rule, program{load(offsetNumber)})
}

// choose ends the program with match if the word at offset is one of values.
func choose(offset uint32, values []uint32, match, otherwise unix.SockFilter) program {
	p := program{load(offset)}
	for i, value := range values {
		p = append(p, jump(unix.BPF_JEQ, value, uint8(len(values)-i), 0))
	}
	return append(p, otherwise, match)
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func jump(test uint16, value uint32, yes, no uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: yes, Jf: no}
}

func ret(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

func fail(errno unix.Errno) unix.SockFilter { return ret(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

// installFilter filters this thread, and what it starts. It returns the listener of a
// supervised plan, or else -1.
func installFilter(pl *plan, abi int) (listener int, _ error) {
	p := filter(pl, abi)
	prog := unix.SockFprog{Len: uint16(len(p)), Filter: &p[0]}
	var flags uintptr
	if pl.Supervised || pl.Network { // once a call has been received, no signal can make it start again
		flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&prog)))
	switch {
	case errno != 0:
		return -1, errno
	case flags == 0:
		return -1, nil
	}
	return int(fd), nil
}

// tryListener says why this process cannot have its commands supervised, if so.
func tryListener() error {
	return onThread(func() error {
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return err
		}
		listener, err := installFilter(&plan{Level: Full, Supervised: true}, 0)
		switch {
		case errors.Is(err, unix.EBUSY):
			return errors.New("another program supervises this one already, as under WSL 2 with mirrored networking")
		case err != nil:
			return fmt.Errorf("the kernel gives no seccomp listener (%w): that needs Linux 5.19", err)
		}
		return unix.Close(listener)
	})
}
