package worktree

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ignore"
	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/safety/workspace"
)

// IncludeFile names, at the top of a repository, the ignored files that a copy gets too.
const IncludeFile = ".worktreeinclude"

// alwaysIncluded are instructions for agents, which hold in a copy whether or not git has them.
const alwaysIncluded = "AGENTS.md\nCLAUDE.md\nCLAUDE.local.md\n/.agents/\n/.claude/CLAUDE.md\n/.claude/commands/\n/.claude/skills/\n"

// A survey lists what a copy of a folder consists of. Its paths are relative to top, with slashes.
type survey struct {
	top     string
	exclude []string
	// tracked files are in the base. Extras are copied, but changes to them are not brought back.
	tracked, extras []string
	// folders may be empty.
	folders      []string
	repositories []repository
	// known are the contents that the repositories have.
	known map[sum]bool
}

// A repository is the top one, a submodule, or another that lies in the folder.
type repository struct {
	git
	rel string
	// shared holds its objects, refs and config. That is another folder than dir in a linked worktree.
	shared string
	commit string
}

func (s *Store) survey(ctx context.Context, top string) (*survey, error) {
	v := &survey{top: top, known: map[sum]bool{}}
	for _, dir := range append([]string{s.Dir}, s.Exclude...) {
		if rel, ok := rootfs.Rel(top, dir); ok {
			v.exclude = append(v.exclude, filepath.ToSlash(rel))
		}
	}
	if err := v.add(ctx, ".", nil); err != nil {
		return nil, err
	}
	slices.Sort(v.tracked)
	v.tracked = slices.DeleteFunc(slices.Compact(v.tracked), v.excluded) // a file in conflict is listed once for each side
	v.extras = slices.DeleteFunc(v.extras, v.excluded)
	return v, v.checkSize()
}

// isOrdinary refuses the paths that no index should list, though one that a command has written may.
func isOrdinary(rel string) bool {
	return filepath.IsLocal(rel) && path.Clean(rel) == rel && !slices.ContainsFunc(strings.Split(rel, "/"), isGit)
}

func (v *survey) excluded(rel string) bool {
	return !isOrdinary(rel) || slices.ContainsFunc(v.exclude, func(dir string) bool { return strings.HasPrefix(rel+"/", dir+"/") })
}

func (v *survey) checkSize() error {
	if len(v.tracked)+len(v.extras) > MaxFiles {
		return fault.Limit("%s has over %d files (worktree.MaxFiles); work in a smaller folder", v.top, MaxFiles)
	}
	return nil
}

// add lists a folder: by git if it is a repository's top, and else all of it. rules are those above it.
func (v *survey) add(ctx context.Context, rel string, rules *ignore.Rules) error {
	dir := filepath.Join(v.top, rel)
	if disk.Resolve(dir) != dir {
		return nil
	}
	if own, shared := sandbox.GitDirs(dir); shared != "" && isRepository(own) {
		return v.addRepository(ctx, repository{git: git{dir: own, tree: dir}, rel: rel, shared: shared})
	}
	return v.addFolder(ctx, rel, rules, false)
}

func isRepository(gitDir string) bool {
	_, noHead := os.Stat(filepath.Join(gitDir, "HEAD"))
	_, noGit := exec.LookPath("git")
	return noHead == nil && noGit == nil
}

