package gate

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/store/artifact"
	"github.com/palyra/palyra/pkg/tool"
)

// watcher counts the output that is streamed.
type watcher struct {
	diary
	streamed int
	ends     int // how often it was told that no more will be
}

func (w *watcher) Output(_ ids.ID, s string) {
	if s == liveOutputEnds {
		w.ends++
	} else {
		w.streamed += len(s)
	}
}

// Pitfall 21.
func TestOutputIsCutJustPastEachLimit(t *testing.T) {
	t.Parallel()
	for _, size := range []int{MaxResultBytes, MaxResultBytes + 1, MaxLiveBytes, MaxLiveBytes + 1, MaxSpoolBytes, MaxSpoolBytes + 1} {
		g, w := &Gate{Redactor: redact.New(), Artifacts: artifact.Store{Root: t.TempDir()}}, new(watcher)
		o := g.newOutput(&Scope{Record: w}, &tool.Env{Session: "S", Call: "C"})
		for part := range slices.Chunk(append(bytes.Repeat([]byte("."), size-1), '!'), 1<<20) {
			_, _ = o.Write(part)
		}
		seen, name := o.close("")
		if len(seen) > MaxResultBytes || !strings.HasSuffix(seen, "!") || strings.Contains(seen, "Output cut") != (size > MaxResultBytes) ||
			strings.Contains(seen, "The first") != (size > MaxSpoolBytes) || w.streamed != min(size, MaxLiveBytes) {
			t.Errorf("of %d bytes, %d were streamed, and the model got %d: %s", size, w.streamed, len(seen), strings.ReplaceAll(seen, ".", ""))
		}
		if w.ends > 1 || (w.ends == 1) != (size > MaxLiveBytes) {
			t.Errorf("of %d bytes, watchers were told %d times that the live output ends", size, w.ends)
		}
		if info, err := os.Stat(filepath.Join(g.Artifacts.Dir("S"), name)); size > MaxResultBytes && (err != nil || info.Size() != int64(min(size, MaxSpoolBytes))) {
			t.Errorf("of %d bytes, the disk has %v, %v", size, info, err)
		}
	}
}

func TestOneReadTooManyWaitsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, atOnce := time.Now(), new(atomic.Int32)
		read := fake("read", effect.Effects{}, func() string {
			if time.Since(began) == 0 {
				atOnce.Add(1)
			}
			time.Sleep(time.Second)
			return "done"
		})
		var calls []*history.Call
		for range MaxParallelCalls + 1 {
			calls = append(calls, pending("read", nil))
		}
		if lines := pass(t, new(diary), []tool.Tool{read}, calls...); atOnce.Load() != MaxParallelCalls || strings.Count(fmt.Sprint(lines), "done") != len(calls) {
			t.Errorf("%d ran at once: %q", atOnce.Load(), lines)
		}
	})
}
