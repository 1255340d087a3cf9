package workspace

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/palyra/palyra/pkg/base/ids"
)

var seeds = flag.Uint64("seeds", 3, "how many seeds each property is tried with")

// probe is what this binary does when a test runs it as a command.
func probe(args []string) {
	switch args[0] {
	case "mutate": // SEED COUNT FOLDER
		seed, _ := strconv.ParseUint(args[1], 10, 64)
		count, _ := strconv.Atoi(args[2])
		rng := rand.New(rand.NewPCG(seed, 1))
		for range count {
			mutate(rng, args[3])
		}
	case "map": // FILE: changes its first byte through a mapping, once for each line of input
		f, _ := os.OpenFile(args[1], os.O_RDWR, 0)
		data, _ := unix.Mmap(int(f.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		f.Close()
		for line := ""; ; data[0] = line[0] {
			if _, err := fmt.Scanln(&line); err != nil {
				return
			}
		}
	case "setxattr": // FILE NAME VALUE
		if unix.Setxattr(args[1], args[2], []byte(args[3]), 0) != nil {
			os.Exit(1)
		}
	}
}

// mutate does one random thing in a folder. Few names mean that operations collide, and
// many fail, which is as it should be. Symlinks lead only downwards, so they stay inside.
func mutate(rng *rand.Rand, dir string) {
	relative := func() (path string) {
		for range 1 + rng.IntN(3) {
			path = filepath.Join(path, []string{"a", "data", "c \xff\n"}[rng.IntN(3)])
		}
		return path
	}
	pick := func() string { return filepath.Join(dir, relative()) }
	// Each folder has letters of its own, or a new file could be taken for the only copy of another folder's.
	letter := filepath.Base(dir)[0]
	path, content := pick(), []byte{letter + byte(rng.IntN(4)), '\n'}[:rng.IntN(3)]
	switch rng.IntN(19) {
	case 0, 1, 2:
		_ = os.MkdirAll(filepath.Dir(path), 0o755)
		_ = os.WriteFile(path, content, 0o644)
	case 3:
		_ = os.MkdirAll(path, 0o750)
	case 4:
		_ = os.RemoveAll(path)
	case 5, 6, 7:
		_ = unix.Rename(path, pick())
	case 8:
		_ = os.Symlink(relative(), path)
	case 9:
		_ = os.Chmod(path, []fs.FileMode{0o700, 0o755, 0o555, 0o777}[rng.IntN(4)])
	case 10: // the same size and time, but other bytes
		if info, err := os.Stat(path); err == nil && os.WriteFile(path, []byte{'a' + byte(rng.IntN(26)), 0}, 0o644) == nil {
			_ = os.Chtimes(path, info.ModTime(), info.ModTime())
		}
	case 11:
		other, swap := pick(), filepath.Join(dir, "swap")
		_, _, _ = unix.Rename(path, swap), unix.Rename(other, path), unix.Rename(swap, other)
	case 12, 13:
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
			_ = os.Link(path, pick())
		}
	case 14:
		if f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0); err == nil {
			_ = unix.Rename(path, pick()) // while it is open
			_, _ = f.WriteString("more\n")
			f.Close()
		}
	case 15:
		if f, err := os.OpenFile(path, os.O_RDWR, 0); err == nil {
			defer f.Close()
			if info, _ := f.Stat(); info.Size() > 0 {
				data, _ := unix.Mmap(int(f.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
				data[0] = 'A' + byte(rng.IntN(26))
				_ = unix.Munmap(data)
			}
		}
	case 16:
		_ = unix.Setxattr(path, "user.note", content, 0)
	case 17:
		_ = os.Truncate(path, int64(rng.IntN(3)))
	case 18:
		temp := filepath.Join(dir, "temp")
		if os.WriteFile(temp, content, 0o600) == nil {
			_ = unix.Rename(temp, path)
		}
	}
}

func forSeeds(t *testing.T, test func(*world, *rand.Rand), ways ...way) {
	t.Parallel()
	for seed := range *seeds {
		for _, how := range ways {
			t.Run(fmt.Sprint(how, "-", seed), func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, how, "echo data >.gitignore; mkdir own shared")
				rng := rand.New(rand.NewPCG(seed, uint64(len(how))))
				for range 40 {
					mutate(rng, w.root+"/own")
					mutate(rng, w.root+"/shared")
				}
				test(w, rng)
			})
		}
	}
}

