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
	// MaxParallelSubtasks is how many sub-tasks of one run work at once. The others wait their turn.
	MaxParallelSubtasks = 8
	// MaxOpenSubtasks is how many sub-tasks of one run may be at work, waiting or parked.
	MaxOpenSubtasks = 64
	// DefaultRounds is how often the command of --until is tried, unless --max-rounds says.
	DefaultRounds = 10
	// MaxRounds is the most that --max-rounds may say.
	MaxRounds = 100
	// MaxAttempts is how many attempts at one prompt may be started together.
	MaxAttempts = 16
	// StaleAfter is how long ago a run may have been interrupted and still be resumed unasked.
	StaleAfter = time.Hour
	// MaxPlanItems is the most items in a plan.
	MaxPlanItems = 100
	// MaxChoices is the most choices that a question of ask_user offers.
	MaxChoices = 9
	// MaxAddedFolders is how many folders --add-dir may add to a run's workspace.
	MaxAddedFolders = 16
	// MaxSchemaBytes is the size of an output schema.
	MaxSchemaBytes = 64 << 10
	// MaxSchemaRetries is how often the model is asked again for an answer that fits the output schema.
	MaxSchemaRetries = 3
)
