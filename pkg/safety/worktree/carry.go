package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/rootfs"
)

// A transfer is a merge as it is carried out.
type transfer struct {
	Target string
	// Writes are what it does to the target, and Rebases what it does to the base.
	Writes, Rebases []change
	// Undoes says that it takes back the latest apply.
	Undoes bool
}

// Guard is told which paths a merge is about to write, so that undo can keep them. finish follows the writing.
type Guard func(paths []string) (finish func(), err error)

// begin writes a transfer down, with all the content that it replaces. From then on it is finished, crash or no crash.
func (c *Copy) begin(ctx context.Context, t transfer) error {
	var bytes int64
	for _, w := range t.Writes {
		bytes += w.To.Size
		if err := c.keep(t.Target, w.Path, w.From); err != nil {
			return err
		}
	}
	for _, r := range t.Rebases { // undoing needs what only git has now
		if err := unless(c.keepKnown(ctx, r.Path, r.From), errNoContent); err != nil {
			return err
		}
	}
	if free, _, ok := disk.Space(t.Target); ok && free < bytes {
		return fault.State("nothing was changed, as the disk of %s is full", t.Target)
	}
	if err := cmp.Or(disk.SyncDir(c.blobs()), c.store.mark(c.ID, pendingMark)); err != nil {
		return err
	}
	c.record.Pending = &t
	return c.save()
}

// IsApplying reports whether the merge that was begun is an apply.
func (c *Copy) IsApplying() bool {
	t := c.record.Pending
	return t != nil && t.Target == c.Source && !t.Undoes
}

// Finish carries out the merge that was begun, if there is one. A file that cannot be written is left as
// it is and named in the error, and its change stays to be merged another time. guard may be nil.
func (c *Copy) Finish(ctx context.Context, guard Guard) error {
	t := c.record.Pending
	if t == nil {
		return c.store.unmark(c.ID, pendingMark)
	}
	ctx = context.WithoutCancel(ctx)
	if guard != nil {
		var paths []string
		for _, w := range t.Writes {
			paths = append(paths, filepath.Join(t.Target, w.Path))
		}
		finish, err := guard(paths)
		if err != nil {
			c.record.Pending = nil
			return errors.Join(err, c.save())
		}
		defer finish()
	}
	// Deletions go first, since a new file may need their place.
	writes := slices.Clone(t.Writes)
	slices.SortStableFunc(writes, func(a, b change) int { return cmp.Compare(min(a.To.Kind, file), min(b.To.Kind, file)) })
	failed := map[string]bool{}
	var first error
	for _, w := range writes {
		if err := c.write(ctx, t.Target, w); err != nil {
			failed[w.Path] = true
			first = cmp.Or(first, fmt.Errorf("%s: %w", filepath.Join(t.Target, w.Path), err))
		} else if w.To.Kind == absent && guard == nil {
			c.prune(t.Target, path.Dir(w.Path))
		}
	}
	c.settle(*t, failed)
	if err := c.saveAndUnmark(pendingMark); err != nil || first == nil {
		return err
	}
	return fault.State("%d of %d files could not be written, such as %w; mend that, and do it again for the rest", len(failed), len(writes), first)
}

// settle puts into the record what a transfer has done.
func (c *Copy) settle(t transfer, failed map[string]bool) {
	c.record.Pending = nil
	only := func(wanted bool, changes []change) []change {
		return slices.DeleteFunc(slices.Clone(changes), func(ch change) bool { return failed[ch.Path] != wanted })
	}
	t.Writes, t.Rebases = only(false, t.Writes), only(false, t.Rebases)
	for _, r := range t.Rebases {
		r.To.Stamp = 0
		c.record.Base[r.Path] = r.To
		if !r.To.hasContent() {
			delete(c.record.Base, r.Path)
		}
	}
	switch last := len(c.record.Applies) - 1; {
	case t.Undoes && len(failed) == 0:
		c.record.Applies = c.record.Applies[:last]
	case t.Undoes:
		rest := &c.record.Applies[last]
		rest.Writes, rest.Rebases = only(true, rest.Writes), only(true, rest.Rebases)
	case t.Target == c.Source && len(t.Writes) > 0:
		c.record.Applies = append(c.record.Applies, t)
	}
}

// write makes one change. It may have been made already, and someone may have edited the file since it was planned.
func (c *Copy) write(ctx context.Context, target string, w change) error {
	now, err := readAt(target, w.Path, io.Discard)
	if err != nil {
		return err
	}
	if now.Kind == folder && w.To.hasContent() && removeFolders(filepath.Join(target, w.Path)) == nil {
		now = entry{}
	}
	st, err := c.mergeOne(ctx, w, now, target)
	switch {
	case err != nil:
		return err
	case st.conflict != "":
		return errors.New("it was changed meanwhile")
	case st.To.same(now):
		return nil
	}
	if err := c.keep(target, w.Path, now); err != nil {
		return err
	}
	if now.Kind == file && st.To.Kind == file { // it keeps the rest of its mode
		executable := st.To.executable()
		st.To.Perm = now.Perm
		if executable != now.executable() {
			st.To.Perm = withExecutable(now.Perm, executable)
		}
	}
	return c.place(ctx, target, w.Path, st.To)
}

// place puts an entry at a path, all at once.
func (c *Copy) place(ctx context.Context, target, rel string, e entry) error {
	dir, err := rootfs.MakeDir(target, path.Dir(rel))
	if err != nil {
		return err
	}
	defer dir.Close()
	name := path.Base(rel)
	if e.Kind == absent {
		defer rootfs.SyncDir(dir)
		return dir.Remove(name)
	}
	// The name is always the same, so a second try clears away what a crash has left.
	temp := rootfs.TempPrefix + string(c.ID)
	_ = dir.Remove(temp)
	if e.Kind == link {
		var to bytes.Buffer
		if err := c.content(ctx, rel, e, &to); err != nil {
			return err
		}
		err = dir.Symlink(to.String(), temp)
	} else {
		err = rootfs.Draft(dir, temp, name, e.Perm, func(out io.Writer) error { return c.content(ctx, rel, e, out) })
	}
	if err == nil {
		err = dir.Rename(temp, name)
	}
	if err != nil {
		_ = dir.Remove(temp)
		return err
	}
	rootfs.SyncDir(dir)
	return nil
}

// prune removes a folder that has become empty, and those above it, as git does. The workspace itself stays.
func (c *Copy) prune(target, rel string) {
	workspace := Moved(c.Root, c.Tree, target)
	for ; rel != "." && !disk.Within(filepath.Join(target, rel), workspace); rel = path.Dir(rel) {
		parent, err := rootfs.OpenDir(target, path.Dir(rel))
		if err != nil {
			return
		}
		err = parent.Remove(path.Base(rel) + "/")
		parent.Close()
		if err != nil {
			return
		}
	}
}

// removeFolders removes a folder that holds nothing but folders.
func removeFolders(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if !e.IsDir() {
			return fs.ErrExist
		}
		err = cmp.Or(err, removeFolders(filepath.Join(dir, e.Name())))
	}
	return cmp.Or(err, os.Remove(dir))
}
