package web

import "time"

const (
	// MaxBytes is how much of a response web_fetch reads, after decompression. The rest is cut, and the model is told.
	MaxBytes = 5 << 20
	// MaxPDFTextBytes is about how much text web_fetch gives of a PDF at once, in whole pages. The result says how to get the rest.
	MaxPDFTextBytes = 28 << 10
	// MaxRedirects is how many redirects web_fetch follows.
	MaxRedirects = 10
	// Timeout is how long web_fetch waits for a whole page, and web_search for its results.
	Timeout = 30 * time.Second
	// MaxQueryBytes is the longest query of a web search.
	MaxQueryBytes = 400
	// MaxResults is the most results that one web search gives.
	MaxResults = 20
)
