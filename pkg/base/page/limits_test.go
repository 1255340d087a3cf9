package page

import (
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

func TestAPageHasItsSizeAndTheTokenLeadsOn(t *testing.T) {
	all := make([]int, MaxSize+1)
	for asked, want := range map[int32]int{0: DefaultSize, MaxSize: MaxSize, MaxSize + 1: MaxSize} {
		first, token, _ := Of(all, &v1.ListSessionsRequest{PageSize: asked})
		rest, last, err := Of(all, &v1.ListSessionsRequest{PageSize: MaxSize, PageToken: token})
		if len(first) != want || len(rest) != len(all)-want || last != "" || err != nil {
			t.Errorf("asking for %d gave %d, then %d and %q, %v", asked, len(first), len(rest), last, err)
		}
	}
}
