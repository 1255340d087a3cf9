package work

import "time"

const (
	// DefaultKeep is how many idle copies stay whole, unless worktrees.keep says. The others are packed away, with their work.
	DefaultKeep = 15
	// DefaultLifetime is how long an unused copy stays whole, unless worktrees.lifetime says.
	DefaultLifetime = 14 * 24 * time.Hour
)
