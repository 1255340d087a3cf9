package load

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

const soakLanes = 4

// A chore is one kind of run, and how it must end.
type chore struct {
	prompt string
	first  modeltest.Turn
	ends   v1.RunState
}

// chores are taken in turn, so that every way for a run to end gets its share.
func chores() []chore {
	const done, aborted = v1.RunState_RUN_STATE_DONE, v1.RunState_RUN_STATE_ABORTED
	talk := chore{"talk", modeltest.Turn{Text: strings.Repeat("word ", 200), Deltas: 200}, done}
	return []chore{
		talk, {"command", pt.Shell("date +%N >now.txt"), done},
		talk, {"read", pt.Call("read_file", "path", "README.md"), done},
		talk, {"write", pt.Call("write_file", "path", "note.txt", "content", "A note."), done},
		talk, {"fail", modeltest.Turn{Status: 404}, v1.RunState_RUN_STATE_FAILED},
		{"stall", modeltest.Turn{Text: "Half of it ", HoldEnd: make(chan struct{})}, aborted},
		{"ask", modeltest.Turn{Calls: []modeltest.Call{{Name: "shell", Input: `{"command":"true","unsandboxed":true}`}}}, aborted},
	}
}

func choreScript(r modeltest.Request) modeltest.Turn {
	for _, c := range chores() {
		if r.Step == 0 && r.LastUserText == c.prompt {
			return c.first
		}
	}
	return pt.Say("Done.")
}

// do runs a chore in a new session. One that must be aborted is, once it is under way.
func (d *daemon) do(ctx context.Context, c chore, workspace string) error {
	run, err := d.client.StartRun(ctx, &v1.RunRequest{Prompt: c.prompt, Workspace: workspace})
	if err != nil {
		return err
	}
	var last *v1.RunStreamEvent
	for e, err := range d.client.FollowRun(ctx, run.Id, 0) {
		if err == nil && c.ends == v1.RunState_RUN_STATE_ABORTED && (e.GetText() != nil || e.GetApprovalRequest() != nil) {
			_, err = d.client.Gateway().AbortRun(ctx, &v1.AbortRunRequest{RunId: run.Id})
		}
		if err != nil {
			return err
		}
		last = e
	}
	if last.GetStatus().GetState() != c.ends {
		return fmt.Errorf("%s ended with %v", c.prompt, last)
	}
	return nil
}

// holdings is what an idle daemon holds.
type holdings struct{ goroutines, descriptors, heapMiB, residentMiB float64 }

// soak does runs in ten stretches, and returns what the daemon held after each.
func soak(tb testing.TB, runs int) (after []holdings) {
	d, all := start(tb, choreScript), chores()
	for range 10 {
		lanes, ctx := errgroup.WithContext(tb.Context())
		for lane := range soakLanes {
			workspace := filepath.Dir(d.Write(fmt.Sprintf("%d/README.md", lane), "A project.\n"))
			lanes.Go(func() (err error) {
				for i := 0; i < runs/10/soakLanes && err == nil; i++ {
					err = d.do(ctx, all[i%len(all)], workspace)
				}
				return err
			})
		}
		check(tb, lanes.Wait())
		var m map[string]float64
		pt.Eventually(tb, "the watches to end", func() bool { m = d.metrics(); return m["palyra_watchers"] == 0 })
		after = append(after, holdings{
			m["go_goroutines"], m["process_open_fds"], m["go_memstats_heap_inuse_bytes"] / (1 << 20), m["process_resident_memory_bytes"] / (1 << 20),
		})
	}
	// Pools fill during the first stretches. The slack is for their idle
	// connections, and for garbage that is not yet collected.
	early, late := after[1], after[9]
	if late.goroutines > early.goroutines+20 || late.heapMiB > early.heapMiB+8 {
		tb.Errorf("after each tenth of %d runs the daemon held %+v", runs, after)
	}
	// A session's log for undo stays open for a second after its run.
	pt.Eventually(tb, "the descriptors to be closed", func() bool { return d.metrics()["process_open_fds"] <= early.descriptors+12 })
	return after
}

// Pitfall 21.
func TestRunsLeaveNoGoroutinesDescriptorsOrMemoryBehind(t *testing.T) { soak(t, 400) }

func BenchmarkFlatOver20000Runs(b *testing.B) {
	for i, h := range soak(b, 20_000) {
		b.Logf("%5d runs: %.0f goroutines, %.0f descriptors, %.1f MiB of heap, %.1f MiB resident", (i+1)*2000, h.goroutines, h.descriptors, h.heapMiB, h.residentMiB)
	}
}
