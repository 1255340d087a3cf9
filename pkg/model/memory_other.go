//go:build !linux && !darwin

package model

// machineMemory returns zero, for unknown.
func machineMemory() int64 { return 0 }
