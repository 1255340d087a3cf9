package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/palyra/palyra/pkg/base/disk"
)

const (
	// spacePoll is how often the disk is looked at while a command runs.
	spacePoll = 250 * time.Millisecond
	// measureEvery is how often the folders are measured while the disk has room. That means reading them all.
	measureEvery = 10 * time.Minute
	// modestBytes is what a workspace keeps whatever the disk's state, since deleting it would help nobody.
	modestBytes = 16 << 20
)

// ErrNoRoom is why a command is ended that fills the disk through its temp folder or caches.
var ErrNoRoom = errors.New("the command was ended, because its temp folder and caches were filling the disk " +
	"(sandbox.MaxCacheBytes, sandbox.MinFreeBytes); they have been emptied. Write less there, or ask the user to free space")

// quota keeps the temp folders and caches within their bounds.
type quota struct {
	most int64
	// short returns how many bytes the disk lacks of its floor.
	short func(dir string) int64

	mu sync.Mutex // guards the rest, and is held while folders are measured and emptied
	// measured is when that was last done, and lacked what the disk lacked afterwards.
	measured time.Time
	lacked   int64
}

func newQuota() *quota {
	return &quota{
		most:     MaxCacheBytes,
		short:    func(dir string) int64 { return disk.Short(dir, MinFreeBytes) },
		measured: time.Now().Add(time.Minute - measureEvery), // a daemon's first commands don't pay for it
	}
}

// guardSpace returns a context that ends with ErrNoRoom if a workspace's command must stop for lack of room,
// and what to call once the command is over.
func (s *Sandbox) guardSpace(ctx context.Context, roots []string) (_ context.Context, over func()) {
	p := s.place(roots)
	ctx, end := context.WithCancelCause(ctx)
	go func() {
		tick := time.NewTicker(spacePoll)
		defer tick.Stop()
		for ctx.Err() == nil {
			select {
			case <-tick.C:
				if !s.makeRoom(p) {
					end(ErrNoRoom)
				}
			case <-ctx.Done():
			}
		}
	}()
	return ctx, func() {
		end(nil)
		s.leave(p)
		if errors.Is(context.Cause(ctx), ErrNoRoom) {
			empty(p.dir)
		} else if s.quota.due(filepath.Dir(p.dir)) {
			go s.makeRoom(p)
		}
	}
}

// due reports whether the folders should be measured. A disk that others have filled is no reason to do so
// again and again: only one that has lost more since.
func (q *quota) due(dir string) bool {
	if !q.mu.TryLock() {
		return false
	}
	defer q.mu.Unlock()
	short := q.short(dir)
	q.lacked = min(q.lacked, short)
	return time.Since(q.measured) > measureEvery || short > 0 && (q.lacked == 0 || short > q.lacked+modestBytes)
}

// makeRoom empties the folders of idle workspaces, oldest first, until the quota and the floor hold.
// It reports false if they still do not, and own is the largest of those that are in use.
func (s *Sandbox) makeRoom(own *place) bool {
	q, top := s.quota, filepath.Dir(own.dir)
	if !q.due(top) {
		return true
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	all, total := measurePlaces(top)
	excess := max(total-q.most, q.short(top))
	var largest usage
	for _, u := range all {
		switch {
		case excess <= 0 || u.bytes <= modestBytes:
		case s.emptyIfIdle(u.dir):
			excess -= u.bytes
		case u.bytes > largest.bytes:
			largest = u
		}
	}
	if excess > 0 && largest.dir != "" && largest.dir != own.dir {
		return true // it stays due, so that the command to blame finds out
	}
	q.measured = time.Now()
	q.lacked = q.short(top)
	return excess <= 0 || largest.dir != own.dir
}

// emptyIfIdle empties a workspace's folders unless a command is using them. One that starts meanwhile waits.
func (s *Sandbox) emptyIfIdle(dir string) bool {
	s.mu.Lock()
	p := s.places[filepath.Base(dir)]
	if p != nil && p.users > 0 {
		s.mu.Unlock()
		return false
	}
	if p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
	}
	s.mu.Unlock()
	empty(dir)
	return true
}

type usage struct {
	dir   string
	bytes int64
	used  time.Time
}

// measurePlaces returns what each workspace's folders hold, those used longest ago first.
func measurePlaces(top string) (all []usage, total int64) {
	entries, _ := os.ReadDir(top)
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !info.IsDir() {
			continue
		}
		u := usage{dir: filepath.Join(top, entry.Name()), used: info.ModTime()}
		u.bytes = disk.Usage(u.dir)
		all = append(all, u)
		total += u.bytes
	}
	slices.SortFunc(all, func(a, b usage) int { return cmp.Compare(a.used.UnixNano(), b.used.UnixNano()) })
	return all, total
}

// empty deletes what is in a workspace's temp folder and caches. The folders stay, as they may be mounted.
// It works below a handle, because a command may have put links there.
func empty(dir string) {
	for _, name := range []string{"cache", "tmp"} {
		root, err := os.OpenRoot(filepath.Join(dir, name))
		if err != nil {
			continue
		}
		_ = fs.WalkDir(root.FS(), ".", func(path string, d fs.DirEntry, err error) error {
			if err == nil && d.IsDir() {
				_ = root.Chmod(path, 0o700) // Go makes its module folders read-only
			}
			return nil
		})
		entries, _ := fs.ReadDir(root.FS(), ".")
		for _, entry := range entries {
			_ = root.RemoveAll(entry.Name())
		}
		root.Close()
	}
}
