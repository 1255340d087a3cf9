package effect

import (
	"context"
	"time"
)

// ChangeKind is what is about to happen at a path.
type ChangeKind int

// The kinds of Change.
const (
	// Write creates what is at the path, or changes its content in place.
	Write ChangeKind = iota
	// Remove takes the path's name away. The content itself is not changed.
	Remove
	// Attributes changes only the mode, owner, times, extended attributes or number of names.
	Attributes
)

// Change is a system call that waits to change the workspace.
type Change struct {
	Kind ChangeKind
	// Path is absolute, and leads through no symlink.
	Path string
	// Thread makes the call. Its next Change shows that this one is over.
	Thread int
	// SameCall marks the second change of one call, which shows nothing of the first.
	SameCall bool
}

// Keeper keeps what a command is about to change, so that it can be undone. An
// error from it means that the change must not be made.
type Keeper interface {
	// Before is told of a change that the command then makes itself, or fails to.
	Before(ctx context.Context, c Change) error
	// Rename calls rename, which moves from.Path to another path of the same root,
	// and returns its error.
	Rename(ctx context.Context, from Change, to string, rename func() error) error
	// Settle notes how the command has left the paths that it is done with, so that
	// what happens to them later is not taken for its doing. inCall says whether a
	// thread may still be in its last call. Settle reports whether any path is left.
	Settle(inCall func(thread int) bool) (more bool)
	// Detach keeps the Keeper going after its call, for a background job that stop
	// ends. The job calls finish when it has ended.
	Detach(stop func()) (finish func())
	// Notes returns what the model should know, such as a change that was refused. Each comes once.
	Notes() []string
	// Turn names the turn that is under way, for other things than files that undo takes back.
	Turn() Turn
}

// Turn is the stretch of a session between two checkpoints.
type Turn struct {
	Session string
	// Checkpoint is the number of the one that it began at.
	Checkpoint int64
}

// SettleSoon and SettleRarely bound the wait between two calls to Keeper.Settle.
const (
	SettleSoon   = time.Millisecond
	SettleRarely = 250 * time.Millisecond
)
