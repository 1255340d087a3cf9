package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/core/gate"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/store"
)

// peakMiB returns the most memory that a process has held.
func peakMiB(pid int) int {
	_, status, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))), "VmHWM:")
	var kib int
	must(fmt.Sscan(status, &kib))
	return kib >> 10
}

func TestACommandThatPrintsAGigabyteCostsBoundedMemoryAndDisk(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow, and the race detector's memory is not the daemon's")
	}
	t.Parallel()
	size := gate.MaxSpoolBytes + 8<<20
	if os.Getenv("PALYRA_TEST_ALL") == "1" {
		size = 1 << 30
	}
	h, server := pt.WithModel(t, obedient)
	h.OK(in("k", "--approval-mode", "allow", "$ true")...)
	before := peakMiB(h.PID())
	// Half is lines, and half is one line without an end.
	h.OK(in("k", "--approval-mode", "allow", fmt.Sprintf("$ echo the head; yes a line of a build log | head -c %[1]d; head -c %[1]d /dev/zero | tr '\\0' x; echo the true tail", size/2))...)
	result := lastResult(server)
	contains(t, "the result", result, "the head\n", "xxthe true tail", fmt.Sprintf("it has %d", size/1000), fmt.Sprintf("The first %d bytes", gate.MaxSpoolBytes))
	var stored int64
	_ = filepath.Walk(h.Dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !strings.HasSuffix(info.Name(), store.ReserveSuffix) {
			stored += info.Size()
		}
		return nil
	})
	after := peakMiB(h.PID())
	t.Logf("%d MiB of output: the daemon's peak went from %d to %d MiB, and the home holds %d MiB", size>>20, before, after, stored>>20)
	if len(result) > gate.MaxResultBytes || after > before+32 || stored > gate.MaxSpoolBytes+8<<20 {
		t.Errorf("the model got %d bytes, or one of those is too much", len(result))
	}
}

func TestAStalledWatcherHoldsBackNoRunAndNoStop(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow")
	}
	t.Parallel()
	answer, hold := strings.Repeat("more than any socket holds. ", 8<<20/28), make(chan struct{})
	h, _ := pt.WithModel(t, modeltest.Sequence(modeltest.Turn{Text: answer, Deltas: 500, Hold: hold}))
	c, w := h.Client(), webOf(t, h)
	run := must(c.StartRun(t.Context(), &v1.RunRequest{Prompt: "go", Workspace: h.Workspace}))
	gateway, watch := palyrav1connect.NewGatewayServiceClient(w, w.url), &v1.WatchRunRequest{RunId: run.Id}
	late := must(gateway.WatchRun(t.Context(), watch))
	must(gateway.WatchRun(t.Context(), watch)) // this one never reads
	pt.Eventually(t, "both watchers", func() bool { return w.metric("palyra_watchers") == 2 })
	close(hold)
	pt.Eventually(t, "the run to end", func() bool { return w.metric(`palyra_runs_ended_total{state="done"}`) == 1 })
	if n := w.metric("palyra_watchers"); n != 2 {
		t.Errorf("%v watchers are stalled; want 2", n)
	}
	var got strings.Builder
	for late.Receive() {
		got.WriteString(late.Msg().GetText().GetText())
	}
	if got.String() != answer || late.Err() != nil {
		t.Errorf("the late reader got %d of %d bytes: %v", got.Len(), len(answer), late.Err())
	}
	h.OK("daemon", "stop")
}
