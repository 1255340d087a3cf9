package sandbox

import "time"

const (
	// MaxScanFolders is how many folders of a workspace, nearest the top first,
	// are searched for credential files to mask. A result says when there were more.
	MaxScanFolders = 50_000

	// MaxGuardedPaths is how many credential files, repositories and files that
	// run later the sandbox guards in one workspace. Past it, commands are refused.
	MaxGuardedPaths = 2_000

	// CacheLifetime is how long a workspace's temp folder and build caches are
	// kept after its last command.
	CacheLifetime = 14 * 24 * time.Hour
)
