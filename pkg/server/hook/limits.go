package hook

import "time"

const (
	// DefaultTimeout is how long a hook may run, unless its timeout key says.
	DefaultTimeout = 10 * time.Second
	// MaxOutputBytes is how much of a hook's output is kept. The rest is dropped.
	MaxOutputBytes = 4 << 10
	// MaxPending is how many events may wait for their hooks. Further ones are
	// dropped, and the daemon's log says so.
	MaxPending = 256
)
