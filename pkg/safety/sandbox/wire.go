package sandbox

import (
	"slices"

	"github.com/palyra/palyra/pkg/base/disk"
)

// The daemon sends the helper two descriptors for each command: a socket of the
// command's own, and the pipe for its output. On that socket it writes a
// request and later a goAhead. It reads one byte, with the listener of a supervised command,
// then one reply when the command has started and one when it has ended.
// Closing the socket, or its writing half, ends the command.

type request struct {
	Argv, Env []string
	Dir       string
	// Terminal says that the descriptor for its output is a terminal, which it reads too.
	Terminal bool
	// Plan is nil for a command that is not confined.
	Plan *plan
	// Socket asks for a socket in place of a command. It comes back as a listener does.
	Socket *socketOrder `json:",omitempty"`
}

// A socketOrder asks for a TCP socket in a workspace's network namespace.
type socketOrder struct {
	Place  string
	Family int
}

// goAhead starts the command. Without it, nothing runs.
type goAhead struct{}

type reply struct {
	Error     string `json:",omitempty"`
	PID       int    `json:",omitempty"`
	Code      int    `json:",omitempty"`
	Leftovers bool   `json:",omitempty"`
	// Unsupervised, in the helper's first reply, says why its commands cannot be supervised.
	Unsupervised string `json:",omitempty"`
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
	// Blank are settings files outside the sandbox that read as empty, at the basic level.
	Blank []string
	// Reserve are paths to keep as they are, which no mount can cover: symlinks, and those that do not exist.
	Reserve []string
	// Pin are those of Freeze and Reserve whose folders must not be renamed, since only their place makes them run.
	Pin []string
	// Git are the git folders whose data is writable.
	Git []string
	// Kept are the folders beside the workspace whose changes are kept for undo.
	Kept []string
	// Masks is the folder with what is shown in place of each of Mask, at the full level.
	Masks string
	// Supervised means that the daemon answers the system calls that would change files.
	Supervised bool
	// Network means that the daemon answers its connect and listen. The two after it stay in the daemon.
	Network    bool
	neighbours *neighbours
	launcher   *launcher
	// GitWrite means that the command may commit.
	GitWrite bool
}

// hides reports whether path is in a hidden folder, and not in one opened inside that.
func (p *plan) hides(path string) bool {
	return slices.ContainsFunc(p.Hide, func(hidden string) bool {
		return disk.Within(hidden, path) && !slices.ContainsFunc(p.Write, func(open string) bool { return disk.Within(hidden, open) && disk.Within(open, path) })
	})
}
