//go:build linux && !amd64

package sandbox

func legacyCalls() map[uint32]call { return map[uint32]call{} }
