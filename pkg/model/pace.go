package model

import (
	"io"
	"sync/atomic"
	"time"
)

const (
	// With more streams than this open, each is read at intervals.
	unpacedStreams = 20
	// unpacedBytes of each answer are read as they come.
	unpacedBytes = 256
	// readSpacing is how often any one of them is read.
	readSpacing = 500 * time.Microsecond
	// A read that brings this much may have left more behind.
	backlogBytes = 2 << 10
)

// pacedReader lets deltas gather while many streams are open. Waking for each
// delta would take most of the daemon's time then, and delay the first tokens of
// new runs, though watchers get text only in longer pieces anyway.
type pacedReader struct {
	io.Reader
	open *atomic.Int64
	// begun reports whether the answer is past its start.
	begun    func() bool
	caughtUp bool
}

func (r *pacedReader) Read(p []byte) (int, error) {
	if open := r.open.Load(); open > unpacedStreams && r.caughtUp && r.begun() {
		time.Sleep(time.Duration(open) * readSpacing)
	}
	n, err := r.Reader.Read(p)
	r.caughtUp = n < min(backlogBytes, len(p))
	return n, err
}
