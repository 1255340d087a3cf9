package sandbox

import (
	"bytes"
	"crypto/sha1"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/disk"
)

// repository is what git needs from outside a workspace.
type repository struct {
	// tops are the work trees of which a root is only a part. Without the rest,
	// git would take it for deleted.
	tops []string
	// gitDirs hold the history.
	gitDirs []string
}

// findRepositories looks above each root. A repository of the whole home folder does not count.
func findRepositories(roots []string, home string) repository {
	var repo repository
	for _, root := range roots {
		top := workTree(root)
		if top == "" || disk.Within(top, home) || top == "/tmp" {
			continue
		}
		if !disk.WithinAny(roots, top) {
			repo.tops = append(repo.tops, top)
		}
		if dir := sharedGitDir(top); dir != "" && !disk.WithinAny(roots, dir) {
			repo.gitDirs = append(repo.gitDirs, dir)
		}
	}
	return repo
}

// workTree returns the nearest folder from dir upwards that has a .git.
func workTree(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, ".git")) {
			return dir
		}
	}
	return ""
}

// ownGitDir returns the folder with a work tree's index.
func ownGitDir(top string) string {
	dotGit := filepath.Join(top, ".git")
	if dir := pointsTo(dotGit, "gitdir: "); dir != "" {
		return dir
	}
	return dotGit
}

// sharedGitDir returns the folder with all of a work tree's history. Anyone who
// can write to the workspace can write a .git file, so the folder that it names
// counts only if it names the work tree in return.
func sharedGitDir(top string) string {
	dotGit, dir := filepath.Join(top, ".git"), ownGitDir(top)
	if dir == dotGit {
		if disk.Resolve(dir) != dir {
			return ""
		}
		return dir
	}
	if disk.Within(top, dir) {
		return ""
	}
	if pointsTo(filepath.Join(dir, "gitdir"), "") == dotGit && filepath.Base(filepath.Dir(dir)) == "worktrees" {
		return filepath.Dir(filepath.Dir(dir))
	}
	if pointsTo(filepath.Join(dir, "config"), "worktree = ") == top { // a submodule
		return dir
	}
	return ""
}

// pointsTo returns the path on a file's first line that starts with prefix.
func pointsTo(file, prefix string) string {
	content, _ := readSmall(file, 1<<20)
	for line := range strings.Lines(string(content)) {
		if path, ok := strings.CutPrefix(strings.TrimSpace(line), prefix); ok {
			if !filepath.IsAbs(path) {
				path = filepath.Join(filepath.Dir(file), path)
			}
			return disk.Resolve(path)
		}
	}
	return ""
}

// isInGit reports whether the index of a file's repository has this content.
func isInGit(path string, content []byte) bool {
	top := workTree(filepath.Dir(path))
	if top == "" {
		return false
	}
	index, _ := readSmall(filepath.Join(ownGitDir(top), "index"), 16<<20)
	id := sha1.Sum(append(fmt.Appendf(nil, "blob %d\x00", len(content)), content...))
	return bytes.Contains(index, id[:])
}

// harmlessGitSections hold no credentials. Those left out include credential,
// http, url and sendemail.
const harmlessGitSections = `user author committer core init alias safe diff merge filter commit tag gpg
	status log branch rebase pull apply blame grep index feature rerere include includeif`

// copyGitConfig writes the user's git settings to dir/config, less the sections
// that can hold a token. Files that they include get the same treatment.
func copyGitConfig(home, dir string) error {
	c := gitConfigCopy{home: home, dir: dir}
	return c.write("config", under(home, ".config/git/config .gitconfig")...)
}

type gitConfigCopy struct {
	home, dir string
	included  int
}

func (c *gitConfigCopy) write(name string, sources ...string) error {
	var out strings.Builder
	for _, source := range sources {
		if err := c.filter(&out, source); err != nil {
			return err
		}
	}
	path := filepath.Join(c.dir, name)
	if old, ok := readSmall(path, 1<<20); ok && string(old) == out.String() {
		return nil
	}
	return os.WriteFile(path, []byte(out.String()), 0o600)
}

func (c *gitConfigCopy) filter(out *strings.Builder, source string) error {
	const maxIncludes = 16
	content, _ := readSmall(source, 1<<20)
	section := ""
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\ufeff")) {
		line = strings.TrimRight(line, "\r\n")
		if header, ok := strings.CutPrefix(strings.TrimSpace(line), "["); ok {
			section = strings.ToLower(header[:max(0, strings.IndexAny(header, " .]"))])
		}
		if !slices.Contains(strings.Fields(harmlessGitSections), section) || strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		key, value, _ := strings.Cut(line, "=")
		if strings.HasPrefix(section, "include") && strings.EqualFold(strings.TrimSpace(key), "path") {
			if c.included++; c.included > maxIncludes {
				continue
			}
			name := fmt.Sprint("include-", c.included)
			if err := c.write(name, c.locate(strings.Trim(value, " \t\""), source)); err != nil {
				return err
			}
			line = "\tpath = " + name
		}
		out.WriteString(line + "\n")
	}
	return nil
}

func (c *gitConfigCopy) locate(path, from string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(c.home, rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(from), path)
}
