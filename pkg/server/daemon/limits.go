package daemon

import "time"

const (
	// DefaultDrainTimeout is how long runs get to finish when the daemon stops, unless daemon.drain_timeout says. The rest resume at the next start.
	DefaultDrainTimeout = 10 * time.Second
	// MaxLogBytes is the size at which the daemon's log is rotated. Three older files are kept.
	MaxLogBytes = 10 << 20
)
