package embed

import (
	"slices"
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/config"
	"github.com/palyra/palyra/pkg/embed/embedtest"
)

func TestTheModelReadsOnlyTheStartOfALongText(t *testing.T) {
	t.Parallel()
	m := mustModel(t, source(t, config.Memory{Model: embedtest.Folder(t)}, nil))
	const markers = 2
	for past := range 2 {
		start := strings.Repeat("a ", MaxTokens-markers-1+past)
		got, err := m.Embed(t.Context(), []string{start + "dog", start + "car"})
		if err != nil || slices.Equal(got[0], got[1]) != (past == 1) {
			t.Errorf("%d past the limit, the last word is misjudged: %v", past, err)
		}
	}
}
