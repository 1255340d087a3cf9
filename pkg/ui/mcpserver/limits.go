package mcpserver

import "time"

const (
	// DefaultWait is how long session_prompt and run_wait wait before they return a run that is still going.
	// Most MCP clients give up after a minute.
	DefaultWait = 50 * time.Second
	// MaxWait is the longest that wait_seconds may ask for.
	MaxWait = time.Hour
	// MaxExportBytes is the size of the largest session that session_export returns. `palyra sessions export` has no limit.
	MaxExportBytes = 4 << 20
	// MaxImportBytes is the size of the largest file that `palyra mcp import` reads.
	MaxImportBytes = 32 << 20
)
