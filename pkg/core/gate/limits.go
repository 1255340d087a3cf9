package gate

import "time"

const (
	// MaxHold is how long a command is held for a question that came up as it ran. It is then ended, and the question stays.
	MaxHold = time.Hour
	// MaxHostQuestions is how many hosts one command may ask about. Further ones are refused.
	MaxHostQuestions = 8
	// MaxJobWait is how long a background job's connection waits for a call that can put its question to the user.
	MaxJobWait = time.Minute
	// MaxResultBytes is how much of a tool's output the model sees: its head and its true tail. The command runs on.
	MaxResultBytes = 32 << 10
	// MaxSpoolBytes is how much of a tool's output stays readable on disk, as an artifact of the session.
	MaxSpoolBytes = 64 << 20
	// MaxLiveBytes is how much of a tool's output is streamed to watchers while it runs.
	MaxLiveBytes = 256 << 10
	// MaxParallelCalls is how many read-only calls of one message run at once. The others wait their turn.
	MaxParallelCalls = 8
)
