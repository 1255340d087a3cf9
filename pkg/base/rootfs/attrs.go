package rootfs

import (
	"bytes"
	"maps"
)

// Attrs are a file's extended attributes, by name. On Linux its ACLs are among them.
type Attrs map[string][]byte

// Equal reports whether both have the same names and values.
func (a Attrs) Equal(other Attrs) bool { return maps.EqualFunc(a, other, bytes.Equal) }
