package worktree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/sandbox"
)

// Create copies a workspace as it is now, with the whole repository that it is part of, and opens the copy.
// subtask is as in Place.
func (s *Store) Create(ctx context.Context, id ids.ID, workspace string, subtask bool) (*Copy, error) {
	home, _ := os.UserHomeDir()
	home = disk.Resolve(home)
	top := sandbox.Top(workspace, home)
	outer, inCopy := s.Find(workspace)
	if inCopy && !disk.Within(outer.Tree, top) {
		top = outer.Tree
	}
	if err := CheckSource(top); err != nil {
		return nil, err
	}
	unlock, err := s.lock(ctx, string(id), exclusive)
	if err != nil {
		return nil, err
	}
	if !s.IsRemoved(id) {
		unlock()
		return nil, fault.Busy("the session's copy has just been made; try again")
	}
	c := &Copy{store: s, unlock: unlock}
	c.locate(id, top, workspace, subtask)
	c.Origin = outer.InOrigin(top)
	c.Borrowed = append(c.Borrowed, outer.Borrowed...)
	if err := c.create(ctx, func() error { return nil }); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// CheckSource refuses a folder that is too much to copy.
func CheckSource(folder string) error {
	home, _ := os.UserHomeDir()
	if filepath.Dir(folder) == folder || disk.Within(folder, disk.Resolve(home)) {
		return fault.Invalid("%s is or holds your home folder, which is too much to copy; work in a project's folder", folder)
	}
	return nil
}

// locate says what a new copy is of, and where it will be.
func (c *Copy) locate(id ids.ID, top, workspace string, subtask bool) {
	name := filepath.Base(top)
	if name == ownFolder {
		name = "work"
	}
	c.record = record{Base: map[string]entry{}, Repositories: map[string]string{}}
	c.Place = Place{ID: id, Tree: filepath.Join(c.store.Dir, string(id), name), Source: top, Origin: top, Subtask: subtask}
	c.Root = Moved(workspace, top, c.Tree)
}

// create makes the copy whole, or leaves nothing. amend may change it before it counts as made.
func (c *Copy) create(ctx context.Context, amend func() error) (err error) {
	defer func() {
		if err != nil {
			err = errors.Join(fault.State("copy %s: %w", c.Source, err), c.Remove())
		}
	}()
	unlock, err := c.store.lock(ctx, c.Source, shared)
	if err != nil {
		return err
	}
	defer unlock()
	if err := cmp.Or(os.MkdirAll(c.blobs(), 0o700), os.WriteFile(c.store.own(c.ID, unfinishedMark), nil, 0o600), os.MkdirAll(c.Root, 0o777)); err != nil {
		return err
	}
	v, err := c.store.survey(ctx, c.Source)
	if err != nil {
		return err
	}
	// These come first, so that no link which is copied can lead a repository's files elsewhere.
	for _, r := range v.repositories {
		if err := os.MkdirAll(filepath.Join(c.Tree, r.rel, ".git"), 0o777); err != nil {
			return err
		}
	}
	var copying errgroup.Group
	copying.Go(func() error { return c.populate(ctx, v, v.tracked) })
	copying.Go(func() error {
		for _, r := range v.repositories {
			if err := c.addRepository(ctx, r); err != nil {
				return err
			}
		}
		return nil
	})
	if err := copying.Wait(); err != nil {
		return err
	}
	if err := amend(); err != nil {
		return err
	}
	// The mark has to be gone for good before anyone works here, which writing the place sees to.
	if err := cmp.Or(os.Rename(c.store.own(c.ID, unfinishedMark), c.store.own(c.ID, freshMark)), c.save(), c.Use(ctx)); err != nil {
		return err
	}
	return writeGob(c.store.own(c.ID, placeFile), c.Place)
}
