package sandbox

import (
	"slices"

	"github.com/palyra/palyra/pkg/fspath"
)

// The daemon sends the helper two descriptors for each command: a socket of the
// command's own, and the pipe for its output. On that socket it writes a
// request and later a goAhead, and reads one reply when the command has started
// and one when it has ended. Closing the socket, or its writing half, ends the command.

type request struct {
	Argv, Env []string
	Dir       string
	// Plan is nil for a command that is not confined.
	Plan *plan
}

// goAhead starts the command. Without it, nothing runs.
type goAhead struct{}

type reply struct {
	Error     string `json:",omitempty"`
	PID       int    `json:",omitempty"`
	Code      int    `json:",omitempty"`
	Leftovers bool   `json:",omitempty"`
}

// plan is what a confined command may touch. Paths have no symlinks in them.
// Where two entries cover a path, the deeper one holds.
type plan struct {
	Level Level
	// Place names the workspace. Its commands share a loopback.
	Place string
	// Version changes when a path in the plan may be another file than before.
	Version uint64
	// Read is readable, Write is writable too, and Hide is neither.
	Read, Write, Hide []string
	// Links are other names for paths in Read: a symlink, and where it leads.
	Links [][2]string
	// Tmp is the temp folder.
	Tmp string
	// Freeze and Mask are the files in the workspace to keep read-only and to
	// hide. Landlock alone can do neither.
	Freeze, Mask []string
	// GitWrite means that the command may commit.
	GitWrite bool
}

// hides reports whether path is in a hidden folder, and not in one opened inside that.
func (p *plan) hides(path string) bool {
	return slices.ContainsFunc(p.Hide, func(hidden string) bool {
		return fspath.Within(hidden, path) && !slices.ContainsFunc(p.Write, func(open string) bool { return fspath.Within(hidden, open) && fspath.Within(open, path) })
	})
}
