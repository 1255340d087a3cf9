package memory

import (
	"fmt"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/tool"
)

// Pitfall 27.
func TestAResultNamesItsSource(t *testing.T) {
	t.Parallel()
	f := newFixture(t, noModel())
	f.ingest(&v1.MemoryItem{Key: "k", Text: "The dog is Biscuit", Source: "pets.md"})
	recalled := f.Recall(f.ctx, &tool.Env{Principal: access.OwnerPrincipal}, "my dog")
	if hit := f.want("dog", "k").Hits[0]; hit.Source != "pets.md" || !strings.Contains(recalled, "from pets.md") {
		t.Errorf("a search gives %v, and recall %q", hit, recalled)
	}
}

func TestWhatIsExactlyAtEachLimitIsTaken(t *testing.T) {
	t.Parallel()
	f, label := newFixture(t, noModel()), strings.Repeat("k", MaxLabelBytes)
	item := &v1.MemoryItem{Text: strings.Repeat("dog ", MaxTextBytes/4-1) + "dogs", Key: label, Source: label}
	for i := range MaxTags {
		item.Tags = append(item.Tags, fmt.Sprint(i))
	}
	f.ingest(item)
	f.wantFor(&v1.SearchMemoryRequest{Query: strings.Repeat("dog ", MaxQueryBytes/4-1) + "dogs", Limit: MaxHits}, label)
}
