package workspace

import (
	"context"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/workspace/blob"
	"github.com/palyra/palyra/pkg/safety/workspace/dirfd"
)

// staging is the private folder for what is not encrypted:
//
//   - segments/N: a log with its content, for a second or so;
//   - anchors/ID: one more name of a deleted file that has other names still, so that a
//     rollback can link it again. Its content is in the clear under those names anyway;
//   - clones/SUM: a baseline's clone of a file that is in the workspace;
//   - plain/SUM: blobs that a full disk has no room to encrypt.
type staging struct {
	dir string

	mu   sync.Mutex // guards the rest
	last int64      // the number of the latest segment
	// links are the staged files that are other names of a file which may still be
	// in use, by the file's id. They must become copies before it is written.
	links map[uint64][]string
}

func newStaging(dir string) *staging { return &staging{dir: dir, links: map[uint64][]string{}} }

func (st *staging) segments() string { return filepath.Join(st.dir, "segments") }
func (st *staging) anchors() string  { return filepath.Join(st.dir, "anchors") }
func (st *staging) clones() string   { return filepath.Join(st.dir, "clones") }

func (st *staging) anchor(id uint64) string {
	return filepath.Join(st.anchors(), strconv.FormatUint(id, 16))
}

func (st *staging) clone(name blob.Sum) string {
	return filepath.Join(st.clones(), hex.EncodeToString(name[:]))
}

func (st *staging) segment(session ids.ID, number int64) *segment {
	return &segment{session: session, number: number, dir: filepath.Join(st.segments(), strconv.FormatInt(number, 10))}
}

func (st *staging) newSegment(session ids.ID) (*segment, error) {
	st.mu.Lock()
	st.last = max(st.last+1, time.Now().UnixNano())
	g := st.segment(session, st.last)
	st.mu.Unlock()
	return g, g.create()
}

// link keeps a file that is about to lose its name, by giving it another.
func (st *staging) link(e dirfd.Entry, now state, to string) error {
	if err := e.LinkTo(to); err != nil {
		return err
	}
	if now.linked && os.MkdirAll(st.anchors(), 0o700) == nil {
		_ = e.LinkTo(st.anchor(now.id)) // it may be there already
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	st.links[now.id] = append(st.links[now.id], to)
	return nil
}

// separate turns the staged links to a file into copies, since it is about to be written.
func (st *staging) separate(ctx context.Context, e dirfd.Entry, id uint64) error {
	st.mu.Lock()
	defer st.mu.Unlock()
	for _, link := range st.links[id] {
		temp := link + ".copy"
		if err := copyTo(ctx, e, temp); err != nil {
			return err
		}
		if err := os.Rename(temp, link); err != nil {
			return err
		}
	}
	delete(st.links, id)
	return nil
}

// release says that a staged file is about to be removed.
func (st *staging) release(id uint64, path string) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.links[id] = slices.DeleteFunc(st.links[id], func(link string) bool { return link == path })
	if len(st.links[id]) == 0 {
		delete(st.links, id)
	}
}

// dropAnchor removes an anchor whose file has no other name left.
func (st *staging) dropAnchor(path string) {
	if info, err := dirfd.Stat(path); err == nil && info.Links == 1 {
		_ = os.Remove(path)
	}
}

// copyTo writes the content of a file, or the target of a symlink, to a new private file.
func copyTo(ctx context.Context, e dirfd.Entry, path string) error {
	if target, err := e.Readlink(); err == nil {
		return os.WriteFile(path, []byte(target), 0o600)
	}
	source, err := openRegular(e)
	if err != nil {
		return err
	}
	defer source.Close()
	if info, err := source.Stat(); err == nil && info.Size() > 1<<20 && dirfd.Clone(source, path) == nil {
		return nil
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	const betweenLooks = 64 << 20 // at whether the call was aborted
	for err == nil {
		if _, err = io.CopyN(f, source, betweenLooks); err == nil {
			err = context.Cause(ctx)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	if err = errors.Join(err, f.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}

// openRegular refuses whatever has taken a file's place since it was looked at.
func openRegular(e dirfd.Entry) (*os.File, error) {
	f, err := e.Open(os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		f.Close()
		return nil, errors.New(e.Path() + " is no longer a file")
	}
	return f, nil
}

// holds reports whether an anchor belongs to a record that is still in a segment.
func (st *staging) holds(anchor string) bool {
	id, _ := strconv.ParseUint(filepath.Base(anchor), 16, 64)
	st.mu.Lock()
	defer st.mu.Unlock()
	return len(st.links[id]) > 0
}

// notice is for a staged file that an earlier daemon left. It may be a link.
func (st *staging) notice(id uint64, path string) {
	if look(path).id != id {
		return
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	st.links[id] = append(st.links[id], path)
}
