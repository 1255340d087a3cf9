package model

import (
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

func TestOnlyATrickleAmongManyStreamsIsPaced(t *testing.T) {
	trickle := func() io.Reader { return iotest.OneByteReader(strings.NewReader("abc")) }
	for name, c := range map[string]struct {
		body   io.Reader
		open   int64
		begun  bool
		pauses int64
	}{
		"few streams":             {trickle(), unpacedStreams, true, 0},
		"before the first output": {trickle(), 200, false, 0},
		"a backlog":               {strings.NewReader(strings.Repeat("x", 64<<10)), 200, true, 0},
		"a trickle":               {trickle(), 200, true, 3},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, began := &pacedReader{Reader: c.body, open: new(atomic.Int64), begun: func() bool { return c.begun }}, time.Now()
			r.open.Store(c.open)
			_, _ = io.Copy(io.Discard, r)
			if got, want := time.Since(began), time.Duration(c.pauses*c.open)*readSpacing; got != want {
				t.Errorf("%s: paused for %v on the fake clock, want %v", name, got, want)
			}
		})
	}
}
