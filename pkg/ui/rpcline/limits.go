package rpcline

import "time"

const (
	// MaxMessageBytes is the size of the largest message that an editor or an MCP client may send to a bridge.
	MaxMessageBytes = 10_000_000
	// MaxPending is the most requests that a bridge works on at once.
	MaxPending = 1000
	// ClosingGrace is how long a bridge whose input has ended still works on the requests that it has. Their runs go on.
	ClosingGrace = 2 * time.Second
)
