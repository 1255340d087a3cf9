package sandbox

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// probeConfinement returns the kernel's Landlock ABI.
func probeConfinement() (int, error) {
	if auditArch() == 0 {
		return 0, fmt.Errorf("the sandbox has no seccomp filter for %s", runtime.GOARCH)
	}
	if _, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0); err != nil {
		return 0, fmt.Errorf("this kernel has no seccomp (%w)", err)
	}
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0, fmt.Errorf("this kernel has no Landlock (%w): it needs Linux 5.13 or later, with landlock in its lsm= list", errno)
	}
	return int(abi), nil
}

// probeNamespaces starts a helper in them. Nothing less tells: some systems
// grant a user namespace and then refuse mounts in it.
func probeNamespaces(l *launcher) error { return l.probe() }

// helperAttributes says how to start a helper. /proc/self/exe serves even
// after the binary is deleted or replaced.
func helperAttributes(namespaces bool) (string, *syscall.SysProcAttr, error) {
	attr := &syscall.SysProcAttr{Setsid: true}
	if namespaces {
		attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID
		attr.UidMappings = identityMap("/proc/self/uid_map", os.Geteuid())
		attr.GidMappings = identityMap("/proc/self/gid_map", os.Getegid())
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_NET_ADMIN}
	}
	return "/proc/self/exe", attr, nil
}

// identityMap keeps ids as they are. Root maps all that it has, so that it can
// work in a folder that another user owns; others may map only their own.
func identityMap(file string, own int) []syscall.SysProcIDMap {
	text, err := os.ReadFile(file)
	if os.Geteuid() != 0 || err != nil {
		return []syscall.SysProcIDMap{{ContainerID: own, HostID: own, Size: 1}}
	}
	var ranges []syscall.SysProcIDMap
	for line := range strings.Lines(string(text)) {
		var first, outside, size int
		if _, err := fmt.Sscan(line, &first, &outside, &size); err == nil {
			ranges = append(ranges, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
		}
	}
	return ranges
}

func gaps(st Status, abi int) []string {
	var gaps []string
	add := func(holds bool, gap string) {
		if holds {
			gaps = append(gaps, gap)
		}
	}
	basic := st.Level == Basic
	unguarded := basic && st.Unsupervised != ""
	add(st.Unsupervised != "", "Nothing supervises commands ("+st.Unsupervised+"), so undo rests on scans, which cannot tell your edits during a command from its own.")
	add(unguarded, "Commands can read all of the workspace, credential files too, and write to its .git: Palyra asks when a command names them, and reports changed hooks and git config.")
	add(unguarded, "Commands can change the mode and times of your files anywhere.")
	add(basic && !unguarded, "A program that is written to race the supervisor can get at .git, credential files and the modes of your files; mounts would stop it.")
	add(st.Offline != "", "Commands have no network ("+st.Offline+"), so a download must leave the sandbox.")
	add(basic && st.Offline != "", "Commands have no loopback, so tests that start a server must leave the sandbox.")
	add(basic, "Commands can test whether a path exists, and see other processes' command lines.")
	add(abi < abiRefer, "This kernel refuses to move a file between folders inside the sandbox (fixed in Linux 5.19).")
	add(unguarded && abi < abiTruncate, "Commands can empty your files outside the workspace (fixed in Linux 6.2).")
	add(basic && abi < abiScopes, "Commands can signal your other processes (fixed in Linux 6.12).")
	add(!basic && abi < abiScopes, "Commands can signal other sandboxed commands (fixed in Linux 6.12).")
	add(!basic && abi < abiUnixSockets, "Commands can connect to a Unix socket that another program keeps in the workspace or a toolchain's folder.")
	return gaps
}
