package notes

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

// spaces is an endless file.
type spaces struct{}

func (spaces) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte(" "), min(len(p), 1<<20))), nil
}

func TestAFileJustPastItsLimitIsRefused(t *testing.T) {
	pt.Slow(t, "it reads 256 MiB")
	t.Parallel()
	if _, err := Read(t.Context(), "a.jsonl", io.LimitReader(spaces{}, MaxLinesFileBytes+1)); !strings.Contains(fmt.Sprint(err), "notes.MaxLinesFileBytes") {
		t.Errorf("got %v", err)
	}
	for name, size := range map[string]int64{"a.txt": MaxFileBytes, "a.jsonl": MaxFileBytes + 1} {
		if _, err := Read(t.Context(), name, io.LimitReader(spaces{}, size)); err != nil {
			t.Error(err)
		}
	}
}
