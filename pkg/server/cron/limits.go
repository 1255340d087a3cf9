package cron

import "time"

const (
	// MaxRoutines is the most routines that one principal may have.
	MaxRoutines = 20000
	// MaxPromptBytes is the longest prompt of a routine.
	MaxPromptBytes = 64 << 10
	// MaxNameBytes is the longest name of a routine.
	MaxNameBytes = 200
	// MaxRetries is the most retries that a routine may ask for.
	MaxRetries = 10
	// MaxBackoff is the longest wait before a routine's retry.
	MaxBackoff = 24 * time.Hour
	// MaxTimeout is the longest timeout of a routine.
	MaxTimeout = 7 * 24 * time.Hour
	// MaxFailures is how many slots of a routine may fail in a row. Then it pauses.
	MaxFailures = 5
	// MaxWorking is how many routines work at once. Others wait their turn.
	MaxWorking = 16
	// MaxLateness is how long after its time a slot may be noticed. Later than that, it counts as missed.
	MaxLateness = time.Minute
	// MaxHistory is how many records of its slots a routine keeps. The oldest go first; their sessions stay.
	MaxHistory = 10000
	// MaxNotesBytes is the most notes that a routine keeps between runs, and the most of its last answer.
	MaxNotesBytes = 16 << 10
	// MinQuestionWait is the least that a routine's question waits, unless its --question-timeout says.
	MinQuestionWait = time.Hour
	// MaxQuestionWait is the most that a routine's question waits, unless its --question-timeout says.
	MaxQuestionWait = 24 * time.Hour
	// DefaultTimeout is how long a routine's run may take, unless its --timeout says. Waiting for an approval does not end it.
	DefaultTimeout = 30 * time.Minute
)
