package prompt

const (
	// MaxFileBytes is how much of an AGENTS.md, or of a file that it imports, the model gets. It is told that the
	// rest is cut. A longer skill comes in parts of this size.
	MaxFileBytes = 30 << 10
	// MaxImports is how many files one AGENTS.md or command brings in with @, all levels together. The model is
	// told of the others.
	MaxImports = 20
	// MaxSkillBytes is how much of a skill, of a file of one, or of a command the model can get.
	MaxSkillBytes = 512 << 10
	// MaxSkills is the most skills that are listed to the model. The others can still be asked for by name.
	MaxSkills = 100
	// MaxDescriptionRunes is how many characters of a skill's description are listed.
	MaxDescriptionRunes = 1024
	// SmallWindow is the largest window, in tokens, whose model gets the short prompt and fewer tools.
	SmallWindow = 16 << 10
)
