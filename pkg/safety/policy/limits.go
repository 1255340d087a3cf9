package policy

const (
	// MaxParts is how many commands and redirections of one command line are
	// judged, with 20 words or files for each. A line with more counts as not understood.
	MaxParts = 1_000

	// MaxNesting is how deep brackets, and commands that run other commands, may
	// nest in a command line. A deeper line counts as not understood.
	MaxNesting = 64
)
