package workspace

import (
	"crypto/rand"
	"errors"
	"os"
	"path"
	"slices"

	"github.com/palyra/palyra/pkg/rootfs"
)

// A restorer takes paths from one state to another. It looks at each path just
// before it acts, so it can be run again after a crash, and it leaves alone a
// path that is in neither state.
type restorer struct {
	*capture
	resumed  bool
	failures map[spot]error
	// cleared holds the paths that were removed to make way for something else.
	cleared map[spot]bool
}

var (
	errMoved      = errors.New("it was edited during the rollback")
	errUnverified = errors.New("it did not read back as it was written")
)

// restore takes records in order of path.
func (w *restorer) restore(records []record) {
	backward := slices.Clone(records)
	slices.Reverse(backward)
	w.each(backward, w.clear)
	w.each(records, w.put)
	w.each(backward, w.finish)
}

func (w *restorer) each(records []record, do func(record) error) {
	for _, r := range records {
		if w.failures[r.spot] == nil {
			if err := do(r); err != nil {
				w.failures[r.spot] = err
			}
		}
	}
}

// replaces reports whether the path has to be removed before it can be made.
func (r record) replaces() bool {
	return r.old.kind != absent && (r.old.kind == folder) != (r.new.kind == folder)
}

// look returns the state of r's path, which must be one on the way from old to new.
func (w *restorer) look(r record) (state, error) {
	now, err := w.at(r.spot)
	halfway := now.kind == absent && r.replaces() && (w.resumed || w.cleared[r.spot]) ||
		now.kind == folder && r.new.kind == folder
	if err == nil && !now.same(r.old) && !now.same(r.new) && !halfway {
		err = errMoved
	}
	return now, err
}

func (w *restorer) clear(r record) error {
	if r.new.kind != absent && !r.replaces() {
		return nil
	}
	if now, err := w.look(r); err != nil || !now.same(r.old) {
		return err
	}
	return inFolder(r.spot, func(dir *os.Root, name string) error {
		err := dir.Remove(name)
		w.cleared[r.spot] = err == nil
		rootfs.SyncDir(dir)
		return err
	})
}

func (w *restorer) put(r record) error {
	if r.new.kind == absent {
		return nil
	}
	now, err := w.look(r)
	if err != nil || now.same(r.new) {
		return err
	}
	var data []byte
	if r.new.hasBlob() {
		if data, err = w.blobs.read(r.new.sum); err != nil {
			return err
		}
	}
	return inFolder(r.spot, func(dir *os.Root, name string) error {
		if r.new.kind == regular {
			return rootfs.Replace(dir, name, data, &r.new.mode)
		}
		defer rootfs.SyncDir(dir)
		switch {
		case r.new.kind == symlink:
			return replaceByLink(dir, name, string(data))
		case now.kind == folder:
			return dir.Chmod(name, r.new.mode|0o700)
		}
		return dir.Mkdir(name, 0o700)
	})
}

func replaceByLink(dir *os.Root, name, target string) error {
	temp := rootfs.TempPrefix + rand.Text()
	err := dir.Symlink(target, temp)
	if err == nil {
		if err = dir.Rename(temp, name); err != nil {
			_ = dir.Remove(temp)
		}
	}
	return err
}

// finish gives a folder its mode, now that its contents are in, and verifies.
func (w *restorer) finish(r record) error {
	if r.new.kind == folder {
		err := inFolder(r.spot, func(dir *os.Root, name string) error { return dir.Chmod(name, r.new.mode) })
		if err != nil {
			return err
		}
	}
	if r.new.hasBlob() { // the limit may have been lowered since it was captured
		defer func(limit int64) { w.lim.maxFile = limit }(w.lim.maxFile)
		w.lim.maxFile = max(w.lim.maxFile, w.blobs.size(r.new.sum))
	}
	now, err := w.at(r.spot)
	if err == nil && !now.same(r.new) {
		err = errUnverified
	}
	return err
}

// inFolder runs fn in the folder that holds at, made and writable if need be.
func inFolder(at spot, fn func(dir *os.Root, name string) error) error {
	if err := os.MkdirAll(at.root, 0o777); err != nil {
		return err
	}
	dir, err := rootfs.MakeDir(at.root, path.Dir(at.path))
	if err != nil {
		return err
	}
	defer dir.Close()
	if info, err := dir.Stat("."); err == nil && info.Mode()&0o200 == 0 && dir.Chmod(".", info.Mode()|0o200) == nil {
		return errors.Join(fn(dir, path.Base(at.path)), dir.Chmod(".", info.Mode()))
	}
	return fn(dir, path.Base(at.path))
}
