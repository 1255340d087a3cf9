package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/palyra/palyra/pkg/base/disk"
)

// The Landlock ABIs that brought what the sandbox uses.
const (
	abiRefer       = 2
	abiTruncate    = 3
	abiIoctl       = 5
	abiScopes      = 6
	abiUnixSockets = 9
)

const (
	accessList = unix.LANDLOCK_ACCESS_FS_READ_DIR
	accessRead = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | accessList
	// accessFile is all that a rule on a file, and not a folder, may name.
	accessFile = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	accessFirstABI = unix.LANDLOCK_ACCESS_FS_MAKE_SYM<<1 - 1
	accessWrite    = accessFirstABI&^(unix.LANDLOCK_ACCESS_FS_MAKE_CHAR|unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK) |
		unix.LANDLOCK_ACCESS_FS_REFER | unix.LANDLOCK_ACCESS_FS_TRUNCATE
)

const devices = "null zero full random urandom tty"

// ruleset is a Landlock ruleset in the making. It keeps the first error.
type ruleset struct {
	fd      uintptr
	handled uint64
	err     error
}

// buildRuleset makes the ruleset for a plan. With namespaces, it must run
// inside the plan's mounts.
func buildRuleset(p *plan, abi int) (*os.File, error) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: accessFirstABI}
	for since, access := range map[int]uint64{
		abiRefer: unix.LANDLOCK_ACCESS_FS_REFER, abiTruncate: unix.LANDLOCK_ACCESS_FS_TRUNCATE,
		abiIoctl: unix.LANDLOCK_ACCESS_FS_IOCTL_DEV, abiUnixSockets: unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX,
	} {
		if abi >= since {
			attr.Handled_access_fs |= access
		}
	}
	if p.Network && p.Level != Full { // only the supervisor binds and connects
		attr.Handled_access_net = unix.LANDLOCK_ACCESS_NET_BIND_TCP | unix.LANDLOCK_ACCESS_NET_CONNECT_TCP
	}
	if abi >= abiScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, fmt.Errorf("create a Landlock ruleset: %w", errno)
	}
	r := &ruleset{fd: fd, handled: attr.Handled_access_fs}
	r.allowPlan(p)
	return os.NewFile(fd, "ruleset"), r.err
}

func (r *ruleset) allowPlan(p *plan) {
	for _, path := range p.Write {
		r.allow(path, accessWrite)
	}
	if p.Level == Full { // the mounts are the allow-list
		r.allow("/", accessRead)
		r.allow("/dev", accessFile)
		r.allow("/dev/shm", accessWrite)
		r.allow("/tmp", accessWrite)
		return
	}
	r.allow(p.Tmp, accessWrite)
	r.allow("/proc", accessRead)
	for _, path := range under("/dev", devices+" ptmx pts/ptmx") { // opening ptmx makes a new terminal
		r.allow(path, accessFile)
	}
	hidden := slices.Concat(p.Hide, p.Mask)
	for _, path := range p.Read {
		r.allowAround(path, hidden)
	}
}

// allowAround makes path readable but for what is hidden in it. Landlock only
// allows, so that takes a rule for each sibling on the way to a hidden path.
func (r *ruleset) allowAround(path string, hidden []string) {
	hidden = slices.DeleteFunc(slices.Clone(hidden), func(h string) bool { return !disk.Within(path, h) })
	if len(hidden) == 0 {
		r.allow(path, accessRead)
		return
	}
	if slices.Contains(hidden, path) {
		return
	}
	r.allow(path, accessList)
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		r.allowAround(filepath.Join(path, entry.Name()), hidden)
	}
}

// allow adds a rule, unless path is missing or passes through a symlink.
func (r *ruleset) allow(path string, access uint64) {
	fd, isDir, err := openExact(unix.AT_FDCWD, path)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	if !isDir {
		access &= accessFile
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access & r.handled, Parent_fd: int32(fd)}
	if rule.Allowed_access == 0 {
		return
	}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, r.fd, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 && r.err == nil {
		r.err = fmt.Errorf("allow %s: %w", path, errno)
	}
}

// restrict puts this thread alone in a new domain. go-landlock would confine
// all of the process's threads.
func restrict(ruleset *os.File) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset.Fd(), 0, 0); errno != 0 {
		return fmt.Errorf("enter a Landlock domain: %w", errno)
	}
	return nil
}

// openExact opens a path as a handle, and refuses any symlink on the way: a
// running command may have put it there since the plan was made.
func openExact(dir int, path string) (fd int, isDir bool, err error) {
	fd, err = unix.Openat2(dir, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return -1, false, err
	}
	var st unix.Stat_t
	_ = unix.Fstat(fd, &st)
	return fd, st.Mode&unix.S_IFMT == unix.S_IFDIR, nil
}
