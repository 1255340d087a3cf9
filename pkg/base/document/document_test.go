package document

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
)

func TestADocumentWaitsItsTurnButNotForEver(t *testing.T) {
	defer func(shared chan struct{}) { readers = shared }(readers)
	synctest.Test(t, func(t *testing.T) {
		readers = make(chan struct{}, cap(readers))
		for range MaxReaders {
			readers <- struct{}{}
		}
		if _, err := Read(t.Context(), "a.pdf", []byte("%PDF-"), Span{}); !strings.Contains(fmt.Sprint(err), "document.Timeout") {
			t.Errorf("got %v", err)
		}
	})
}
