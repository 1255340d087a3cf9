package compact

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/palyra/palyra/pkg/model"
)

// Pitfall 3.
func TestAnyLengthOfHistoryIsSummarizedInBoundedPieces(t *testing.T) {
	const window = 2000
	for _, pieces := range []int{MaxPieces, MaxPieces + 1} {
		lines := slices.Repeat([]line{{user, strings.Repeat("later ", window/6)}}, pieces)
		lines[0].what = "FIRST " + lines[0].what
		var asked []string
		_, err := summarize(t.Context(), "", lines, Options{Window: window, Ask: func(_ context.Context, r model.Request) (string, error) {
			if asked = append(asked, r.Messages[0].Parts[0].Text); model.EstimateTokens(r) > window {
				t.Errorf("a request of %d tokens does not fit", model.EstimateTokens(r))
			}
			return "so far", nil
		}})
		if err != nil || len(asked) != MaxPieces || strings.Contains(asked[0], "<summary_so_far>") != (pieces > MaxPieces) {
			t.Fatalf("%d pieces took %d calls, %v", pieces, len(asked), err)
		}
		if !strings.Contains(asked[0], "FIRST") {
			t.Errorf("of %d pieces, the oldest is lost: %.300q", pieces, asked[0])
		}
	}
}
