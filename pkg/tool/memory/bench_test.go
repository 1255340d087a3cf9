package memory

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/model/embed"
	"github.com/palyra/palyra/pkg/model/embed/embedtest"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/ui/cli/notes"
)

// BenchmarkRecallAt10 imports each N.items.jsonl in PALYRA_RECALL_SET into an
// empty store, and asks the questions in N.questions.jsonl. The target is 0.68.
func BenchmarkRecallAt10(b *testing.B) {
	set := os.Getenv("PALYRA_RECALL_SET")
	if set == "" {
		b.Skip("PALYRA_RECALL_SET does not name the folder of a recall set")
	}
	var sum, count float64
	for _, path := range must(filepath.Glob(filepath.Join(set, "*.items.jsonl"))) {
		f := newFixture(b, config.Memory{Model: embedtest.Folder(b)})
		f.ingest(must(notes.Read(b.Context(), path, bytes.NewReader(must(os.ReadFile(path))))).Items...)
		f.reindex()
		for line := range bytes.Lines(must(os.ReadFile(strings.TrimSuffix(path, "items.jsonl") + "questions.jsonl"))) {
			var q struct {
				Question string
				Evidence []string
			}
			must(0, json.Unmarshal(line, &q))
			for _, hit := range must(f.Search(f.ctx, &v1.SearchMemoryRequest{Query: q.Question})).Hits {
				if slices.Contains(q.Evidence, hit.Key) {
					sum += 1 / float64(len(q.Evidence))
				}
			}
			count++
		}
	}
	if b.ReportMetric(sum/count, "recall@10"); !(sum/count >= 0.68) {
		b.Errorf("got recall@10 of %.3f over %.0f questions, want 0.68", sum/count, count)
	}
}

// crowd returns a maker of vectors shaped like real ones: each mixes three real
// embeddings of short notes, so the 100,000 lie in close clusters.
func crowd(b *testing.B, model embed.Model) func(i int) []float32 {
	var texts []string
	for who := range strings.SplitSeq("My sister,The backup job,Our landlord,The staging server,A customer,The dog,This recipe,The train,Her doctor,The compiler", ",") {
		for what := range strings.SplitSeq("fails on Mondays,needs more salt,moved to Lisbon,costs too much,is allergic to nuts,was upgraded,hates the rain,runs late,wants a refund,uses port 8080", ",") {
			texts = append(texts, who+" "+what)
		}
	}
	seeds := must(model.Embed(b.Context(), texts))
	return func(i int) []float32 {
		random, v := rand.New(rand.NewPCG(uint64(i), 1)), make([]float32, len(seeds[0]))
		for range 3 {
			share := random.Float32()
			for j, x := range seeds[random.IntN(len(seeds))] {
				v[j] += share * x
			}
		}
		return unit(v)
	}
}

// BenchmarkSearchOf100000 times a whole search by keyword, where a tenth of the items match.
func BenchmarkSearchOf100000(b *testing.B) {
	f := newFixture(b, noModel())
	for batch := range 10 {
		items := make([]*v1.MemoryItem, 10000)
		for i := range items {
			items[i] = &v1.MemoryItem{Text: fmt.Sprintf("Ticket T%d of team%d is about the backup", batch*len(items)+i, i%10), Source: "tickets"}
		}
		f.ingest(items...)
	}
	for b.Loop() {
		if hits := must(f.Search(f.ctx, &v1.SearchMemoryRequest{Query: "what did team3 do in T4013?"})).Hits; !strings.Contains(hits[0].Text, "T4013 ") {
			b.Fatalf("got %v first", hits[0])
		}
	}
}

// BenchmarkVectorTop10Of100000 has the targets 10 ms, 0.95 of exact search's results, and 100 MiB.
func BenchmarkVectorTop10Of100000(b *testing.B) {
	const items, queries = 100000, 20
	f := newFixture(b, config.Memory{Model: embedtest.Folder(b)})
	vector := crowd(b, must(f.cfg.Model()))
	probes, exact := make([][]float32, queries), make([][]match, queries)
	for q := range probes {
		probes[q] = vector(items + q)
	}
	must(0, f.cfg.DB.Write(f.ctx, store.Lazy, func(tx *store.Tx) error {
		for i := range items {
			v := vector(i)
			must(tx.Exec("INSERT INTO memories VALUES (?1, ?1, 'owner', '', NULL, ?1, '', '[]', NULL, 'm', ?2, x'', 0)", i, []byte(embed.Compress(v))))
			for q, probe := range probes {
				if m := (match{int64(i), cosine(v, probe)}); i < 10 || m.score > exact[q][9].score {
					exact[q] = slices.SortedFunc(slices.Values(append(exact[q], m)), byScore)[:min(i+1, 10)]
				}
			}
		}
		return nil
	}))
	top := func(q int) []match {
		return must(f.nearest(f.ctx, "m", access.OwnerPrincipal, []string{""}, probes[q], nil, 10))
	}
	before, agreed := heap(), 0.0
	for q := range probes {
		for _, got := range top(q) {
			if slices.ContainsFunc(exact[q], func(m match) bool { return m.position == got.position }) {
				agreed++
			}
		}
	}
	added := heap() - before
	for q := 0; b.Loop(); q++ {
		top(q % queries)
	}
	b.ReportMetric(added, "MiB")
	if b.ReportMetric(agreed/(10*queries), "of-exact"); agreed/(10*queries) < 0.95 || added >= 100 {
		b.Errorf("got %.3f of exact search in %.0f MiB", agreed/(10*queries), added)
	}
}

func heap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapInuse) / (1 << 20)
}

func cosine(a, b []float32) (sum float64) {
	for i, x := range a {
		sum += float64(x * b[i])
	}
	return sum
}

func unit(v []float32) []float32 {
	length := float32(math.Sqrt(cosine(v, v)))
	for i := range v {
		v[i] /= length
	}
	return v
}
