//go:build unix

package disk

import (
	"io/fs"
	"syscall"
)

// Space returns the bytes that this user may still write to the disk that holds dir, and the disk's size.
func Space(dir string) (free, size int64, ok bool) {
	var st syscall.Statfs_t
	if syscall.Statfs(dir, &st) != nil {
		return 0, 0, false
	}
	block := int64(st.Bsize) //nolint:unconvert // its type differs by system
	return int64(st.Bavail) * block, int64(st.Blocks) * block, st.Blocks > 0
}

// allocated leaves out the holes of a sparse file.
func allocated(info fs.FileInfo) int64 {
	if st, ok := info.Sys().(*syscall.Stat_t); ok {
		return st.Blocks * 512
	}
	return info.Size()
}
