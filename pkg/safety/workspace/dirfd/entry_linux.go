package dirfd

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

func openFolder(path string) (int, error) {
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	return unix.Openat2(unix.AT_FDCWD, path, how)
}

func stat(dir int, name string) (Info, error) {
	var st unix.Statx_t
	if err := unix.Statx(dir, name, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &st); err != nil {
		return Info{}, err
	}
	nanos := func(t unix.StatxTimestamp) int64 { return t.Sec*1e9 + int64(t.Nsec) }
	info := Info{
		Mode: fileMode(uint32(st.Mode)), Size: int64(st.Size), Modified: nanos(st.Mtime), Changed: nanos(st.Ctime),
		Device: unix.Mkdev(st.Dev_major, st.Dev_minor), Links: int(st.Nlink), UID: st.Uid, GID: st.Gid,
	}
	if st.Mask&unix.STATX_BTIME != 0 {
		info.Born = nanos(st.Btime)
	}
	// The device is left out, as its number can change at a reboot.
	info.ID = identity(st.Ino, info.Born)
	return info, nil
}

// chmod goes through a handle, as only new kernels can be told not to follow a symlink.
func chmod(dir int, name string, mode uint32) error {
	fd, err := unix.Openat(dir, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Chmod("/proc/self/fd/"+strconv.Itoa(fd), mode)
}

func mkfifo(e Entry) error { return unix.Mkfifoat(e.dir, e.name(), 0o600) }

func renameExclusive(from, to Entry) error {
	return unix.Renameat2(from.dir, from.name(), to.dir, to.name(), unix.RENAME_NOREPLACE)
}

// Writers reports whether any process has the file open, or mapped, for writing.
// The kernel refuses a read lease on such a file. Some file systems have no leases,
// and only a file's owner gets one: then the answer is not known.
func (e Entry) Writers() (some, known bool) {
	fd, err := e.open(unix.O_RDONLY)
	if err != nil {
		return false, false
	}
	defer unix.Close(fd)
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		busy := errors.Is(err, unix.EAGAIN)
		return busy, busy
	}
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK)
	return false, true
}

// Clone makes a private copy of source that shares its blocks, where the file system can.
func Clone(source *os.File, path string) error {
	clone, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	err = errors.Join(unix.IoctlFileClone(int(clone.Fd()), int(source.Fd())), clone.Close())
	if err != nil {
		_ = os.Remove(path)
	}
	return err
}

// SyncDisk makes everything on the disk that holds dir durable.
func SyncDisk(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return unix.Syncfs(int(f.Fd()))
}
