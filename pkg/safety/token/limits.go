package token

import "time"

const (
	// MaxWorkspaces is the most folders that a new token may be bound to.
	MaxWorkspaces = 100
	// MaxPrincipalBytes is the length of the longest name of a principal.
	MaxPrincipalBytes = 64
	// MaxLabelBytes is the length of the longest label of a token.
	MaxLabelBytes = 200
	// LinkLifetime is how long a link from `palyra console` works, unless it is used first.
	LinkLifetime = 10 * time.Minute
)
