package canvas

import "time"

const (
	// MaxBytes is the size of a canvas's title, content and state together.
	MaxBytes = 1 << 20
	// MaxPerSession is how many canvases one session may have.
	MaxPerSession = 100
	// LinkLifetime is how long a link to a canvas works. `palyra canvas open` makes a new one.
	LinkLifetime = 12 * time.Hour
)
