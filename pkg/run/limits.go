package run

import "time"

const (
	// MaxPromptBytes is the longest text of a prompt.
	MaxPromptBytes = 4 << 20
	// DefaultMaxTurns is how many answers the model may give in one run, unless run.max_turns says.
	DefaultMaxTurns = 200
	// MaxActiveRuns is how many runs may work at once. Queued and parked runs don't count.
	MaxActiveRuns = 256
	// MaxQueuedRuns is how many prompts may wait in one session's queue.
	MaxQueuedRuns = 100
	// MaxContinuations is how often --auto-resume on-continuation takes one run past a token or turn limit.
	MaxContinuations = 3
	// MaxRepeats is how often the model may make the same calls and get the same results, in a row, before the run is stopped.
	MaxRepeats = 5
	// MaxCrashes is how many crashes of the daemon a run may meet, with no tool call finished between them, before it is failed.
	MaxCrashes = 5
	// MaxDelegationDepth is how deep sub-tasks may nest. The deepest is not offered the delegate tool.
	MaxDelegationDepth = 2
	// StaleAfter is how long ago a run may have been interrupted and still be resumed unasked.
	StaleAfter = time.Hour
	// MaxPlanItems is the most items in a plan.
	MaxPlanItems = 100
)
