package workspace

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestAnIndexCountsByWhatItStages(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("this test needs git")
	}
	for _, start := range []string{"git init", "git init --object-format=sha256", "git init; git config index.version 4"} {
		dir := t.TempDir()
		after := func(script string) uint64 {
			cmd := exec.Command("sh", "-ec", script)
			cmd.Dir = dir
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%s: %v: %s", script, err, out)
			}
			index, _ := os.ReadFile(filepath.Join(dir, ".git/index"))
			return stagingOf(index)
		}
		first := after(start + "; echo 1 >a; echo 2 >abc; touch later; git add a abc; git add -N later")
		refreshed := after("touch -t 200101010000 a; git status")
		changed := after("echo 3 >abc; git add abc")
		if first == 0 || refreshed != first || changed == first || changed == 0 {
			t.Errorf("%s: got %x, refreshed %x and changed %x", start, first, refreshed, changed)
		}
	}
}

func FuzzStagingOf(f *testing.F) {
	f.Add(append([]byte("DIRC\x00\x00\x00\x02\x00\x00\x00\x01"), make([]byte, 84)...))
	f.Add(append([]byte("DIRC\x00\x00\x00\x04\xff\xff\xff\xff"), make([]byte, 200)...))
	f.Fuzz(func(t *testing.T, index []byte) {
		if stagingOf(index) != 0 && string(index[:4]) != "DIRC" {
			t.Error("what is no index has a digest")
		}
	})
}
