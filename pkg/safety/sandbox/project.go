package sandbox

import (
	"path/filepath"
	"slices"

	"github.com/palyra/palyra/pkg/base/disk"
)

// Project returns the top of the repository that a folder is in, which all its worktrees share, or else the folder.
// A repository of the whole home folder does not count.
func Project(folder, home string) string {
	top := workTree(folder)
	if top == "" || disk.Within(top, home) {
		return folder
	}
	switch dir := sharedGitDir(top); {
	case filepath.Base(dir) == ".git":
		return filepath.Dir(dir)
	case dir != "" && dir != ownGitDir(top): // a worktree of a bare repository
		return dir
	}
	return top
}

// Top returns the top of the work tree that a folder is in, or else the folder. A repository of the whole home folder does not count.
func Top(folder, home string) string {
	if top := workTree(folder); top != "" && top != "/tmp" && !disk.Within(top, home) {
		return top
	}
	return folder
}

// GitDirs returns the git folder of the work tree at top, and the one with its history. The latter is
// empty unless it names that work tree in return.
func GitDirs(top string) (own, shared string) { return ownGitDir(top), sharedGitDir(top) }

// Copy says that a workspace lies in a copy of a folder. The zero Copy is none.
type Copy struct {
	Tree, Origin string
	// Borrowed are the folders of git objects that it reads.
	Borrowed []string
}

// moved returns paths with those in the folder from put in the folder to.
func moved(paths []string, from, to string) []string {
	all := slices.Clone(paths)
	for i, path := range all {
		if disk.Within(from, path) {
			all[i] = filepath.Join(to, path[len(from):])
		}
	}
	return all
}
