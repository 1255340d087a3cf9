package sandbox

import "time"

const (
	// MaxScanFolders is how many folders of a workspace, nearest the top first,
	// are searched for credential files to mask. A result says when there were more.
	MaxScanFolders = 50_000

	// MaxGuardedPaths is how many credential files, repositories and files that
	// run later the sandbox guards in one workspace. Past it, commands are refused.
	MaxGuardedPaths = 2_000

	// MaxSharedMemoryFiles is how many semaphores and pieces of shared memory a command may have
	// named at once, at the basic level. Past it, making one fails with ENOSPC.
	MaxSharedMemoryFiles = 256

	// MaxCacheBytes is how much the temp folders and build caches of all workspaces may hold together.
	// Past it, those used longest ago are emptied.
	MaxCacheBytes = 20 << 30

	// MinFreeBytes is how much of their disk the temp folders and caches leave free, or a tenth of a
	// disk too small for that. A command that goes on filling them is ended.
	MinFreeBytes = 1 << 30

	// CacheLifetime is how long a workspace's temp folder and build caches are
	// kept after its last command.
	CacheLifetime = 14 * 24 * time.Hour
)
