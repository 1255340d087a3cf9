package worktree

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/safety/workspace"
)

// mostNamed is how many ignored files a note names.
const mostNamed = 8

// LeftBehind says, a sentence or two each, what the copy holds that no apply brings along.
func (c *Copy) LeftBehind(ctx context.Context) (notes []string) {
	tree := text.Valid(c.Tree)
	switch names, err := c.ownIgnored(ctx); {
	case err != nil:
		notes = append(notes, fmt.Sprintf("Ignored files are not applied, and those in %s could not be listed: %s.", tree, text.Valid(err.Error())))
	case len(names) > 0:
		if len(names) > mostNamed {
			names[mostNamed] = "and more"
		}
		const left = "Ignored files are not applied. These are new or different in the copy, and stay in %s: %s."
		notes = append(notes, fmt.Sprintf(left, tree, text.Line(text.Valid(strings.Join(names, ", ")), 1000)))
	}
	if c.HasOtherCommits(ctx) {
		const left = "The agent has also left a stash, or commits on another branch. They are not applied, and stay in the repository %s."
		notes = append(notes, fmt.Sprintf(left, tree))
	}
	return notes
}

// ownIgnored returns the first files that are no part of the work, and that the source lacks or has otherwise.
// It leaves out what a build or an install makes.
func (c *Copy) ownIgnored(ctx context.Context) (names []string, _ error) {
	work, err := c.work(ctx)
	if err != nil {
		return nil, err
	}
	worked := make(map[string]bool, len(work))
	for _, ch := range work {
		worked[ch.Path] = true
	}
	err = filepath.WalkDir(c.Tree, func(name string, d fs.DirEntry, err error) error {
		rel, _ := rootfs.Rel(c.Tree, name)
		rel = filepath.ToSlash(rel)
		switch {
		case err != nil || ctx.Err() != nil:
			return cmp.Or(err, context.Cause(ctx))
		case len(names) > mostNamed:
			return fs.SkipAll
		case d.IsDir() && name != c.Tree && (isGit(d.Name()) || workspace.IsGenerated(d.Name(), true)):
			return fs.SkipDir
		case d.IsDir() || worked[rel] || c.record.Base[rel].hasContent():
			return nil
		}
		// A file keeps its time when it is copied, so even a large one that came along need not be read.
		own, err := d.Info()
		if err != nil {
			return unless(err, fs.ErrNotExist)
		}
		users, err := os.Lstat(filepath.Join(c.Source, rel))
		if err != nil || own.Size() != users.Size() || own.Mode().IsRegular() && !own.ModTime().Equal(users.ModTime()) {
			names = append(names, rel)
		}
		return nil
	})
	return names, err
}
