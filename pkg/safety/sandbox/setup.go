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

// This file finds what of the user's own set-up commands must see, to behave as they do in the user's shell.
// Git passes over a hook or an ignore file that is missing, so hiding one would be silent.

// gitPathSettings name files and folders that git reads.
const gitPathSettings = "hookspath excludesfile attributesfile template templatedir ignorerevsfile allowedsignersfile"

// gitPaths returns the full paths that a git config gives under one of some keys.
func gitPaths(config, keys, home string) []string {
	return slices.DeleteFunc(gitValues(config, keys, home), func(path string) bool { return !filepath.IsAbs(path) })
}

// gitValues is gitPaths with the relative ones too.
func gitValues(config, keys, home string) (paths []string) {
	content, _ := readSmall(config, 1<<20)
	for line := range strings.Lines(string(content)) {
		key, value, _ := strings.Cut(line[strings.IndexByte(line, ']')+1:], "=")
		if !slices.Contains(strings.Fields(keys), strings.ToLower(strings.TrimSpace(key))) {
			continue
		}
		value = strings.TrimSpace(value)
		if quoted, is := strings.CutPrefix(value, `"`); is {
			value, _, _ = strings.Cut(quoted, `"`)
		} else if comment := strings.IndexAny(value, "#;"); comment >= 0 {
			value = strings.TrimSpace(value[:comment])
		}
		if rest, is := strings.CutPrefix(value, "~/"); is {
			value = filepath.Join(home, rest)
		}
		if value != "" {
			paths = append(paths, filepath.Clean(value))
		}
	}
	return paths
}

// setup lists the user's hooks, ignore files and linked programs. path is the caller's PATH.
func (s *Sandbox) setup(p *place, path string, writable []string) (names []string) {
	copies, _ := os.ReadDir(p.gitDir())
	linking := filepath.SplitList(path)
	for _, entry := range copies {
		config := filepath.Join(p.gitDir(), entry.Name())
		names = append(names, gitPaths(config, gitPathSettings, p.home)...)
		linking = append(linking, gitPaths(config, "hookspath", p.home)...)
	}
	system := under("/", systemFolders)
	for _, dir := range linking {
		if !steerable(dir, writable) && !disk.WithinAny(system, filepath.Clean(dir)) {
			names = append(names, s.linkedPrograms(dir)...)
		}
	}
	names = slices.Concat(names, p.repositorySetup(), p.shareHookTools())
	home := disk.Resolve(p.home)
	return slices.DeleteFunc(names, func(name string) bool {
		real := disk.Resolve(name)
		return !exists(real) || steerable(name, writable) || disk.Within(real, home) || real == "/tmp" || sensitive.IsCredential(real)
	})
}

// linkedPrograms lists where the symlinks in a folder lead, with what is installed beside each program.
func (s *Sandbox) linkedPrograms(dir string) (names []string) {
	dir = disk.Resolve(dir)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			continue
		}
		link := filepath.Join(dir, entry.Name())
		real := disk.Resolve(link)
		if !isProgram(real) {
			continue
		}
		names = append(append(names, linkTarget(link)), s.installation(filepath.Dir(real))...)
		if before, _, is := strings.Cut(real, "/node_modules/"); is {
			names = append(names, before+"/node_modules")
		}
	}
	return names
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// linkTarget returns the full path that a symlink holds, or that of a file which is none.
func linkTarget(link string) string {
	target, err := os.Readlink(link)
	switch {
	case err != nil:
		return link
	case filepath.IsAbs(target):
		return filepath.Clean(target)
	}
	return filepath.Join(filepath.Dir(link), target)
}

// repositorySetup lists the hooks and ignore files outside the workspace that its repositories name. A
// command may have made the repository, so only what is named like a hook or an ignore file counts.
func (p *place) repositorySetup() (names []string) {
	for _, root := range p.roots {
		top := workTree(root)
		dir := sharedGitDir(top)
		if top == "" || dir == "" {
			continue
		}
		config := filepath.Join(dir, "config")
		for _, hooks := range append(gitPaths(config, "hookspath", p.home), filepath.Join(dir, "hooks")) {
			entries, _ := os.ReadDir(hooks)
			for _, entry := range entries {
				hook := filepath.Join(hooks, entry.Name())
				if isProgram(hook) && namedLike(disk.Resolve(hook), "hook", "pre-", "post-", "commit-msg") {
					names = append(names, hook, linkTarget(hook))
				}
			}
		}
		for _, file := range gitPaths(config, "excludesfile attributesfile", p.home) {
			if _, small := readSmall(file, 1<<20); small && namedLike(filepath.Base(disk.Resolve(file)), "ignore", "exclude", "attributes") {
				names = append(names, file)
			}
		}
	}
	return names
}

// namedLike reports whether a file's name, or its folder's, has one of some words in it.
func namedLike(path string, words ...string) bool {
	names := filepath.Base(filepath.Dir(path)) + "/" + filepath.Base(path)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(names, word) })
}

// shareHookTools lets pre-commit use the hooks that the user has installed. Its database, which has their
// paths, is copied to the workspace's own cache. It returns their folders, for commands to read.
func (p *place) shareHookTools() []string {
	store := filepath.Join(p.home, ".cache/pre-commit")
	database := filepath.Join(store, "db.db")
	theirs, err := os.Stat(database)
	used := slices.ContainsFunc(p.roots, func(root string) bool { return exists(filepath.Join(workTree(root), ".pre-commit-config.yaml")) })
	if err != nil || !used {
		return nil
	}
	cache, err := os.OpenRoot(p.cache()) // commands can put symlinks there
	if err != nil {
		return nil
	}
	defer cache.Close()
	const own = "pre-commit/db.db"
	if ours, err := cache.Lstat(own); err != nil || ours.ModTime().Before(theirs.ModTime()) {
		content, _ := readSmall(database, 16<<20)
		// If these fail, pre-commit installs the hooks anew.
		_ = cache.MkdirAll("pre-commit", 0o700)
		_ = cache.Remove(own)
		if file, err := cache.OpenFile(own, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			_, _ = file.Write(content)
			file.Close()
		}
	}
	repos, _ := fs.Glob(os.DirFS(store), "repo*")
	return under(store, strings.Join(repos, " "))
}

// extend adds what only this command sees: more folders to read, and the name by which its caller knows the workspace.
func (pl *plan) extend(c Command) {
	for _, name := range c.Read {
		real := disk.Resolve(name)
		if !exists(real) || steerable(name, pl.Write) {
			continue
		}
		pl.Read = append(slices.Clip(pl.Read), real)
		pl.Version += identity(real)
		if real != name {
			pl.Links = append(slices.Clip(pl.Links), [2]string{name, real})
		}
	}
	if name := c.Caller["PWD"]; filepath.IsAbs(name) && name != c.Roots[0] && disk.Resolve(name) == c.Roots[0] {
		pl.Links = append(slices.Clip(pl.Links), [2]string{filepath.Clean(name), c.Roots[0]})
	}
}
