package session

const (
	// MaxNameBytes is the longest key or label of a session.
	MaxNameBytes = 256
	// MaxQueryBytes is the longest query of a search over transcripts.
	MaxQueryBytes = 1 << 10
)