// addFolder lists a folder that is no repository. With extra, nothing in it is tracked.
func (v *survey) addFolder(ctx context.Context, rel string, rules *ignore.Rules, extra bool) error {
	if err := cmp.Or(context.Cause(ctx), v.checkSize()); err != nil || v.excluded(rel) {
		return err
	}
	dir, err := rootfs.OpenDir(v.top, rel)
	if os.IsNotExist(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read %s: %w", filepath.Join(v.top, rel), err)
	}
	rules = rules.Enter(dir, rel)
	entries, err := fs.ReadDir(dir.FS(), ".")
	dir.Close()
	if err != nil {
		return fmt.Errorf("read %s: %w", filepath.Join(v.top, rel), err)
	}
	v.folders = append(v.folders, rel)
	for _, e := range entries {
		child := path.Join(rel, e.Name())
		switch untracked := extra || ignored(rules, child, e.IsDir()); {
		case e.IsDir() && untracked:
			err = v.addFolder(ctx, child, rules, true)
		case e.IsDir():
			err = v.add(ctx, child, rules)
		case untracked:
			v.extras = append(v.extras, child)
		default:
			v.tracked = append(v.tracked, child)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ignored reports whether a path that is new is no part of the work. What an install makes never is.
func ignored(rules *ignore.Rules, rel string, isDir bool) bool {
	name := path.Base(rel)
	return rules.Ignored(rel, isDir) || isDir && workspace.IsGenerated(name, false) || strings.HasPrefix(name, rootfs.TempPrefix)
}

func (v *survey) addRepository(ctx context.Context, r repository) error {
	var staged, untracked, hidden []string
	var blobs map[sum]bool
	var asking errgroup.Group
	asking.Go(func() (err error) {
		staged, err = r.list(ctx, "ls-files", "-z", "--stage")
		return err
	})
	asking.Go(func() (err error) {
		untracked, err = r.list(ctx, "ls-files", "-z", "--others", "--exclude-standard")
		return err
	})
	asking.Go(func() (err error) {
		hidden, err = r.list(ctx, "ls-files", "-z", "--others", "--exclude-standard", "--ignored", "--directory")
		return err
	})
	asking.Go(func() (err error) {
		r.commit = r.head(ctx)
		blobs, err = r.blobsOf(ctx, r.commit)
		return err
	})
	if err := asking.Wait(); err != nil {
		return fault.State("list the files of %s: %w", r.tree, err)
	}
	v.repositories = append(v.repositories, r)
	for id := range blobs {
		v.known[id] = true
	}
	var inner []string
	for _, line := range staged {
		facts, name, _ := strings.Cut(line, "\t")
		if strings.HasPrefix(facts, "160000") {
			name += "/" // a submodule, written as git lists an untracked repository
		}
		untracked = append(untracked, name)
	}
	for _, name := range untracked {
		if strings.HasSuffix(name, "/") {
			inner = append(inner, path.Join(r.rel, name))
		} else {
			v.tracked = append(v.tracked, path.Join(r.rel, name))
		}
	}
	for _, rel := range slices.Compact(inner) {
		if v.excluded(rel) || v.isLinkedWorktree(rel, r) {
			continue
		}
		if err := v.add(ctx, rel, nil); err != nil {
			return err
		}
	}
	return v.include(ctx, r, hidden)
}

// isLinkedWorktree reports another checkout of a repository, kept inside it. That is no part of its files.
func (v *survey) isLinkedWorktree(rel string, of repository) bool {
	_, shared := sandbox.GitDirs(filepath.Join(v.top, rel))
	return shared == of.shared
}

// include adds those of a repository's ignored paths that it asks for. A folder's path ends in a slash.
func (v *survey) include(ctx context.Context, r repository, hidden []string) error {
	patterns := alwaysIncluded
	if dir, err := os.OpenRoot(r.tree); err == nil {
		own, _, _ := rootfs.Read(dir, IncludeFile, ignore.MaxFileBytes)
		patterns += strings.TrimPrefix(string(own), "\ufeff")
		dir.Close()
	}
	wanted := (*ignore.Rules)(nil).With(".", patterns)
	for len(hidden) > 0 {
		name, isDir := strings.CutSuffix(hidden[0], "/")
		hidden = hidden[1:]
		rel := path.Join(r.rel, name)
		switch want := matches(wanted, name, isDir); {
		case want && isDir:
			if err := v.addFolder(ctx, rel, nil, true); err != nil {
				return err
			}
		case want:
			v.extras = append(v.extras, rel)
		case isDir && strings.Contains(patterns, name+"/"):
			// Only a folder that a pattern names is searched, or every copy would pay for a walk through node_modules.
			entries, _ := os.ReadDir(filepath.Join(r.tree, name))
			for _, e := range entries {
				child := name + "/" + e.Name()
				if e.IsDir() {
					child += "/"
				}
				hidden = append(hidden, child)
			}
		}
	}
	return nil
}

// matches reports whether rules have a path, or a folder above it.
func matches(rules *ignore.Rules, rel string, isDir bool) bool {
	return rel != "." && (rules.Ignored(rel, isDir) || matches(rules, path.Dir(rel), true))
}

// excludes returns the user's own patterns of files to ignore.
func (r repository) excludes(ctx context.Context) string {
	name, _ := r.run(ctx, "config", "--global", "--includes", "--path", "core.excludesFile")
	if name == "" {
		home, _ := os.UserHomeDir()
		name = filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "ignore")
	}
	patterns, _ := os.ReadFile(name)
	return string(patterns)
}
