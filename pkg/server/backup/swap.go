package backup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/home"
)

type move struct{ from, to string }

// swap moves aside what h stores, moves in what is staged, and returns the
// folders that it moved things to. A file that is neither Palyra's nor in the
// backup stays, since the home may be a folder with other uses.
func swap(h home.Home, staged map[string]string) (aside []string, err error) {
	var out, in []move
	aside = []string{}
	asideName := unusedName(h)
	for _, part := range []struct {
		dir, staged string
		names       []string
	}{{h.Config, staged[configPart], configNames()}, {h.State, staged[statePart], stateNames()}} {
		entries, err := os.ReadDir(part.staged)
		if err = unlessGone(err); err != nil {
			return nil, err
		}
		for _, entry := range entries {
			part.names = append(part.names, entry.Name())
			in = append(in, move{filepath.Join(part.staged, entry.Name()), filepath.Join(part.dir, entry.Name())})
		}
		for _, name := range part.names {
			m := move{filepath.Join(part.dir, name), filepath.Join(part.dir, asideName, name)}
			if _, err := os.Lstat(m.from); err == nil && !slices.Contains(out, m) {
				out, aside = append(out, m), slices.Compact(append(aside, filepath.Dir(m.to)))
			}
		}
	}
	if err := moveAll(append(out, in...)); err != nil {
		for _, dir := range aside {
			_ = os.Remove(dir) // only if it is empty again
		}
		return nil, err
	}
	for _, dir := range append([]string{h.Config, h.State}, aside...) {
		_ = disk.SyncDir(dir) // it is done, and a power cut would lose nothing
	}
	return aside, nil
}

func unusedName(h home.Home) string {
	for at := time.Now(); ; at = at.Add(time.Second) {
		name := asidePrefix + at.Format(timeInNames)
		_, inConfig := os.Lstat(filepath.Join(h.Config, name))
		_, inState := os.Lstat(filepath.Join(h.State, name))
		if inConfig != nil && inState != nil {
			return name
		}
	}
}

// moveAll makes all the moves, or takes back those that it made.
func moveAll(moves []move) error {
	for i, m := range moves {
		err := cmp.Or(os.MkdirAll(filepath.Dir(m.to), 0o700), os.Rename(m.from, m.to))
		if err == nil {
			continue
		}
		for _, made := range slices.Backward(moves[:i]) {
			if backErr := os.Rename(made.to, made.from); backErr != nil {
				err = errors.Join(err, fmt.Errorf("%w; move that back by hand", backErr))
			}
		}
		return err
	}
	return nil
}

// syncTree returns once all under dir, which may not exist, is on disk.
func syncTree(dir string) error {
	return unlessGone(filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, disk.SyncDir(path)) // it serves for a file too
	}))
}
