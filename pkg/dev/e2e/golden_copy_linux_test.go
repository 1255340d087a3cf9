package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// linkCopies puts a golden home's copies back where they were, and has this home find them there.
func (w *goldenWorld) linkCopies(golden string) {
	const data = "user/.local/share/palyra"
	for _, dir := range must(filepath.Glob(filepath.Join(golden, data, "*"))) {
		was := filepath.Join(goldenRoot, data, filepath.Base(dir))
		buildFromText(dir, was)
		now := filepath.Join(filepath.Dir(w.Dir), data)
		must(0, os.MkdirAll(now, 0o755))
		must(0, os.Symlink(was, fmt.Sprintf("%s/%.4x", now, sha256.Sum256([]byte(w.Dir)))))
	}
}

func (w *goldenWorld) checkCopy(t *testing.T, release string) {
	if release == "0.1.0" {
		return
	}
	contains(t, "the status", w.OK("status"), "1 file +1 -0")
	w.OK("sessions", "apply", "copied", "--undo", "--yes")
	undone := w.Read("copied/log")
	w.OK("sessions", "apply", "copied", "--yes")
	if now := w.Read("copied/log") + w.Read("copied/later"); undone != "dusk\n" || now != "dusk\ndawn\nnoon\n" {
		t.Errorf("a copy's apply was undone to %q, and made again to %q", undone, now)
	}
}

func (w *goldenWorld) checkRestoredCopy(t *testing.T, release string) {
	if release == "0.1.0" {
		return
	}
	must(0, os.RemoveAll(filepath.Join(filepath.Dir(w.Dir), "user/.local/share/palyra")))
	w.OK("sessions", "apply", "copied", "--yes")
	contains(t, "the work that only the backup had", w.Read("copied/later"), "noon")
}
