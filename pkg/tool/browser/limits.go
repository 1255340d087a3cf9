package browser

import "time"

const (
	// MaxSessions is how many browser sessions may be open at once.
	MaxSessions = 32
	// MaxUploadBytes is the size of the files of one upload together.
	MaxUploadBytes = 20 << 20
	// MaxRelayBytes is the size of one selection or snapshot that a relay hands over.
	MaxRelayBytes = 256 << 10
	// MaxRelayed is how many relayed texts are kept for a principal. A new one pushes out the oldest.
	MaxRelayed = 20
	// MaxOutlineLines is how many lines of one frame an outline holds. It says when it was cut.
	MaxOutlineLines = 20000
	// DefaultHangTimeout is how long browserd or Chromium may be silent before it is replaced, unless browser.hang_timeout says.
	DefaultHangTimeout = 10 * time.Second
	// DefaultIdleTimeout is how long the daemon keeps a browserd that has no sessions, unless browser.idle_timeout says.
	DefaultIdleTimeout = time.Minute
	// MaxProfileBytes is the length of the longest name of a browser profile.
	MaxProfileBytes = 64
)
