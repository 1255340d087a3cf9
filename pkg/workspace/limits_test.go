package workspace

import (
	"os"
	"path/filepath"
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