// mutating runs a command of random operations. Now and then the daemon dies in the middle of it.
func (w *world) mutating(rng *rand.Rand, dir string) {
	if rng.IntN(6) > 0 {
		w.agent(fmt.Sprint("$PROBE mutate ", rng.Uint64(), " ", rng.IntN(20), " ", dir))
		return
	}
	name := fmt.Sprint(rng.Uint64())
	c := w.start(fmt.Sprintf(`$PROBE mutate %s %d %s; exec 3>>%[3]s/temp; echo open >&3; pause %[1]s`, name, rng.IntN(60), dir))
	w.reach(name)
	c.cancel()
	_, _ = c.process.Wait()
	w.crash()
}

// Pitfall 9.
func TestAnyOperationsRollBackByteForByteToAnyCheckpoint(t *testing.T) {
	forSeeds(t, func(w *world, rng *rand.Rand) {
		var points []ids.ID
		pictures := map[ids.ID]string{}
		for range 20 {
			before, cp := w.picture(), w.turn()
			if len(points) > 0 && rng.IntN(3) == 0 {
				target := points[rng.IntN(len(points))]
				var steps string
				if steps, cp = w.rollBack(target, false); w.picture() != pictures[target] {
					w.Fatalf("%q led from\n%s\nto\n%s\nand not to\n%s", steps, before, w.picture(), pictures[target])
				}
			} else {
				for range 1 + rng.IntN(2) {
					w.mutating(rng, "own")
				}
			}
			points, pictures[cp] = append(points, cp), before
		}
	}, full, basic, scanned)
}

var userText = regexp.MustCompile(`user-\d+`)

// userTexts returns all that the user has written and that is in the workspace.
func (w *world) userTexts() (all []string) {
	_ = filepath.WalkDir(w.root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			all = append(all, userText.FindAllString(w.read(path[len(w.root):]), -1)...)
		}
		return nil
	})
	return all
}

// userEdits writes to files, as an editor or a shell would, and now and then does something else.
func (w *world) userEdits(rng *rand.Rand) {
	for range rng.IntN(4) {
		dir := filepath.Join(w.root, "shared", []string{"", "a", "data"}[rng.IntN(3)])
		path := filepath.Join(dir, []string{"a", "data", "notes"}[rng.IntN(3)])
		text := fmt.Appendf(nil, " user-%d\n", rng.Uint32())
		old, _ := os.ReadFile(path)
		switch rng.IntN(4) {
		case 0:
			mutate(rng, w.root+"/shared")
		case 1:
			if os.WriteFile(dir+"/.swp", append(old, text...), 0o644) == nil {
				_ = os.Rename(dir+"/.swp", path)
			}
		default:
			_ = os.WriteFile(path, append(old, text...), 0o644)
		}
	}
}

// Pitfall 8.
func TestARollbackAmongTheUsersEditsLosesNoneOfThem(t *testing.T) {
	forSeeds(t, func(w *world, rng *rand.Rand) {
		for range 4 {
			own, cp := w.pictureOf("own"), w.turn()
			for range 3 {
				w.userEdits(rng)
				w.mutating(rng, "own")
				w.mutating(rng, "shared")
				name := fmt.Sprint(rng.Uint64())
				c := w.start(fmt.Sprintf("$PROBE mutate %s 8 shared; pause %[1]s; $PROBE mutate 1%d 8 shared", name, rng.Uint32()))
				w.reach(name)
				w.settled()
				w.userEdits(rng)
				w.resume(name)
				c.end()
				if rng.IntN(2) == 0 {
					w.turn()
				}
			}
			w.userEdits(rng)
			later, written := w.picture(), w.userTexts()
			steps, saved := w.rollBack(cp, false)
			w.equal(w.pictureOf("own"), own)
			for _, text := range written {
				if !strings.Contains(strings.Join(w.userTexts(), " "), text) {
					w.Fatalf("%q lost %s, from\n%s\nto\n%s", steps, text, later, w.picture())
				}
			}
			w.rollBack(saved, false)
			w.equal(w.picture(), later)
		}
	}, full, basic)
}
