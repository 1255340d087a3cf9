package executor

import (
	"sync"
	"testing"
)

func TestWithoutALinkTheLatestOutputIsKeptAndItsOffsetKnown(t *testing.T) {
	n := new(node)
	c := &call{changed: sync.NewCond(&n.mu)}
	for _, size := range []int{MaxKeptOutputBytes, MaxKeptOutputBytes} {
		_, _ = callWriter{n, c}.Write(make([]byte, size))
	}
	_, _ = callWriter{n, c}.Write([]byte("!"))
	c.link = new(link)
	if first := n.next(c.link, c).GetOutput(); len(c.output) != MaxKeptOutputBytes || c.output[len(c.output)-1] != '!' || first.Offset != MaxKeptOutputBytes+1 {
		t.Errorf("kept %d bytes, from %d", len(c.output), first.Offset)
	}
}
