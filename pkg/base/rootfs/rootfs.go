// Package rootfs reads and writes files below a folder without following any
// symlink. os.Root alone keeps a path inside the folder, but would let a link
// that appeared after a decision lead to another file in it, such as .env.
package rootfs

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// TempPrefix starts the name of a file that Replace is still writing.
const TempPrefix = ".palyra-tmp-"

var (
	// ErrNotRegular is the error for a folder, link, pipe, socket or device.
	ErrNotRegular = errors.New("not a regular file")
	// ErrNotFolder is the error for a path that leads through a file or link.
	ErrNotFolder = errors.New("not a folder")
	// ErrTooLarge is the error for a file above the caller's limit.
	ErrTooLarge = errors.New("file too large")
)

// Rel returns path relative to root, and whether it is root or lies below it.
// Both are clean and absolute.
func Rel(root, path string) (string, bool) {
	if path == root {
		return ".", true
	}
	const sep = string(filepath.Separator)
	return strings.CutPrefix(path, strings.TrimSuffix(root, sep)+sep)
}

// OpenDir opens the folder rel below root.
func OpenDir(root, rel string) (*os.Root, error) { return descend(root, rel, false) }

// MakeDir is OpenDir, but creates the folders that are missing below root.
func MakeDir(root, rel string) (*os.Root, error) { return descend(root, rel, true) }

func descend(root, rel string, create bool) (*os.Root, error) {
	dir, err := os.OpenRoot(root)
	if err != nil || rel == "." {
		return dir, err
	}
	for name := range strings.SplitSeq(filepath.ToSlash(rel), "/") {
		sub, err := Sub(dir, name)
		if create && errors.Is(err, fs.ErrNotExist) {
			if err = dir.Mkdir(name, 0o777); err == nil || errors.Is(err, fs.ErrExist) {
				sub, err = Sub(dir, name)
			}
		}
		dir.Close()
		if err != nil {
			return nil, err
		}
		dir = sub
	}
	return dir, nil
}

// Sub opens the folder called name in dir.
func Sub(dir *os.Root, name string) (*os.Root, error) {
	seen, err := dir.Lstat(name)
	if err != nil {
		return nil, err
	}
	if seen.IsDir() {
		// With "/." the name is opened as a folder, so a pipe put there cannot block.
		sub, err := dir.OpenRoot(name + "/.")
		if err != nil {
			return nil, err
		}
		if opened, err := sub.Stat("."); err == nil && os.SameFile(seen, opened) {
			return sub, nil
		}
		sub.Close()
	}
	return nil, fmt.Errorf("%s: %w", name, ErrNotFolder)
}

// Open opens the regular file called name in dir. It never blocks.
func Open(dir *os.Root, name string) (*os.File, fs.FileInfo, error) {
	const attempts = 3 // an editor may replace the file between the two looks
	for range attempts {
		seen, err := dir.Lstat(name)
		if err != nil {
			return nil, nil, err
		}
		if !seen.Mode().IsRegular() {
			break
		}
		if isSpared(seen) {
			return nil, nil, ErrLocked
		}
		f, err := dir.OpenFile(name, os.O_RDONLY|nonblock, 0)
		if err != nil {
			return nil, nil, err
		}
		if opened, err := f.Stat(); err == nil && os.SameFile(seen, opened) && opened.Mode().IsRegular() {
			return f, opened, nil
		}
		f.Close()
	}
	return nil, nil, ErrNotRegular
}

// Read returns the regular file called name in dir, unless it is over limit.
func Read(dir *os.Root, name string, limit int64) ([]byte, fs.FileInfo, error) {
	f, info, err := Open(dir, name)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	if info.Size() > limit {
		return nil, info, ErrTooLarge
	}
	buf := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if n, err := buf.ReadFrom(io.LimitReader(f, limit+1)); err != nil {
		return nil, info, err
	} else if n > limit {
		return nil, info, ErrTooLarge
	}
	return buf.Bytes(), info, nil
}

// Replace puts data in dir under name, all at once and durably. The file gets
// exactly mode, or the umask's choice if mode is nil, and the ACL, the extended
// attributes and where permitted the owner of the file that it replaces. A file
// with other names is written in place, so that they stay one file.
func Replace(dir *os.Root, name string, data []byte, mode *fs.FileMode) error {
	old, err := dir.Lstat(name)
	exists := err == nil && old.Mode().IsRegular()
	if exists && hasOtherNames(old) {
		return overwrite(dir, name, data)
	}
	temp, perm := TempPrefix+rand.Text(), fs.FileMode(0o666)
	if mode != nil {
		perm = 0o600
	}
	f, err := dir.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	if exists {
		copyOwner(f, old)
		err = copyAttrs(f, dir, name)
	}
	if err = errors.Join(err, fill(f, data, mode), f.Close()); err == nil {
		err = dir.Rename(temp, name)
	}
	if err != nil {
		_ = dir.Remove(temp)
		return err
	}
	SyncDir(dir)
	return nil
}

// Draft writes the new file temp, durably, so that it can be renamed over name. It gets exactly mode,
// and what else Replace carries over.
func Draft(dir *os.Root, temp, name string, mode fs.FileMode, write func(io.Writer) error) error {
	f, err := dir.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if old, statErr := dir.Lstat(name); statErr == nil && old.Mode().IsRegular() {
		copyOwner(f, old)
		err = copyAttrs(f, dir, name)
	}
	return errors.Join(err, write(f), fill(f, nil, &mode), f.Close())
}

func copyAttrs(to *os.File, dir *os.Root, name string) error {
	from, err := dir.OpenFile(name, os.O_RDONLY|nonblock, 0)
	if err != nil {
		return err
	}
	defer from.Close()
	return SetAttrs(to, attrsOf(from))
}

func overwrite(dir *os.Root, name string, data []byte) error {
	f, err := dir.OpenFile(name, os.O_WRONLY|nonblock, 0)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil {
		err = f.Truncate(int64(len(data)))
	}
	return errors.Join(err, f.Sync(), f.Close())
}

func fill(f *os.File, data []byte, mode *fs.FileMode) error {
	if _, err := f.Write(data); err != nil {
		return err
	}
	if mode != nil {
		if err := f.Chmod(*mode); err != nil {
			return err
		}
	}
	return f.Sync()
}

// SyncDir makes the names in dir durable, on file systems that can.
func SyncDir(dir *os.Root) {
	if f, err := dir.Open("."); err == nil {
		_ = f.Sync()
		f.Close()
	}
}
