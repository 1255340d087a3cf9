package worktree

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"

	"github.com/palyra/palyra/pkg/base/rootfs"
)

// kind is what is at a path. The values are stored.
type kind int

const (
	absent kind = iota
	file
	link
	folder
	// obstacle is a pipe or the like, or a path that leads through something that is no folder.
	obstacle
)

// sum is the id that git gives a content, so that what git has already need not be kept again.
type sum [sha1.Size]byte

// entry is the state of a path. A link's content is its target.
type entry struct {
	Kind kind
	Perm fs.FileMode
	Size int64
	Sum  sum
	// Stamp, if set, is that of the copy's file while it has this content.
	Stamp uint64
}

func (e entry) hasContent() bool { return e.Kind == file || e.Kind == link }
func (e entry) executable() bool { return e.Kind == file && e.Perm&0o100 != 0 }

// same compares as git does: of the mode, only whether a file can be run.
func (e entry) same(o entry) bool {
	return e.Kind == o.Kind && e.Sum == o.Sum && e.executable() == o.executable()
}

// stampOf is of a file's times, and a size.
func stampOf(info fs.FileInfo, size int64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	return ((uint64(info.ModTime().UnixNano())*odd+uint64(changeTime(info)))*odd+uint64(size))*odd | 1
}

var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

var errChanging = errors.New("it changed while it was being read; try again once nothing writes to it")

// digest passes a content of a known size to out, and returns its sum.
func digest(out io.Writer, in io.Reader, size int64) (s sum, _ error) {
	buffer := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buffer)
	hash := sha1.New()
	fmt.Fprintf(hash, "blob %d\x00", size)
	n, err := io.CopyBuffer(io.MultiWriter(hash, out), io.LimitReader(in, size), buffer[:])
	if err == nil && n != size {
		err = errChanging
	}
	hash.Sum(s[:0])
	return s, err
}

// read returns the entry of a name in a folder, and passes its content to out.
func read(dir *os.Root, name string, out io.Writer) (entry, error) {
	info, err := dir.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return entry{}, nil
	case err != nil:
		return entry{}, err
	case info.IsDir():
		return entry{Kind: folder}, nil
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := dir.Readlink(name)
		if err != nil {
			return entry{}, err
		}
		e := entry{Kind: link, Size: int64(len(target))}
		e.Sum, err = digest(out, strings.NewReader(target), e.Size)
		return e, err
	case !info.Mode().IsRegular():
		return entry{Kind: obstacle}, nil
	}
	f, info, err := rootfs.Open(dir, name)
	if err != nil {
		return entry{}, err
	}
	defer f.Close()
	e := entry{Kind: file, Perm: info.Mode().Perm(), Size: info.Size()}
	e.Sum, err = digest(out, f, e.Size)
	return e, err
}

// readAt is read for a path below top. It follows no symlink.
func readAt(top, rel string, out io.Writer) (entry, error) {
	dir, err := rootfs.OpenDir(top, path.Dir(rel))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return entry{}, nil
	case errors.Is(err, rootfs.ErrNotFolder):
		return entry{Kind: obstacle}, nil
	case err != nil:
		return entry{}, fmt.Errorf("read %s: %w", rel, err)
	}
	defer dir.Close()
	e, err := read(dir, path.Base(rel), out)
	if err != nil {
		return e, fmt.Errorf("read %s: %w", rel, err)
	}
	return e, nil
}

// isGit also knows the name as a file system that ignores case does.
func isGit(name string) bool { return strings.EqualFold(name, ".git") }
