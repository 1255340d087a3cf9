package sandbox

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Offsets in struct seccomp_data. Both supported machines are little-endian, so
// an argument's low half comes first.
const (
	offsetNumber = 0
	offsetArch   = 4
	offsetArg0   = 16
	offsetArg1   = 24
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
func filter(level Level, abi int) program {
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
	on(unix.SYS_IOCTL, choose(offsetArg1, []uint32{unix.TIOCSTI, unix.TIOCLINUX}, refuse, allow)...)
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
		if abi >= abiUnixSockets {
			families = []uint32{unix.AF_UNIX}
		} else { // one of a datagram pair can still send to any path
			on(unix.SYS_SOCKETPAIR, load(offsetArg1), unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: 0xf},
				jump(unix.BPF_JEQ, unix.SOCK_STREAM, 2, 0), jump(unix.BPF_JEQ, unix.SOCK_SEQPACKET, 1, 0), refuse, allow)
		}
	}
	on(unix.SYS_SOCKET, choose(offsetArg0, families, allow, refuse)...)
	return append(p, choose(offsetNumber, refused, refuse, allow)...)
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

// installFilter filters this thread, and what it starts.
func installFilter(level Level, abi int) error {
	p := filter(level, abi)
	prog := unix.SockFprog{Len: uint16(len(p)), Filter: &p[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&prog))); errno != 0 {
		return errno
	}
	return nil
}
