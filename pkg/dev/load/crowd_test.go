package load

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

const (
	crowdSize = 200
	watchers  = 2
)

// crowd keeps crowdSize runs streaming, each in a session of its own.
type crowd struct {
	// Each answer has this many deltas, with pace before each.
	deltas int
	pace   time.Duration
	// rounds is how many runs follow one another in each of the crowd's places.
	rounds int
	// spread is the time over which the first round starts.
	spread time.Duration
	// gather, if set, keeps each answer from ending until the whole crowd has begun.
	gather *sync.WaitGroup

	mu    sync.Mutex // guards the rest
	runs  map[string]*timeline
	added []time.Duration
	most  int // runs that the model was answering at once
	now   int
}

// timeline is when the model got a run's request, and when it wrote its first token.
type timeline struct{ asked, spoke time.Time }

// answer names its run in each delta, so that a stray one shows.
func (c *crowd) answer(prompt string) string {
	var b strings.Builder
	for i := range c.deltas {
		fmt.Fprintf(&b, "%s/%04d ", prompt, i)
	}
	return b.String()
}

func (c *crowd) script(r modeltest.Request) modeltest.Turn {
	times := &timeline{asked: r.Arrived}
	turn := modeltest.Turn{Text: c.answer(r.LastUserText), Deltas: c.deltas, Drip: c.pace, OnText: func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		times.spoke, c.runs[r.LastUserText] = time.Now(), times
		c.now++
		c.most = max(c.most, c.now)
	}}
	if c.gather != nil {
		all := make(chan struct{})
		go func() { c.gather.Wait(); close(all) }()
		turn.HoldEnd = all
	}
	return turn
}

func (c *crowd) run(tb testing.TB) *daemon {
	c.runs = map[string]*timeline{}
	d := start(tb, c.script)
	var places sync.WaitGroup
	for place := range crowdSize {
		places.Go(func() {
			time.Sleep(c.spread * time.Duration(place) / crowdSize)
			for round := range c.rounds {
				c.one(d, fmt.Sprintf("run-%03d-%d", place, round))
			}
		})
	}
	places.Wait()
	d.OK("journal", "verify")
	return d
}

// one starts a run, and has each watcher check all of it.
func (c *crowd) one(d *daemon, prompt string) {
	sent := time.Now()
	run, err := d.client.StartRun(d.tb.Context(), &v1.RunRequest{Prompt: prompt, Workspace: d.Workspace})
	if err != nil {
		d.tb.Errorf("%s: %v", prompt, err)
		return
	}
	var watching sync.WaitGroup
	for range watchers {
		watching.Go(func() {
			if err := c.watch(d, run, prompt, sent); err != nil {
				d.tb.Errorf("%s: %v", prompt, err)
			}
		})
	}
	watching.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now--
}

func (c *crowd) watch(d *daemon, run *v1.Run, prompt string, sent time.Time) error {
	var text strings.Builder
	var last *v1.RunStreamEvent
	for e, err := range d.client.FollowRun(d.tb.Context(), run.Id, 0) {
		if err != nil {
			return err
		}
		if e.Cursor != last.GetCursor()+1 {
			return fmt.Errorf("the cursor %d came after %d", e.Cursor, last.GetCursor())
		}
		if last = e; e.GetText() != nil && text.Len() == 0 {
			c.sawFirstToken(prompt, sent)
		}
		text.WriteString(e.GetText().GetText())
	}
	if last.GetStatus().GetState() != v1.RunState_RUN_STATE_DONE || text.String() != c.answer(prompt) {
		return fmt.Errorf("it ended with %v, after the text %q", last, text.String())
	}
	return nil
}

// sawFirstToken notes all the time since the prompt was sent that was not the model's.
func (c *crowd) sawFirstToken(prompt string, sent time.Time) {
	seen := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	times := c.runs[prompt]
	c.added = append(c.added, seen.Sub(sent)-times.spoke.Sub(times.asked))
	if c.gather != nil {
		c.gather.Done()
	}
}

func TestTwoWatchersOfEachOf200RunsAtOnceMissAndReorderNothing(t *testing.T) {
	c := &crowd{deltas: 10, pace: 10 * time.Millisecond, rounds: 1, gather: new(sync.WaitGroup)}
	c.gather.Add(crowdSize * watchers)
	if c.run(t); c.most != crowdSize {
		t.Errorf("%d runs streamed at once, want %d", c.most, crowdSize)
	}
}

// Each answer takes five seconds, at 50 deltas a second.
func BenchmarkFirstTokenAmong200Runs50ms(b *testing.B) {
	for name, c := range map[string]*crowd{"steady": {rounds: 5, spread: 5 * time.Second}, "burst": {rounds: 1}} {
		b.Run(name, func(b *testing.B) {
			c.deltas, c.pace = 250, 20*time.Millisecond
			d := c.run(b)
			slices.Sort(c.added)
			b.ReportMetric(ms(c.added[len(c.added)/2]), "p50-ms")
			b.ReportMetric(ms(c.added[len(c.added)*99/100]), "p99-ms")
			b.ReportMetric(float64(c.most), "at-once")
			b.ReportMetric(d.metrics()["process_cpu_seconds_total"], "cpu-s")
			b.ReportMetric(d.peakMiB(), "peak-MiB")
		})
	}
}
