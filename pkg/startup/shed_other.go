//go:build !linux

package startup

// ShedPages does nothing on this system.
func ShedPages() {}
