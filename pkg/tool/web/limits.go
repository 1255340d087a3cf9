package web

import "time"

const (
	// MaxBytes is how much of a response web_fetch reads, after decompression. The rest is cut, and the model is told.
	MaxBytes = 5 << 20
	// MaxRedirects is how many redirects web_fetch follows.
	MaxRedirects = 10
	// Timeout is how long web_fetch waits for a whole page.
	Timeout = 30 * time.Second
)
