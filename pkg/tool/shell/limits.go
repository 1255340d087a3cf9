package shell

import "time"

const (
	// MaxCommandBytes is the length of a command line. Write a longer script to
	// a file and run that.
	MaxCommandBytes = 100 << 10

	// DefaultTimeout is how long a command is waited for, if it names no timeout. It then
	// goes on as a job.
	DefaultTimeout = 2 * time.Minute

	// MaxTimeout is the longest timeout that a command may name, and how long one may go
	// on that became a job by outlasting its wait.
	MaxTimeout = 24 * time.Hour

	// MaxTypedBytes is how much one call may type into a job's terminal.
	MaxTypedBytes = 4000

	// MaxSessionJobs is how many background jobs one session may have running.
	MaxSessionJobs = 8

	// MaxJobs is how many background jobs may run at once, in all sessions. As
	// many ended ones are remembered.
	MaxJobs = 64

	// MaxJobOutput is how much unread output a background job keeps. Older
	// output is dropped, and the next read says how much.
	MaxJobOutput = 64 << 10

	// MaxJobWait is how long one read may wait for a background job to end.
	MaxJobWait = 10 * time.Minute
)
