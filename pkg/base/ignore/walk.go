package ignore

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/rootfs"
)

// Entry is a file or folder met on a walk.
type Entry struct {
	fs.DirEntry
	// Dir holds the entry, and is open until the visit returns.
	Dir *os.Root
	// Path is relative to the top folder, with slashes.
	Path    string
	Ignored bool
}

// Walk visits what lies below the folder start of top, in order of name. It
// follows no symlink, and passes over .git and folders that it cannot read.
// visit may return fs.SkipDir for a folder, or fs.SkipAll. If start is itself
// ignored, nothing in it counts as ignored: it was asked for by name.
func Walk(ctx context.Context, top, start string, visit func(Entry) error) error {
	dir, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	w := walker{ctx: ctx, visit: visit}
	var rules *Rules
	for rel, rest := ".", start; rel != start; {
		name, after, _ := strings.Cut(rest, "/")
		rules = rules.Enter(dir, rel)
		rel, rest = path.Join(rel, name), after
		w.all = w.all || rules.Ignored(rel, true)
		sub, err := rootfs.Sub(dir, name)
		dir.Close()
		if err != nil {
			return err
		}
		dir = sub
	}
	defer dir.Close()
	if err := w.walk(dir, start, rules); !errors.Is(err, fs.SkipAll) {
		return err
	}
	return nil
}

type walker struct {
	ctx   context.Context
	visit func(Entry) error
	all   bool
}

func (w *walker) walk(dir *os.Root, rel string, rules *Rules) error {
	rules = rules.Enter(dir, rel)
	for _, entry := range readDir(dir) {
		if err := w.ctx.Err(); err != nil {
			return err
		}
		if entry.Name() == ".git" {
			continue
		}
		e := Entry{DirEntry: entry, Dir: dir, Path: path.Join(rel, entry.Name())}
		e.Ignored = !w.all && rules.Ignored(e.Path, e.IsDir())
		err := w.visit(e)
		if err == nil && e.IsDir() {
			if sub, openErr := rootfs.Sub(dir, e.Name()); openErr == nil {
				err = w.walk(sub, e.Path, rules)
				sub.Close()
			}
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}

func readDir(dir *os.Root) []fs.DirEntry {
	f, err := dir.Open(".")
	if err != nil {
		return nil
	}
	defer f.Close()
	entries, _ := f.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries
}
