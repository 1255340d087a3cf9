package load

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

// grow measures work at its usual size and at ten times that, each in a daemon
// of its own. setUp is not timed, and the daemon is restarted after it.
func grow(b *testing.B, usual int, setUp func(b *testing.B, size int) (d *daemon, work func())) {
	measure := func(size int) (took, peak float64) {
		var times []float64
		for range 3 {
			d, work := setUp(b, size)
			d.OK("daemon", "restart")
			began := time.Now()
			work()
			times, peak = append(times, ms(time.Since(began))), max(peak, d.peakMiB())
			d.OK("daemon", "stop")
		}
		slices.Sort(times)
		return times[1], peak
	}
	took, peak := measure(usual)
	tookMore, peakMore := measure(10 * usual)
	b.Logf("%d: %.0f ms, %.0f MiB; %d: %.0f ms, %.0f MiB", usual, took, peak, 10*usual, tookMore, peakMore)
	b.ReportMetric(tookMore/took, "×time")
	b.ReportMetric(peakMore/peak, "×memory")
}

func (d *daemon) turn(prompt string) string {
	r, err := d.client.Gateway().Run(d.tb.Context(), &v1.RunRequest{Prompt: prompt, SessionKey: "one", Workspace: d.Workspace})
	if err != nil || r.State != v1.RunState_RUN_STATE_DONE {
		d.tb.Fatal(r, err)
	}
	return r.Text
}

// prose returns words that are as unevenly common as real ones.
func prose(seed, words int) string {
	var b strings.Builder
	common := rand.NewZipf(rand.New(rand.NewPCG(uint64(seed), 1)), 1.1, 2, 20_000)
	for range words {
		fmt.Fprintf(&b, "w%dx ", common.Uint64())
	}
	return b.String()
}

// The size is the turns that a session has had. The work is ten more, with the
// whole history in each request, and then an export and a search.
func BenchmarkTenTimesTheSession(b *testing.B) {
	grow(b, 50, func(b *testing.B, size int) (*daemon, func()) {
		d := start(b, func(r modeltest.Request) modeltest.Turn { return pt.Say(prose(r.Index, 60)) })
		d.Configure("[models.'openai/scripted']\ncontext_window = 1000000")
		for i := range size {
			d.turn(prose(-i, 20))
		}
		return d, func() {
			for range 10 {
				d.turn("Find the needle.")
			}
			if strings.Count(d.OK("sessions", "export", "one"), "needle") < 10 || !strings.Contains(d.OK("sessions", "search", "needle"), "needle") {
				b.Fatal("the last turns are missing")
			}
		}
	})
}

// The size is in deltas.
func BenchmarkTenTimesTheAnswer(b *testing.B) {
	grow(b, 20_000, func(b *testing.B, size int) (*daemon, func()) {
		answer := prose(1, size)
		d := start(b, modeltest.ByStep(modeltest.Turn{Text: answer, Deltas: size}))
		return d, func() {
			if got := d.OK("agent", "run", "Talk."); got != strings.TrimSpace(answer) {
				b.Fatalf("got %d of %d bytes", len(got), len(answer))
			}
		}
	})
}

// lastResult answers with a call, and then with the end of its result.
func lastResult(call modeltest.Turn) modeltest.Script {
	return func(r modeltest.Request) modeltest.Turn {
		if r.Step == 0 {
			return call
		}
		text := r.Results[len(r.Results)-1].Text
		return pt.Say(text[max(0, len(text)-100):])
	}
}

// The size is in lines of about eight bytes.
func BenchmarkTenTimesACommandsOutput(b *testing.B) {
	grow(b, 1_000_000, func(b *testing.B, size int) (*daemon, func()) {
		d := start(b, lastResult(pt.Shell(fmt.Sprint("seq ", size))))
		return d, func() {
			if got := d.turn("Count."); !strings.Contains(got, fmt.Sprint(size)) {
				b.Fatalf("the output ends with %q", got)
			}
		}
	})
}

// The size is in files of 2 KB. The work is a command that
// changes a hundredth of them, and undoing that.
func BenchmarkTenTimesTheWorkspace(b *testing.B) {
	grow(b, 2000, func(b *testing.B, size int) (*daemon, func()) {
		d := start(b, lastResult(pt.Shell("rm */0.txt && echo removed")))
		for i := range size {
			d.Write(fmt.Sprintf("%d/%d.txt", i/100, i%100), prose(i, 350))
		}
		return d, func() {
			said := d.turn("Tidy up.")
			if d.OK("sessions", "rollback", "one", "--yes"); !strings.Contains(said, "removed") || d.Read("1/0.txt") != prose(100, 350) {
				b.Fatalf("the command said %q, and was not undone", said)
			}
		}
	})
}

// The size is in memories, with no embedding model. The work is to store them, and then 100 searches.
func BenchmarkTenTimesTheMemories(b *testing.B) {
	grow(b, 5000, func(b *testing.B, size int) (*daemon, func()) {
		d, items := start(b, modeltest.ByStep()), make([]*v1.MemoryItem, size)
		for i := range items {
			items[i] = &v1.MemoryItem{Text: fmt.Sprintf("%s note%d", prose(i, 30), i)}
		}
		return d, func() {
			for batch := range slices.Chunk(items, 1000) {
				_, err := d.client.Memory().IngestMemory(b.Context(), &v1.IngestMemoryRequest{Items: batch})
				check(b, err)
			}
			for i := range 100 {
				found, err := d.client.Memory().SearchMemory(b.Context(), &v1.SearchMemoryRequest{Query: fmt.Sprintf("%s note%d", prose(i, 3), i)})
				if check(b, err); !slices.ContainsFunc(found.Hits, func(h *v1.MemoryHit) bool { return h.Text == items[i].Text }) {
					b.Fatalf("note %d was not found", i)
				}
			}
		}
	})
}
