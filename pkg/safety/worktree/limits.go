package worktree

const (
	// MaxFiles is the most files that a copy starts with.
	MaxFiles = 1_000_000
	// MaxTextBytes is the size of the largest file that is merged line by line, or shown as a diff. A larger one is
	// applied whole, and is a conflict if both sides have changed it.
	MaxTextBytes = 16 << 20
	// MaxParcelBytes is how much of one copy's unapplied work a backup holds. Past it the largest files are left out, and `backup create` says so.
	MaxParcelBytes = 128 << 20
	// MinFreeSpace is how much of the disk a new copy leaves free. On a small disk it is a tenth.
	MinFreeSpace = 512 << 20
)
