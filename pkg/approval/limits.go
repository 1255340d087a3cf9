package approval

const (
	// MaxReasonBytes is the longest reason in the answer to an approval.
	MaxReasonBytes = 8 << 10
	// MaxWatchBacklog is how many approvals a watcher may fall behind before its stream is ended.
	MaxWatchBacklog = 1024
)
