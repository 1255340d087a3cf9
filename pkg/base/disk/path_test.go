package disk

import (
	"os"
	"path/filepath"
	"testing"
)

func TestResolveFollowsLinksToWhatIsMissing(t *testing.T) {
	dir := Resolve(t.TempDir())
	if err := os.MkdirAll(dir+"/a/b", 0o700); err != nil {
		t.Fatal(err)
	}
	for link, target := range map[string]string{"deep": "a/b", "dangling": "deep/new", "loop": "loop/x", "self": "self", "sly": "gone/../sly/x"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Skip(err)
		}
	}
	for path, want := range map[string]string{"deep/../x": "a/x", "dangling": "a/b/new", "gone/x": "gone/x", "loop": "loop", "self": "self", "sly": "sly"} {
		if got := Resolve(dir + "/" + path); !Within(filepath.Join(dir, want), got) {
			t.Errorf("%s leads to %s, want %s", path, got, want)
		}
	}
}
