package api

import "time"

const (
	// MaxRequestBytes is the largest request message.
	MaxRequestBytes = 32 << 20
	// MaxRequestValues is how many fields and list items one request may have, where a message or a list counts as eight.
	MaxRequestValues = 1_500_000
	// MaxPollWait is the longest that ListRunEvents waits for an event. A request for longer gets this.
	MaxPollWait = 5 * time.Minute
	// MaxListedFiles is the most files of a workspace that ListWorkspaceFiles lists. The rest are left out.
	MaxListedFiles = 50_000
)
