// Package dirfd acts on one name in a folder that it has opened without following
// any symlink. A command that swaps a folder for a link therefore cannot lead the
// daemon out of the workspace.
package dirfd

import (
	"io/fs"
	"path/filepath"
)

// Entry is a name in an open folder. There may be nothing of that name.
type Entry struct {
	dir  int
	path string
}

// Path returns the path that the entry was opened by.
func (e Entry) Path() string { return e.path }

func (e Entry) name() string { return filepath.Base(e.path) }

// Beside returns another name in the same folder. It is valid until e is closed,
// and must not be closed itself.
func (e Entry) Beside(name string) Entry {
	return Entry{dir: e.dir, path: filepath.Join(filepath.Dir(e.path), name)}
}

func (e Entry) fail(op string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: e.path, Err: err}
}

// Info describes what an entry names. Times are in Unix nanoseconds.
type Info struct {
	Mode                    fs.FileMode
	Size                    int64
	Modified, Changed, Born int64
	// ID is the same for all names of one file. It covers the time of birth, where
	// that is known, since a deleted file's inode number is soon used again.
	ID       uint64
	Device   uint64
	Links    int
	UID, GID uint32
}

func identity(inode uint64, born int64) uint64 {
	var sum uint64
	for _, v := range [...]uint64{inode, uint64(born)} {
		sum = (sum ^ v) * 0x9e3779b97f4a7c15
		sum ^= sum >> 32
	}
	return sum | 1 // zero means unknown
}
