package workspace

const (
	// DefaultQuota is the disk space for all checkpoints, unless checkpoints.quota sets another.
	// Past it the oldest are dropped. A change whose old content still does not fit asks first.
	DefaultQuota = 4 << 30
	// DefaultMinFreeSpace is how much of the disk checkpoints leave free, unless
	// checkpoints.min_free_space sets another.
	DefaultMinFreeSpace = 512 << 20
	// MaxEntries is the most files and folders that a scan covers, where nothing supervises
	// commands. In a larger workspace a command that may change files asks first.
	MaxEntries = 250_000
	// MaxGeneratedEntries is the most files that a scan copies of one generated folder, such
	// as node_modules, on a disk that has no clones. A larger one is not covered, and nothing asks.
	MaxGeneratedEntries = 2_000
	// MaxListed is how many paths of one folder a rollback lists as deleted, recreated or left
	// alone. More become one line with a count. It lists ten times as many restored files.
	MaxListed = 20
	// MaxDiffTotal is how much diff one list of changes or one rollback preview
	// holds. The paths after that are listed without theirs.
	MaxDiffTotal = 4 << 20
	// MaxDiffFileBytes is the size of the largest file whose change is shown as a diff. A larger one is listed as binary, and is undone all the same.
	MaxDiffFileBytes = 4 << 20
)
