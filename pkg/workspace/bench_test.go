//go:build unix

package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// The targets: a checkpoint in 150 ms, and tracking at far less than a scan.
func BenchmarkUnchangedTreeOf50000Files(b *testing.B) {
	w := newWorld(b, ":")
	for i := range 50000 {
		dir := filepath.Join(w.root, fmt.Sprint(i/2500), fmt.Sprint(i/50))
		if i%50 == 0 {
			must(b, os.MkdirAll(dir, 0o755))
		}
		must(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), fmt.Append(nil, "file ", i), 0o644))
	}
	checkpoint := func() {
		_, err := w.Checkpoint(b.Context(), CheckpointSpec{Session: w.session, Roots: []string{w.root}})
		must(b, err)
	}
	start := time.Now()
	checkpoint()
	first := time.Since(start)
	run := func(name string, fn func()) {
		b.Run(name, func(b *testing.B) {
			fn()
			for b.Loop() {
				fn()
			}
			b.ReportMetric(first.Seconds(), "s/first-snapshot")
		})
	}
	run("Checkpoint", checkpoint)
	run("TurnCheckpoint", func() { w.turn() })
	run("TrackCommand", func() { w.finish(w.track()) })
	run("TrackCommandThatChangesOneFile", func() {
		t := w.track()
		must(b, os.WriteFile(filepath.Join(w.root, "f"), fmt.Append(nil, time.Now()), 0o644))
		w.finish(t)
	})
	run("CheckpointAfterUnload", func() {
		w.unload(w.root)
		checkpoint()
	})
	w.unload(w.root)
	w.newWatcher = withoutWatcher
	run("CheckpointWithoutWatcher", checkpoint)
}
