package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFilesJustPastTheDefaultSizesAreListedAsNotCaptured(t *testing.T) {
	w := newWorld(t, "echo '*.log' >.gitignore; touch at past at.log past.log")
	for name, size := range map[string]int64{"at": DefaultMaxFileSize, "past": DefaultMaxFileSize + 1, "at.log": MaxIgnoredFileSize, "past.log": MaxIgnoredFileSize + 1} {
		must(t, os.Truncate(filepath.Join(w.root, name), size))
	}
	w.turn()
	w.equal(w.agent("rm at* past*"), "deleted at, deleted at.log, deleted! past, deleted! past.log")
}

func TestAFileJustTooLargeToCompareHasNoDiff(t *testing.T) {
	w := newWorld(t, fmt.Sprintf("yes | tr '\\n' y | head -c %d | tee at >past; echo >>past", MaxDiffFileBytes))
	w.turn()
	w.agent("rm at past")
	changes, err := w.Changes(t.Context(), w.session, "")
	if must(t, err); len(changes) != 2 || changes[0].Binary || changes[0].Removed != 1 || !changes[1].Binary {
		t.Errorf("got %.300v", changes)
	}
}

func TestTheFreeSpaceFloorHoldsWithNothingConfigured(t *testing.T) {
	w := newWorld(t, ":")
	w.settings.MinFreeSpace.Bytes = 0
	w.equal(fmt.Sprint(w.limits()), fmt.Sprint(limits{DefaultQuota, DefaultMaxFileSize, DefaultMinFreeSpace}))
}

// Pitfall 10.
func TestEqualContentIsStoredOnce(t *testing.T) {
	w := newWorld(t, "head -c 50000 /dev/urandom >a; cp a b")
	for i := range 3 {
		w.turn()
		w.agent(fmt.Sprint("cp a c", i))
	}
	if u, err := w.Usage(t.Context()); err != nil || u.Blobs != 1 || u.Bytes < 50000 || u.Bytes > 60000 {
		t.Errorf("five copies use %+v, %v", u, err)
	}
}

// Pitfall 9.
func TestARestoredFileThatReadsBackWrongIsReported(t *testing.T) {
	w := newWorld(t, "echo 0 >a; echo 1 >b")
	cp := w.turn()
	w.agent("echo 2 >a; echo 3 >b")
	plan := w.preview(cp, false)
	w.cfg.Cipher.(*testCipher).onOpen = func() { // as b's content is fetched
		if w.read("a") == "0\n" {
			w.sh("echo 9 >a")
		}
	}
	out, err := w.Apply(t.Context(), plan, Undo{})
	if must(t, err); out.Failed != 1 || !strings.Contains(fmt.Sprint(out.Steps[0]), errUnverified.Error()) || w.read("b") != "1\n" {
		t.Errorf("got %+v", out)
	}
}
