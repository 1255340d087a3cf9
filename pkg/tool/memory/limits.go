package memory

const (
	// MaxTextBytes is the longest text of one memory. `palyra memory import` cuts longer texts into pieces.
	MaxTextBytes = 32 << 10
	// MaxLabelBytes is the longest key, source or tag of a memory.
	MaxLabelBytes = 4096
	// MaxTags is the most tags on one memory.
	MaxTags = 32
	// MaxIngestItems is the most memories that one request may store.
	MaxIngestItems = 20000
	// MaxQueryBytes is the longest query of a memory search. Recall reads this much of a prompt, from both its ends.
	MaxQueryBytes = 4096
	// MaxQueryTerms is how many different words of a query are looked up. Its meaning is still taken from the whole.
	MaxQueryTerms = 64
	// MaxHits is the most hits that one memory search gives.
	MaxHits = 1000
	// MaxPinnedBytes is how much the pinned notes of one scope may take in a prompt, about 1,000 tokens.
	MaxPinnedBytes = 4096
	// MaxRecallItems is the most memories that are added to a prompt.
	MaxRecallItems = 5
	// MaxRecallBytes is the most text that recall adds to a prompt, about 500 tokens.
	MaxRecallBytes = 2048
)
