package workspace

const (
	// DefaultQuota is the disk space for all checkpoints, unless checkpoints.quota
	// sets another. Past it the oldest are dropped, and a larger workspace has no undo.
	DefaultQuota = 4 << 30
	// DefaultMaxFileSize is the largest file that checkpoints capture, unless
	// checkpoints.max_file_size sets another.
	DefaultMaxFileSize = 64 << 20
	// DefaultMinFreeSpace is how much of the disk checkpoints leave free, unless
	// checkpoints.min_free_space sets another.
	DefaultMinFreeSpace = 512 << 20
	// MaxIgnoredFileSize is the largest file matched by .gitignore that is
	// captured around a command.
	MaxIgnoredFileSize = 1 << 20
	// MaxEntries is the most files and folders, outside ignored folders, that a
	// workspace root can have and still get undo for commands.
	MaxEntries = 250_000
	// MaxDiffTotal is how much diff one list of changes or one rollback preview
	// holds. The paths after that are listed without theirs.
	MaxDiffTotal = 4 << 20
	// MaxDiffFileBytes is the size of the largest file whose change is shown as a diff. A larger one is listed as binary, and is undone all the same.
	MaxDiffFileBytes = 4 << 20
)
