//go:build unix

package workspace

import (
	"slices"
	"testing"
)

func TestAPinKeepsEveryBlobAndHoldsNoCallBack(t *testing.T) {
	w := newWorld(t, ":")
	w.settings.Quota.Bytes = 100000
	write := func() { w.turn(); w.agent("head -c 20000 /dev/urandom >f") }
	write()
	release, err := w.Pin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	first := w.blobFiles()[0]
	for range 6 {
		write()
	}
	if !slices.Contains(w.blobFiles(), first) {
		t.Error("a blob was collected under a pin")
	}
	release()
	if write(); slices.Contains(w.blobFiles(), first) {
		t.Error("the oldest blob outlived the pin")
	}
}
