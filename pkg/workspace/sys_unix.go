//go:build linux || darwin

package workspace

import "syscall"

func freeSpace(dir string) (int64, error) {
	var st syscall.Statfs_t
	err := syscall.Statfs(dir, &st)
	return int64(st.Bavail * uint64(st.Bsize)), err
}
