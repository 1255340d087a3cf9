package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/safety/sensitive"
)

// gitControls are the parts of a git folder that can make git run a program, or lead it to
// another folder's config. The rest is data: objects, refs, logs, the index and an operation's state.
const gitControls = "config config.worktree commondir gitdir hooks modules worktrees remotes branches objects/info/alternates"

// Repositories is what lies outside a workspace of the repositories that it belongs to.
type Repositories struct {
	// GitDirs are their git folders, as a linked worktree has one.
	GitDirs []string
	// Partial means that a root is only a part of its work tree.
	Partial bool
}

// Repositories returns those of a workspace.
func (s *Sandbox) Repositories(roots []string) Repositories {
	repo := findRepositories(roots, disk.Resolve(s.cfg.Home))
	return Repositories{GitDirs: repo.gitDirs, Partial: len(repo.tops) > 0}
}

// Undoable reports whether undo would know each of the git folders for one.
func (r Repositories) Undoable() bool {
	return !slices.ContainsFunc(r.GitDirs, func(dir string) bool {
		return !slices.ContainsFunc(strings.Split(dir, "/"), sensitive.IsGitFolder)
	})
}

// gitFolders returns the git folders of a workspace, with those of its worktrees and submodules.
// found are the guarded paths.
func (p *place) gitFolders(pl *plan, repo repository, found []string) []string {
	dirs := slices.Clone(repo.gitDirs)
	var own []string
	for _, path := range found {
		switch dir := filepath.Dir(path); {
		case filepath.Base(path) != ".git" || pl.hides(path):
		case !exists(filepath.Join(path, "HEAD")):
			own = append(own, ownGitDir(dir))
		case disk.WithinAny(p.roots, path):
			dirs = append(dirs, path)
		}
	}
	// Anyone can write a .git file, so it opens nothing but a folder that git has made for one.
	for _, dir := range own {
		belongs := slices.ContainsFunc(dirs, func(outer string) bool { return disk.WithinAny(under(outer, "worktrees modules"), dir) })
		if belongs && exists(filepath.Join(dir, "HEAD")) {
			dirs = append(dirs, dir)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(dirs)))
}

// openGitData makes git folders writable, all but their controls.
func (pl *plan) openGitData(dirs []string) {
	pl.Git = dirs
	pl.Write = slices.Concat(pl.Write, dirs)
	pl.Freeze = slices.DeleteFunc(pl.Freeze, func(path string) bool { return slices.Contains(dirs, path) })
	for _, dir := range dirs {
		for _, path := range under(dir, gitControls) {
			if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink == 0 {
				pl.Freeze = append(pl.Freeze, path)
			} else {
				pl.Reserve = append(pl.Reserve, path)
			}
		}
	}
	pl.Version += identities(slices.Concat(dirs, pl.Freeze))
}

// openLFS makes the stores of Git LFS writable. Its filter writes there even for git status.
func (pl *plan) openLFS(dirs []string) {
	for _, dir := range dirs {
		store := filepath.Join(dir, "lfs")
		if info, err := os.Lstat(store); err == nil && info.IsDir() {
			pl.Write = append(slices.Clip(pl.Write), store)
			pl.Version += identity(store)
		}
	}
}
