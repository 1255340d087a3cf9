package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/rootfs"
)

// What a copy's repository takes over: from the folder that all of the source's worktrees share, and from its own.
var (
	sharedParts = []string{"config", "packed-refs", "refs", "reftable", "shallow", "info", "hooks"}
	ownParts    = []string{"HEAD", "index", "config.worktree", "info/sparse-checkout"}
)

// ownSettings end a copy's git config. With the first two, the source's index holds for the copied files,
// so that git need not read them all again.
const ownSettings = `
[core]
	checkStat = minimal
	trustctime = false
	fsmonitor = false
	bare = false
[maintenance]
	auto = false
`

// addRepository gives the copy a repository of its own in the state of one of the source's.
func (c *Copy) addRepository(ctx context.Context, r repository) error {
	objects := filepath.Join(r.shared, "objects")
	if disk.Resolve(objects) != objects {
		return fmt.Errorf("%s is a symlink, which the sandbox does not follow", objects)
	}
	gitDir := filepath.Join(c.Tree, r.rel, ".git")
	for _, dir := range []string{"objects/info", "refs/heads", "info"} {
		if err := os.MkdirAll(filepath.Join(gitDir, dir), 0o777); err != nil {
			return err
		}
	}
	split, _ := fs.Glob(os.DirFS(r.dir), "sharedindex.*")
	err := cmp.Or(
		copyParts(r.dir, gitDir, append(split, ownParts...)),
		copyParts(r.shared, gitDir, sharedParts),
		os.WriteFile(filepath.Join(gitDir, "objects/info/alternates"), []byte(objects+"\n"), 0o666),
		unless(os.Remove(filepath.Join(gitDir, "refs/stash")), fs.ErrNotExist),
		configure(gitDir, "config"),
		unless(configure(gitDir, "config.worktree"), fs.ErrNotExist),
	)
	if err != nil {
		return err
	}
	c.Borrowed = append(c.Borrowed, objects)
	c.record.Repositories[r.rel] = r.dir
	if r.rel != "." {
		return nil
	}
	c.record.Excludes = r.excludes(ctx)
	c.record.Commit = r.commit
	c.Commit = r.commit
	// On a branch of its own, a push from the copy cannot be taken for one of the user's.
	c.Branch = "palyra-" + strings.ToLower(string(c.ID[len(c.ID)-6:]))
	own := c.git()
	tips, err := own.run(ctx, "rev-parse", "--branches")
	if err != nil {
		return err
	}
	c.record.Tips = strings.Fields(tips + " " + r.commit)
	if _, err := own.run(ctx, "symbolic-ref", "HEAD", "refs/heads/"+c.Branch); err != nil || r.commit == "" {
		return err
	}
	_, err = own.run(ctx, "update-ref", "HEAD", r.commit)
	return err
}

// copyParts copies files and whole folders, of which any may be missing. It replaces nothing.
func copyParts(from, to string, parts []string) error {
	for _, rel := range parts {
		err := copyPart(from, to, rel)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, rootfs.ErrNotFolder) {
			return fmt.Errorf("%s: %w", filepath.Join(from, rel), err)
		}
	}
	return nil
}

func copyPart(from, to, rel string) (err error) {
	names := []string{path.Base(rel)}
	dir := path.Dir(rel)
	info, err := os.Lstat(filepath.Join(from, rel))
	if err != nil {
		return err
	}
	if info.IsDir() {
		dir, names = rel, nil
	}
	var pair folderPair
	if pair.from, err = rootfs.OpenDir(from, dir); err != nil {
		return err
	}
	defer pair.from.Close()
	if pair.to, err = rootfs.MakeDir(to, dir); err != nil {
		return err
	}
	defer pair.to.Close()
	if info.IsDir() {
		entries, err := fs.ReadDir(pair.from.FS(), ".")
		if err != nil {
			return err
		}
		for _, e := range entries {
			// Only a hook may be a link: git would write through any other.
			isLink := e.Type()&fs.ModeSymlink != 0
			switch {
			case e.IsDir():
				err = cmp.Or(err, copyParts(from, to, []string{path.Join(rel, e.Name())}))
			case !strings.HasSuffix(e.Name(), ".lock") && !strings.HasSuffix(e.Name(), ".sample") && (!isLink || rel == "hooks"):
				names = append(names, e.Name())
			}
		}
		if err != nil {
			return err
		}
	} else if !info.Mode().IsRegular() && rel != "hooks" {
		return nil
	}
	for _, name := range names {
		if _, err := pair.copy(name); err != nil {
			return err
		}
	}
	return nil
}

// configure adds the copy's own settings to a file of git's config. The first of those is made if need be.
func configure(gitDir, name string) error {
	name = filepath.Join(gitDir, name)
	old, err := os.ReadFile(name)
	if err != nil && filepath.Base(name) != "config" {
		return err
	}
	settings := ownSettings
	if strings.Contains(strings.ToLower(string(old)), "worktree") { // a submodule's names the source's folder
		settings += "[core]\n\tworktree = ..\n"
	}
	return cmp.Or(unless(os.Remove(name), fs.ErrNotExist), os.WriteFile(name, append(old, settings...), 0o600))
}

// git runs commands in the copy's top repository.
func (c *Copy) git() git { return git{dir: filepath.Join(c.Tree, ".git")} }

// Committed reports whether the copy's repository has moved from the commit that it began at.
func (c *Copy) Committed(ctx context.Context) bool {
	return c.Branch != "" && c.git().head(ctx) != c.Commit
}

// HasOtherCommits reports whether the agent has left commits that its files do not show: in a stash, or on
// a branch that is not checked out. If git cannot tell, it has.
func (c *Copy) HasOtherCommits(ctx context.Context) bool {
	if c.Branch == "" {
		return false
	}
	known := "^HEAD\n"
	for _, tip := range c.record.Tips {
		known += "^" + tip + "\n"
	}
	found, err := c.git().feed(ctx, strings.NewReader(known),
		"rev-list", "--max-count=1", "--ignore-missing", "--stdin", "--branches", "refs/stash", "--not", "--remotes", "--")
	return found != "" || err != nil
}
