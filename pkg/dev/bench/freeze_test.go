package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

func prose(rng *rand.Rand, words int) string {
	var text strings.Builder
	for range words {
		fmt.Fprintf(&text, "w%x ", rng.IntN(50_000))
	}
	return text.String()
}

// It compares another run's steps during a large removal with its steps just before. It reports the
// ratio of their means, which a single freeze would show in, and the slowest step.
func BenchmarkStepBesideARemoval3x(b *testing.B) {
	const steps, reads = 20, 100
	for _, removal := range []string{"10000 memories", "a large session"} {
		b.Run(removal, func(b *testing.B) {
			arrivals := make(chan time.Time, steps+1)
			h, _ := pt.WithModel(b, func(r modeltest.Request) modeltest.Turn {
				if r.LastUserText == "read" && r.Step == 0 {
					var turn modeltest.Turn
					for i := range reads {
						turn.Calls = append(turn.Calls, modeltest.Call{Name: "read_file", Input: fmt.Sprintf(`{"path":"%d.txt"}`, i)})
					}
					return turn
				}
				if r.LastUserText == "step" {
					arrivals <- time.Now()
				}
				if r.LastUserText == "read" || r.Step == steps {
					return pt.Say("Done.")
				}
				return pt.Shell(fmt.Sprint("echo ", r.Step))
			})
			h.Configure("[memory]\nrecall = false\n[models.'openai/scripted']\ncontext_window = 10000000\n[run.budget]\nrun_tokens = 1000000000")
			c, rng, ctx := h.Client(), rand.New(rand.NewPCG(1, 1)), b.Context()
			check := func(_ any, err error) {
				if err != nil {
					b.Error(err)
				}
			}
			elsewhere := b.TempDir()
			// stepsUntil returns the steps that began and ended before done was set, of at least one run.
			stepsUntil := func(done *atomic.Int64, runs int) (all []time.Duration) {
				for i := 0; i < runs && done.Load() == 0; i++ {
					check(c.Gateway().Run(ctx, &v1.RunRequest{Prompt: "step", Workspace: elsewhere}))
					last := <-arrivals
					for range steps {
						next := <-arrivals
						if end := done.Load(); end == 0 || last.UnixNano() < end {
							all = append(all, next.Sub(last))
						}
						last = next
					}
				}
				return all
			}
			var usual, beside []time.Duration
			for b.Loop() {
				remove := func() { check(c.Memory().PurgeMemory(ctx, &v1.PurgeMemoryRequest{All: true})) }
				if removal == "10000 memories" {
					items := make([]*v1.MemoryItem, 10_000)
					for i := range items {
						items[i] = &v1.MemoryItem{Text: prose(rng, 60)}
					}
					check(c.Memory().IngestMemory(ctx, &v1.IngestMemoryRequest{Items: items}))
				} else {
					for i := range reads {
						h.Write(fmt.Sprint(i, ".txt"), prose(rng, 4000))
					}
					h.OK("agent", "run", "--session-key", "large", "read")
					h.OK("sessions", "search", "w1a")
					remove = func() { check(c.Sessions().DeleteSession(ctx, &v1.DeleteSessionRequest{Session: "large"})) }
				}
				var done atomic.Int64
				stepsUntil(&done, 1) // starts the sandbox
				usual = append(usual, stepsUntil(&done, 5)...)
				go func() {
					remove()
					done.Store(time.Now().UnixNano())
				}()
				beside = append(beside, stepsUntil(&done, 1<<30)...)
			}
			if len(beside) == 0 {
				b.Fatal("no step ran beside the removal")
			}
			b.ReportMetric(mean(beside)/mean(usual), "times-usual")
			b.ReportMetric(mean(usual), "usual-ms")
			b.ReportMetric(float64(slices.Max(beside).Microseconds())/1000, "slowest-ms")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func mean(all []time.Duration) float64 {
	var sum time.Duration
	for _, d := range all {
		sum += d
	}
	return sum.Seconds() * 1000 / float64(len(all))
}
