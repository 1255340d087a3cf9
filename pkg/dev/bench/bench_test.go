// Package bench measures the built binary against a scripted model that answers
// at once. Each benchmark is named for its target.
package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/dev/consoletest"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

func TestMain(m *testing.M) { consoletest.Main(m) }

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

func median(all []time.Duration) float64 {
	slices.Sort(all)
	return float64(all[len(all)/2].Microseconds()) / 1000
}

// measure reports the median of what sample returns, in milliseconds.
func measure(b *testing.B, sample func() time.Duration) {
	sample() // starts the daemon
	var all []time.Duration
	for b.Loop() {
		all = append(all, sample())
	}
	b.ReportMetric(median(all), "median-ms")
	b.ReportMetric(0, "ns/op")
}

func BenchmarkOneLineRun20ms(b *testing.B) {
	h, server := pt.WithModel(b, modeltest.ByStep(pt.Say("Hello.")))
	measure(b, func() time.Duration { return timed(func() { h.OK("agent", "run", "--prompt", "hi") }) })
	b.ReportMetric(float64(len(server.Requests()[0].Body))/1024, "first-request-KiB")
}

func BenchmarkOneLineRunWithNoDaemon(b *testing.B) {
	h, _ := pt.WithModel(b, modeltest.ByStep(pt.Say("Hello.")))
	measure(b, func() time.Duration {
		h.OK("daemon", "stop")
		return timed(func() { h.OK("agent", "run", "--prompt", "hi") })
	})
}

func Benchmark20000Deltas160ms(b *testing.B) {
	answer := strings.Repeat("word ", 20_000)
	h, _ := pt.WithModel(b, modeltest.ByStep(modeltest.Turn{Text: answer, Deltas: 20_000}))
	measure(b, func() time.Duration {
		return timed(func() {
			if got := h.OK("agent", "run", "--prompt", "hi"); got+" " != answer {
				b.Fatalf("got %d bytes of the answer", len(got))
			}
		})
	})
}

// A step is the time from one request to the next, as the model's server sees it.
func BenchmarkLoopStep8ms(b *testing.B) {
	const steps = 50
	arrivals := make(chan time.Time, steps+1)
	h, _ := pt.WithModel(b, func(r modeltest.Request) modeltest.Turn {
		if arrivals <- time.Now(); r.Step > 0 && r.Results[r.Step-1].Text != fmt.Sprintln(r.Step-1) {
			b.Errorf("step %d gave %q", r.Step-1, r.Results[r.Step-1].Text)
		}
		if r.Step == steps {
			return pt.Say("done")
		}
		return pt.Shell(fmt.Sprint("echo ", r.Step))
	})
	measure(b, func() time.Duration {
		h.OK("agent", "run", "--prompt", "count")
		first, last := <-arrivals, time.Time{}
		for range steps {
			last = <-arrivals
		}
		return last.Sub(first) / steps
	})
}

func turn(b *testing.B, c *client.Client, key, workspace string) *v1.RunResponse {
	r, err := c.Gateway().Run(b.Context(), &v1.RunRequest{Prompt: "hi", SessionKey: key, Workspace: workspace})
	if err != nil || r.State != v1.RunState_RUN_STATE_DONE {
		b.Fatal(r, err)
	}
	return r
}

// Both sessions are compacted before each turn, which gives them the same context.
func BenchmarkTurnAt10000EventsWithin150PercentOf100(b *testing.B) {
	h, _ := pt.WithModel(b, modeltest.ByStep(pt.Say("Hello.")))
	c := h.Client()
	compact := func(key string) {
		_, err := c.Sessions().PreviewCompaction(b.Context(), &v1.PreviewCompactionRequest{Session: key})
		if err == nil {
			_, err = c.Sessions().ApplyCompaction(b.Context(), &v1.ApplyCompactionRequest{Session: key})
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	grow := func(key string, events int) {
		const eventsInATurn = 6
		for i := 0; i*eventsInATurn < events; i++ {
			if turn(b, c, key, h.Workspace); i%50 == 49 {
				compact(key)
			}
		}
	}
	grow("long", 10_000)
	var long, short []time.Duration
	for n := 0; b.Loop(); n++ {
		key := fmt.Sprint("short", n)
		grow(key, 100)
		compact(key)
		compact("long")
		short = append(short, timed(func() { turn(b, c, key, h.Workspace) }))
		long = append(long, timed(func() { turn(b, c, "long", h.Workspace) }))
	}
	b.ReportMetric(median(long), "median-ms")
	b.ReportMetric(median(long)/median(short), "ratio")
	b.ReportMetric(0, "ns/op")
}

func BenchmarkListAPageOf10000Sessions10ms(b *testing.B) {
	h := pt.New(b)
	sessions := h.Client().Sessions()
	for i := range 10_000 {
		if _, err := sessions.CreateSession(b.Context(), &v1.CreateSessionRequest{Key: fmt.Sprint("k", i), Workspace: h.Workspace}); err != nil {
			b.Fatal(err)
		}
	}
	token := ""
	measure(b, func() time.Duration {
		return timed(func() {
			page, err := sessions.ListSessions(b.Context(), &v1.ListSessionsRequest{PageToken: token})
			if err != nil || len(page.Sessions) != 50 {
				b.Fatal(page, err)
			}
			token = page.NextPageToken
		})
	})
}
