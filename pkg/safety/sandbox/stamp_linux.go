package sandbox

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

const openNonblocking = syscall.O_NONBLOCK

// stampOf uses ctime, which no command can set back.
func stampOf(info fs.FileInfo) stamp {
	st := info.Sys().(*syscall.Stat_t)
	return stamp{st.Ino, st.Ctim.Nano() + st.Size}
}

// identity tells a file from any that had its name before. Inode numbers are
// reused, so the time of birth counts too.
func identity(path string) uint64 {
	var st unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &st)
	return st.Ino + uint64(st.Btime.Sec)<<32 + uint64(st.Btime.Nsec)
}
