package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/safety/workspace/blob"
	"github.com/palyra/palyra/pkg/safety/workspace/dirfd"
	"github.com/palyra/palyra/pkg/store"
)

// A baseline is a picture whose content is kept, for commands that only a scan can follow.
// It is stored, so that the next such command has to keep only what has changed.

func (s *Store) loadBaseline(ctx context.Context, root string) (picture, error) {
	rows, err := s.db.Query(ctx, `SELECT path, state, attrs FROM workspace_baseline WHERE root = ?`, root)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	p := picture{}
	for rows.Next() {
		var path string
		var st state
		var attrs any
		err := rows.Scan(&path, &st, &attrs)
		if err == nil {
			err = s.openAttrs(&st, attrs)
		}
		if err != nil {
			return nil, err
		}
		p[filepath.Join(root, path)] = st
	}
	return p, rows.Err()
}

// A capture brings one root's baseline up to date.
type capture struct {
	s         *Store
	ctx       context.Context
	root      string
	batch     *blob.Batch
	began     time.Time
	clones    bool
	generated generatedFolders
	// taken is what it has counted against the quota.
	taken int64
}

// refreshBaseline returns a root as it is now, with its content kept. gap names what
// could not be, if anything. The caller shares the content.
func (s *Store) refreshBaseline(ctx context.Context, root string) (_ picture, gap string, _ error) {
	if err := s.scanning.Acquire(ctx, 1); err != nil {
		return nil, "", err
	}
	defer s.scanning.Release(1)
	c := &capture{s: s, ctx: ctx, root: root, batch: s.blobs.Batch(), began: time.Now(), clones: s.canClone(root), generated: generatedFolders{}}
	defer c.batch.Close()
	defer func() { s.room.giveBack(c.taken) }()
	stored, err := s.loadBaseline(ctx, root)
	if err != nil {
		return nil, "", err
	}
	v := survey{s: s, ctx: ctx, root: root, left: s.maxEntries}
	if !c.clones {
		v.bounded = c.isGenerated
	}
	now, err := v.take()
	if err == nil {
		err = c.keepAll(now, stored)
	}
	if err == nil {
		err = c.batch.Commit(ctx)
	}
	if err == nil {
		err = c.store(now, stored)
	}
	return now, c.gap(now), err
}

func (c *capture) isGenerated(path string) bool { return c.generated.prefix(c.root, path, true) > 0 }

// canClone tries whether files of a root can be kept without being copied.
func (s *Store) canClone(root string) bool {
	if os.MkdirAll(s.staging.clones(), 0o700) != nil {
		return false
	}
	trial, err := os.CreateTemp(s.staging.clones(), "trial")
	if err != nil {
		return false
	}
	defer os.Remove(trial.Name())
	defer os.Remove(trial.Name() + "-clone")
	defer trial.Close()
	return s.sharesDisk(root) && dirfd.Clone(trial, trial.Name()+"-clone") == nil
}

// keepAll keeps the smallest files first, so that a lack of room leaves out few.
func (c *capture) keepAll(now, stored picture) (err error) {
	var needed []string
	for path, st := range now {
		st = st.withAttrs(path)
		if old := stored[path]; st.hasContent() && (old.hasBlob() || old.keeping == cloned) && old.kind == st.kind && old.sameStamp(st.stamp) {
			st = st.withContent(old)
		} else if st.hasContent() {
			needed = append(needed, path)
		}
		now[path] = st
	}
	slices.SortFunc(needed, func(a, b string) int { return cmp.Compare(now[a].size, now[b].size) })
	for _, path := range needed {
		if now[path], err = c.keep(path, now[path]); err != nil {
			return fmt.Errorf("keep a copy of %s: %w", path, err)
		}
	}
	return nil
}

func (c *capture) keep(path string, st state) (state, error) {
	generated := c.generated.prefix(c.root, path, false) > 0
	// A file so fresh that another write might leave its times as they are is told by its digest.
	tick := 50 * time.Millisecond
	if st.changed%1e9 == 0 {
		tick = 2 * time.Second
	}
	fresh := c.began.Sub(time.Unix(0, st.changed)) < tick
	if fresh {
		st.modified = 0
	}
	r, err := openContent(path, st.kind)
	if err != nil {
		st.keeping = missUnreadable
		return st, context.Cause(c.ctx)
	}
	defer r.Close()
	if f, isFile := r.(*os.File); isFile && c.clones && !fresh && st.size <= c.s.limits().maxFile {
		_, _ = rand.Read(st.sum[:]) // it never fails
		if dirfd.Clone(f, c.s.staging.clone(st.sum)) == nil {
			st.keeping = cloned
			return st, context.Cause(c.ctx)
		}
		st.sum = blob.Sum{}
	}
	if st.keeping = c.s.room.admit(c.ctx, st.size, generated); st.keeping == kept && !c.s.room.onDisk(st.size) {
		st.keeping = missNoRoom
	}
	if st.keeping == kept {
		c.taken += c.s.room.take(st.size)
		if st.sum, err = c.batch.Put(c.ctx, r); !isFull(err) {
			return st, err
		}
		st.sum, st.keeping = blob.Sum{}, missNoRoom
	}
	if generated {
		st.keeping = missGenerated
	}
	return st, nil
}

// gap describes the first thing that a command could destroy for good.
func (c *capture) gap(now picture) string {
	first := ""
	for path, st := range now {
		lost := st.keeping == missNoRoom || st.keeping == missLarge
		if lost && !c.isGenerated(path) && (first == "" || path < first) {
			first = path
		}
	}
	switch st := now[first]; {
	case first == "":
		return ""
	case st.kind == folder:
		return fmt.Sprintf("%s is past the %d files and folders that a scan covers (workspace.MaxEntries)", first, c.s.maxEntries)
	default:
		return fmt.Sprintf("%s (%s) cannot be kept, as %s", first, size(st.size), c.s.room.explain(st.keeping, st.size))
	}
}

// store writes the differences between two pictures.
func (c *capture) store(now, stored picture) error {
	var paths []string
	for path, st := range now {
		if old, known := stored[path]; !known || string(old.encode()) != string(st.encode()) || !old.sameAttributes(st) {
			paths = append(paths, path)
		}
	}
	for path := range stored {
		if _, still := now[path]; !still {
			paths = append(paths, path)
		}
	}
	for slice := range slices.Chunk(paths, rowsAtOnce) {
		err := c.s.db.Write(c.ctx, store.Lazy, func(tx *store.Tx) (err error) {
			for i := 0; i < len(slice) && err == nil; i++ {
				err = c.storePath(tx, slice[i], now[slice[i]])
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	// Clones are in no quota, so nothing else would bring on their removal.
	if c.clones && len(paths) > 0 && len(stored) > 0 {
		c.s.sweepDue.Store(true)
	}
	return nil
}

func (c *capture) storePath(tx *store.Tx, path string, st state) error {
	rel, _ := rootfs.Rel(c.root, path)
	if st.kind == absent {
		_, err := tx.Exec(`DELETE FROM workspace_baseline WHERE root = ? AND path = ?`, c.root, rel)
		return err
	}
	attrs, err := c.s.sealAttrs(st)
	if err == nil {
		_, err = tx.Exec(`INSERT OR REPLACE INTO workspace_baseline (root, path, state, attrs) VALUES (?, ?, ?, ?)`, c.root, rel, st, attrs)
	}
	return err
}
