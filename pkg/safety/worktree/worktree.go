// Package worktree gives a session a copy of its workspace to work in, and brings the work back.
//
// A copy starts as the files are, byte for byte. Its repository is its own, and only borrows the
// original's objects: git's linked worktrees share the stash and all branches, so one agent's
// `git stash pop` could take another's work.
//
// The base lists each file as it was copied. The work is what differs from the base (scan.go), so it
// does not matter what the agent has committed. An apply, its undoing and an update of the copy are
// each a merge of some changes into a folder (merge.go), which is written down before it is carried
// out (carry.go).
package worktree

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/rootfs"
)

// Store holds the copies, each in a folder of Dir. It is safe for concurrent use.
type Store struct {
	// Dir has its symlinks resolved. It is made when needed.
	Dir string
	// Exclude lists folders that are never copied: Palyra's own.
	Exclude []string
	// Parcels, if set, is the folder where a restore puts the work that a backup held.
	Parcels string

	places sync.Map // of Place, by id

	mu sync.Mutex // guards locks
	// locks are those that someone holds or waits for, by a copy's id or a source's path.
	locks map[string]*lock
}

type lock struct {
	*semaphore.Weighted
	users int
}

// Place says where a copy is, and what it is a copy of. It never changes.
type Place struct {
	ID ids.ID
	// Tree is the top of the copy. Root is its workspace, which may be a folder below.
	Tree, Root string
	// Source is the folder that Tree was copied from, and that its work goes back to.
	Source string
	// Origin is the user's own folder: Source, unless that is a copy too.
	Origin string
	// Borrowed are the folders of git objects that it reads.
	Borrowed []string
	// Branch and Commit are where its repository began. Either may be empty.
	Branch, Commit string
	// Subtask says that a run brings its work back, and no person.
	Subtask bool
}

// InOrigin returns the path in the user's folder that one in the copy stands for. Any other is returned as it is.
func (p Place) InOrigin(path string) string { return Moved(path, p.Tree, p.Origin) }

// Moved returns where a path would be if the folder from were to.
func Moved(path, from, to string) string {
	if rel, ok := rootfs.Rel(from, path); ok && from != "" {
		return filepath.Join(to, rel)
	}
	return path
}

// The files of a copy's own folder, which lies beside its tree, where no agent can write.
const (
	ownFolder  = ".palyra"
	placeFile  = "place"
	recordFile = "record"
	// The rest are empty, and count by being there.
	usedMark       = "used"       // its time is that of the last use
	freshMark      = "fresh"      // the set-up command has not run
	packedMark     = "packed"     // see Pack
	pendingMark    = "pending"    // the record may have a merge that is not finished
	unfinishedMark = "unfinished" // see Summary
)

// record is what changes of a copy. It is replaced as a whole.
type record struct {
	Base map[string]entry
	// Repositories are the git folders that the copy's come from, by the path of their work tree. The top's is ".".
	Repositories map[string]string
	// Excludes is the user's own file of patterns that git ignores.
	Excludes string
	// Commit is the source's commit when the base was last taken from there.
	Commit string
	// Tips are the commits of the branches that the top repository began with.
	Tips []string
	// Applies are those that have not been undone, oldest first.
	Applies []transfer
	Pending *transfer
	// Marked are the files that were given conflict markers.
	Marked []string
	// Deleted, while the copy is packed, are the files that are missing because the agent deleted them.
	Deleted map[string]bool
}

func (s *Store) own(id ids.ID, name string) string {
	return filepath.Join(s.Dir, string(id), ownFolder, name)
}

// Place returns that of a copy.
func (s *Store) Place(id ids.ID) (Place, error) {
	if known, ok := s.places.Load(id); ok {
		return known.(Place), nil
	}
	var p Place
	err := readGob(s.own(id, placeFile), &p)
	if errors.Is(err, fs.ErrNotExist) {
		return p, gone(filepath.Join(s.Dir, string(id)))
	} else if err != nil {
		return p, err
	}
	s.places.Store(id, p)
	return p, nil
}

// ErrGone means that someone has deleted a copy.
var ErrGone = errors.New("the session's copy is gone")

func gone(dir string) error {
	return fault.State("%w from %s; put it back, or start a new session", ErrGone, dir)
}

// Find returns the place of the copy that a path is in. A nil Store has none.
func (s *Store) Find(path string) (Place, bool) {
	if s == nil {
		return Place{}, false
	}
	rel, ok := rootfs.Rel(s.Dir, path)
	name, _, _ := strings.Cut(filepath.ToSlash(rel), "/")
	id, err := ids.Parse(name)
	if !ok || err != nil {
		return Place{}, false
	}
	p, err := s.Place(id)
	return p, err == nil && disk.Within(p.Tree, path)
}

// InOrigin is that of the Place that a path is in.
func (s *Store) InOrigin(path string) string {
	p, _ := s.Find(path)
	return p.InOrigin(path)
}

// Summary is what can be known of a copy without opening it.
type Summary struct {
	ID              ids.ID
	Used            time.Time
	Packed, Pending bool
	// Unfinished says that it is being made or removed, or that a crash has cut that short.
	Unfinished bool
}

// List returns the copies.
func (s *Store) List() []Summary {
	entries, _ := os.ReadDir(s.Dir)
	var all []Summary
	for _, e := range entries {
		if id, err := ids.Parse(e.Name()); err == nil {
			all = append(all, s.Summary(id))
		}
	}
	return all
}

