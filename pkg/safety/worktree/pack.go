package worktree

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/ignore"
	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/safety/workspace"
)

// Pack removes from a copy all that can be made again: the files that are as they were copied, and the
// folders that a build or an install has made. The work stays, with the agent's commits and its other
// ignored files. A packed copy can be shown and applied, and Use makes it whole again.
func (c *Copy) Pack(ctx context.Context) error {
	if c.record.Pending != nil {
		return nil
	}
	work, err := c.work(ctx)
	if err != nil {
		return err
	}
	changed := map[string]entry{}
	c.record.Deleted = map[string]bool{}
	for _, ch := range work {
		changed[ch.Path] = ch.To
		if !ch.To.hasContent() {
			c.record.Deleted[ch.Path] = true
		}
		if err := unless(c.keepKnown(ctx, ch.Path, ch.From), errNoContent); err != nil {
			return err
		}
	}
	if err := cmp.Or(c.save(), c.store.mark(c.ID, freshMark)); err != nil {
		return err
	}
	if err := c.store.mark(c.ID, packedMark); err != nil {
		return err
	}
	top, err := os.OpenRoot(c.Tree)
	if err != nil {
		return err
	}
	defer top.Close()
	p := packing{Copy: c, changed: changed, based: foldersOf(c.record.Base), worked: foldersOf(changed)}
	if err := p.clear(ctx, top, ".", nil); err != nil {
		return err
	}
	return cmp.Or(os.MkdirAll(c.Root, 0o777), c.dropBlobs(changed))
}

type packing struct {
	*Copy
	changed map[string]entry
	// based and worked are the folders with files of the base and of the work.
	based, worked map[string]bool
}

func (p packing) clear(ctx context.Context, dir *os.Root, rel string, rules *ignore.Rules) error {
	entries, err := fs.ReadDir(dir.FS(), ".")
	rules = p.rulesIn(dir, rel, rules)
	for _, e := range entries {
		child := path.Join(rel, e.Name())
		_, inBase := p.record.Base[child]
		_, isChanged := p.changed[child]
		switch holdsNothing := !p.based[child] && !p.worked[child]; {
		case err != nil || ctx.Err() != nil:
			return cmp.Or(err, context.Cause(ctx))
		case isGit(e.Name()):
		case e.IsDir() && holdsNothing && workspace.IsGenerated(e.Name(), rules.Ignored(child, true)):
			err = removeAll(filepath.Join(p.Tree, child))
		case e.IsDir() && !holdsNothing:
			var sub *os.Root
			if sub, err = rootfs.Sub(dir, e.Name()); err == nil {
				err = p.clear(ctx, sub, child, rules)
				sub.Close()
				_ = dir.Remove(e.Name()) // if it is empty
			}
		case !e.IsDir() && inBase && !isChanged && e.Name() != ".gitignore": // the rules still say what is work
			err = dir.Remove(e.Name())
		}
	}
	return err
}

// dropBlobs removes the contents that nothing needs. Without git, a packed copy would else be as large as
// it was, so there it keeps none of the unchanged files: they are taken from the source again.
func (c *Copy) dropBlobs(changed map[string]entry) error {
	needed := map[string]bool{}
	need := func(e entry) { needed[hex.EncodeToString(e.Sum[:])] = true }
	for rel, e := range c.record.Base {
		if _, isChanged := changed[rel]; isChanged || c.record.Repositories["."] != "" {
			need(e)
		}
	}
	for _, t := range c.record.Applies {
		for _, ch := range slices.Concat(t.Writes, t.Rebases) {
			need(ch.From)
			need(ch.To)
		}
	}
	blobs, err := os.ReadDir(c.blobs())
	for _, blob := range blobs {
		if !needed[blob.Name()] {
			err = cmp.Or(err, os.Remove(filepath.Join(c.blobs(), blob.Name())))
		}
	}
	return err
}

// IsSpent reports whether a copy holds nothing that would be lost with it: no work, no other branch or
// stash of the agent's, and no ignored file but those that the source has too.
func (c *Copy) IsSpent(ctx context.Context) (bool, error) {
	work, err := c.work(ctx)
	if err != nil || len(work) > 0 || c.record.Pending != nil || c.HasOtherCommits(ctx) {
		return false, err
	}
	err = filepath.WalkDir(c.Tree, func(name string, d fs.DirEntry, err error) error {
		rel, _ := rootfs.Rel(c.Tree, name)
		rel = filepath.ToSlash(rel)
		switch {
		case err != nil:
			return err
		case d.IsDir() && isGit(d.Name()):
			return fs.SkipDir
		case d.IsDir() || c.record.Base[rel].hasContent():
			return nil
		}
		own, ownErr := readAt(c.Tree, rel, io.Discard)
		users, err := readAt(c.Source, rel, io.Discard)
		if own.hasContent() && !own.same(users) {
			return fs.ErrExist
		}
		return cmp.Or(ownErr, err)
	})
	return err == nil, unless(err, fs.ErrExist)
}

func (c *Copy) unpack(ctx context.Context) error {
	if !c.store.marked(c.ID, packedMark) {
		return nil
	}
	unlock, err := c.store.lock(ctx, c.Source, shared)
	if err != nil {
		return err
	}
	defer unlock()
	return c.unpackFrom(ctx)
}

// unpackFrom is unpack for a caller that holds the source. What is no longer kept comes from there, as it now is.
func (c *Copy) unpackFrom(ctx context.Context) error {
	if !c.store.marked(c.ID, packedMark) {
		return nil
	}
	lost := false
	for rel, e := range c.record.Base {
		now, err := readAt(c.Tree, rel, io.Discard)
		if err == nil && now.Kind == absent && !c.record.Deleted[rel] {
			err = c.restore(ctx, rel, e)
		}
		if errors.Is(err, errNoContent) {
			lost = true
			delete(c.record.Base, rel)
		} else if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return err
		}
	}
	v, err := c.store.survey(ctx, c.Source)
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(v.tracked, func(rel string) bool { return !lost || c.record.Base[rel].hasContent() })
	if err := c.populate(ctx, v, missing); err != nil {
		return err
	}
	return c.saveAndUnmark(packedMark)
}

// restore is place without the wait for the disk, which a copy does not need.
func (c *Copy) restore(ctx context.Context, rel string, e entry) error {
	if e.Kind == link {
		var target strings.Builder
		if err := c.content(ctx, rel, e, &target); err != nil {
			return err
		}
		return c.inFolder(rel, func(dir *os.Root) error { return dir.Symlink(target.String(), path.Base(rel)) })
	}
	return c.inFolder(rel, func(dir *os.Root) error {
		temp := rootfs.TempPrefix + string(c.ID)
		_ = dir.Remove(temp)
		f, err := dir.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, e.Perm)
		if err != nil {
			return err
		}
		if err := errors.Join(c.content(ctx, rel, e, f), f.Close()); err != nil {
			return errors.Join(err, dir.Remove(temp))
		}
		return dir.Rename(temp, path.Base(rel))
	})
}

func (c *Copy) inFolder(rel string, do func(*os.Root) error) error {
	dir, err := rootfs.MakeDir(c.Tree, path.Dir(rel))
	if err != nil {
		return err
	}
	defer dir.Close()
	return do(dir)
}
