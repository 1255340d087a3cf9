package prompt

const (
	// MaxFileBytes is how much of an AGENTS.md or a SKILL.md the model gets. It is told that the rest is cut.
	MaxFileBytes = 30 << 10
	// MaxSkills is the most skills that are listed to the model. The others can still be asked for by name.
	MaxSkills = 100
)
