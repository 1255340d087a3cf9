package acp

import (
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

func FuzzHunksArePartsOfBothFiles(f *testing.F) {
	f.Add("a\nb", "a\nc\n")
	f.Add("", "new\n")
	f.Add("-- x\n@@ y\n1\n2\n3\n4\n5\n6\n7\n8\n9\n", "++ x\n@@ y\n1\n2\n3\n4\n5\n6\n7\n8\n\\ nine")
	f.Fuzz(func(t *testing.T, before, after string) {
		hunks(before) // any text is safe to parse
		all := hunks(udiff.Unified("a", "b", before, after))
		if (len(all) == 0) != (before == after) {
			t.Errorf("got %d hunks", len(all))
		}
		for _, h := range all {
			if !strings.Contains(before, h.before) || !strings.Contains(after, h.after) || h.before == h.after {
				t.Errorf("got %+v", h)
			}
		}
	})
}
