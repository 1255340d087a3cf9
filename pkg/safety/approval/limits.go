package approval

const (
	// MaxAnswerBytes is the length of a question or a plan that the model puts to a person, and of the answer.
	MaxAnswerBytes = 24 << 10
	// MaxReasonBytes is the longest reason in the answer to an approval.
	MaxReasonBytes = 8 << 10
	// MaxWatchBacklog is how many approvals a watcher may fall behind before its stream is ended.
	MaxWatchBacklog = 1024
)