// Summary returns that of a copy.
func (s *Store) Summary(id ids.ID) Summary {
	summary := Summary{ID: id, Packed: s.marked(id, packedMark), Pending: s.marked(id, pendingMark)}
	if info, err := os.Stat(s.own(id, usedMark)); err == nil {
		summary.Used = info.ModTime()
	}
	summary.Unfinished = s.marked(id, unfinishedMark)
	return summary
}

func (s *Store) marked(id ids.ID, mark string) bool {
	_, err := os.Stat(s.own(id, mark))
	return err == nil
}

// IsRemoved reports whether nothing is left of a copy.
func (s *Store) IsRemoved(id ids.ID) bool { return !s.exists(id) && !s.hasParcel(id) }

func (s *Store) exists(id ids.ID) bool {
	_, err := os.Lstat(filepath.Join(s.Dir, string(id)))
	return !errors.Is(err, fs.ErrNotExist)
}

// IsFresh reports whether a copy's set-up command is still to run.
func (s *Store) IsFresh(id ids.ID) bool { return s.marked(id, freshMark) }

// SetUp notes that it has run.
func (s *Store) SetUp(id ids.ID) error { return s.unmark(id, freshMark) }

func (s *Store) mark(id ids.ID, mark string) error { return disk.Write(s.own(id, mark), nil, 0o600) }

func (s *Store) unmark(id ids.ID, mark string) error {
	if err := os.Remove(s.own(id, mark)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// A source is read by any number of copies at once, or else written by one.
const (
	shared    = 1
	exclusive = 1 << 20
)

func (s *Store) lock(ctx context.Context, key string, weight int64) (unlock func(), err error) {
	l := s.useLock(key, 1)
	if err := l.Acquire(ctx, weight); err != nil {
		s.useLock(key, -1)
		return nil, context.Cause(ctx)
	}
	return sync.OnceFunc(func() {
		l.Release(weight)
		s.useLock(key, -1)
	}), nil
}

// useLock changes the number of a lock's users.
func (s *Store) useLock(key string, more int) *lock {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.locks == nil {
		s.locks = map[string]*lock{}
	}
	l := s.locks[key]
	if l == nil {
		l = &lock{Weighted: semaphore.NewWeighted(exclusive)}
		s.locks[key] = l
	}
	l.users += more
	if l.users == 0 {
		delete(s.locks, key)
	}
	return l
}

// Copy is an open copy. Nobody else can open it until Close. It is not safe for concurrent use.
type Copy struct {
	Place
	store   *Store
	record  record
	objects map[string]*objectReader // by git folder
	unlock  func()
}

// Open waits for a copy to be free. One that only a backup has kept is made again.
func (s *Store) Open(ctx context.Context, id ids.ID) (*Copy, error) {
	unlock, err := s.lock(ctx, string(id), exclusive)
	if err != nil {
		return nil, err
	}
	c := &Copy{store: s, unlock: unlock}
	if !s.exists(id) && s.hasParcel(id) {
		err = c.revive(ctx, id)
	} else {
		err = c.load(id)
	}
	if err == nil { // the copy has that work, or what has become of it since
		err = s.dropParcel(id)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Copy) load(id ids.ID) (err error) {
	if c.Place, err = c.store.Place(id); err == nil {
		err = readGob(c.store.own(id, recordFile), &c.record)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return gone(c.Tree)
	}
	if c.record.Base == nil {
		c.record.Base = map[string]entry{}
	}
	return err
}

// Close lets others open the copy.
func (c *Copy) Close() {
	for _, reader := range c.objects {
		reader.close()
	}
	c.objects = nil
	c.unlock()
}

// Use makes a copy ready to be worked in.
func (c *Copy) Use(ctx context.Context) error {
	if err := c.unpack(ctx); err != nil {
		return err
	}
	if err := os.MkdirAll(c.Root, 0o777); err != nil {
		return err
	}
	return os.WriteFile(c.store.own(c.ID, usedMark), nil, 0o600)
}

func (c *Copy) save() error { return writeGob(c.store.own(c.ID, recordFile), c.record) }

func (c *Copy) saveAndUnmark(mark string) error {
	if err := c.save(); err != nil {
		return err
	}
	return c.store.unmark(c.ID, mark)
}

// Remove deletes a copy for good, with all its work.
func (s *Store) Remove(ctx context.Context, id ids.ID) error {
	unlock, err := s.lock(ctx, string(id), exclusive)
	if err != nil {
		return err
	}
	defer unlock()
	if !s.marked(id, unfinishedMark) { // or else a crash may have cut its revival short
		err = s.dropParcel(id)
	}
	return errors.Join(err, s.remove(id))
}

// Remove deletes the copy for good.
func (c *Copy) Remove() error { return c.store.remove(c.ID) }

func (s *Store) remove(id ids.ID) error {
	defer s.places.Delete(id)
	dir := filepath.Join(s.Dir, string(id))
	_ = os.WriteFile(s.own(id, unfinishedMark), nil, 0o600) // there may be no copy, or no room
	err := s.unmark(id, recordFile)
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if e.Name() != ownFolder { // which goes last, with the mark
			err = errors.Join(err, removeAll(filepath.Join(dir, e.Name())))
		}
	}
	return errors.Join(err, removeAll(dir))
}

// removeAll is os.RemoveAll for trees with read-only folders too, as Go's module cache has.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700) // the removal reports what stays
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// Gob keeps file names that are not UTF-8, which JSON and protobuf do not.
func readGob(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(value); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

func writeGob(path string, value any) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(value); err != nil {
		return err
	}
	return disk.Write(path, data.Bytes(), 0o600)
}
