package embed

import "time"

const (
	// EndpointTimeout is how long an embeddings endpoint has to answer.
	EndpointTimeout = time.Minute
	// MaxTokens is how many word pieces of a memory the built-in model reads. The rest is found by keyword only.
	MaxTokens = 256
	// MaxEndpointTextBytes is how much of a memory is sent to an embeddings endpoint. The rest is found by keyword only.
	MaxEndpointTextBytes = 4000
	// MaxDimensions is the longest vector that an embeddings endpoint may return.
	MaxDimensions = 8192
)
