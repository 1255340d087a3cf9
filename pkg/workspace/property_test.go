//go:build unix

package workspace

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/palyra/palyra/pkg/ids"
)

// mutate does one random thing. Few names mean that operations collide, and
// many fail, which is as it should be. os.Root keeps links from leading out.
func mutate(rng *rand.Rand, root *os.Root) {
	pick := func() (path string) {
		for range 1 + rng.IntN(3) {
			path = filepath.Join(path, []string{"a", "a.b", "c \xff\n"}[rng.IntN(3)])
		}
		return path
	}
	path, content := pick(), []byte{byte(rng.IntN(4)), '\n'}[:rng.IntN(3)]
	switch rng.IntN(11) {
	case 0, 1, 2:
		_ = root.MkdirAll(filepath.Dir(path), 0o755)
		_ = root.WriteFile(path, content, 0o644)
	case 3:
		_ = root.MkdirAll(path, 0o750)
	case 4:
		_ = root.RemoveAll(path)
	case 5, 6:
		_ = root.Rename(path, pick())
	case 7:
		_ = root.Symlink(pick(), path)
	case 8:
		_ = root.Chmod(path, []fs.FileMode{0o700, 0o755, 0o555, 0o777}[rng.IntN(4)])
	case 9: // the same size and time, but other bytes
		if info, err := root.Stat(path); err == nil && root.WriteFile(path, []byte{byte(rng.IntN(256)), 0}, 0o644) == nil {
			_ = root.Chtimes(path, info.ModTime(), info.ModTime())
		}
	case 10:
		other := pick()
		_, _, _ = root.Rename(path, "swap"), root.Rename(other, path), root.Rename("swap", other)
	}
}

func TestAnyOperationsRollBackByteForByte(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w, rng := newWorld(t, ":"), rand.New(rand.NewPCG(seed, 0))
			if seed%4 == 3 {
				w.newWatcher = withoutWatcher
			}
			root, err := os.OpenRoot(w.root)
			must(t, err)
			defer root.Close()
			for range 30 {
				mutate(rng, root)
			}
			var points []ids.ID
			pictures := map[ids.ID]string{}
			for range 30 {
				before, cp := w.picture(), w.turn()
				if len(points) > 0 && rng.IntN(3) == 0 {
					target := points[rng.IntN(len(points))]
					_, cp = w.rollBack(target, false)
					if got := w.picture(); got != pictures[target] {
						t.Fatalf("got\n%s\nwant\n%s", got, pictures[target])
					}
				} else {
					tracking := w.track()
					for range rng.IntN(20) {
						mutate(rng, root)
					}
					if rng.IntN(8) == 0 {
						w.crash()
						must(t, w.Recover(t.Context()))
					} else {
						w.finish(tracking)
					}
				}
				points, pictures[cp] = append(points, cp), before
			}
		})
	}
}
