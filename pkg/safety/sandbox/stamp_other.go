//go:build !linux

package sandbox

import (
	"io/fs"
	"syscall"
)

const openNonblocking = syscall.O_NONBLOCK

func stampOf(info fs.FileInfo) stamp { return stamp{uint64(info.Size()), info.ModTime().UnixNano()} }

// identity need only tell whether a path exists: Seatbelt's rules go by name.
func identity(path string) uint64 {
	if exists(path) {
		return 1
	}
	return 0
}
