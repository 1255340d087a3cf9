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
	// That interval is this long for each open stream.
	readSpacing = 500 * time.Microsecond
	// Reads are due on a common beat, so that the daemon wakes once for several.
	readBeat = 10 * time.Millisecond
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
		wait := time.Duration(open) * readSpacing
		time.Sleep(wait - time.Duration(time.Now().Add(wait).UnixNano())%readBeat)
	}
	n, err := r.Reader.Read(p)
	r.caughtUp = n < min(backlogBytes, len(p))
	return n, err
}
