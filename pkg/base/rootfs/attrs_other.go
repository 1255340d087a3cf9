//go:build !linux && !darwin

package rootfs

import "os"

// ReadAttrs finds none on this system.
func ReadAttrs(string) Attrs { return nil }

func attrsOf(*os.File) Attrs { return nil }

// SetAttrs does nothing on this system.
func SetAttrs(*os.File, Attrs) error { return nil }
