package model

import "golang.org/x/sys/unix"

// machineMemory returns the size of this machine's memory in bytes, or zero.
func machineMemory() int64 {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return 0
	}
	return int64(info.Totalram) * int64(info.Unit)
}
