package model

import "golang.org/x/sys/unix"

// machineMemory returns the size of this machine's memory in bytes, or zero.
func machineMemory() int64 {
	size, _ := unix.SysctlUint64("hw.memsize")
	return int64(size)
}
