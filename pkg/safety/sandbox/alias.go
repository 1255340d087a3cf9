package sandbox

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/safety/sensitive"
)

// An alias is a path in a workspace that runs later, although its own name does not say so: a symlink
// named .envrc leads there, or git takes it for a hook. It need not exist.

// gitHooks are those that git runs in a work tree.
const gitHooks = `applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg
	post-commit pre-rebase post-checkout post-merge pre-push post-rewrite pre-auto-gc post-index-change reference-transaction`

// Aliases returns the paths in a workspace that run later under another name. path is the caller's PATH.
func (s *Sandbox) Aliases(roots []string, path string) []string {
	if len(roots) == 0 {
		return nil
	}
	p := s.place(roots)
	defer s.leave(p)
	p.mu.Lock()
	defer p.mu.Unlock()
	s.refreshIndex(p, path)
	return p.aliases(p.index.currentLinks())
}

// noteLink remembers a name that would need following if it were a symlink.
func (x *index) noteLink(path string, isDir bool) {
	if !isDir && (sensitive.RunsLater(path) || sensitive.HoldsRunsLater(path)) {
		x.links[path] = true
	}
}

// currentLinks returns the symlinks that have the name of a file that runs later, or of a folder of such files.
func (x *index) currentLinks() []string {
	maps.DeleteFunc(x.links, func(path string, _ bool) bool {
		info, err := os.Lstat(path)
		return err != nil || info.Mode()&fs.ModeSymlink == 0
	})
	return slices.Sorted(maps.Keys(x.links))
}

// aliases returns those that some links make, with those of the hooks.
func (p *place) aliases(links []string) []string {
	var names []string
	for _, link := range links {
		switch {
		case filepath.Base(link) == ".git": // commits have to write the rest
			names = append(names, under(link, gitControls)...)
		case sensitive.RunsLater(link):
			names = append(names, link)
		default:
			names = append(names, sensitive.RunLaterIn(link)...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(append(p.aliasesOf(names), p.survey.hooks...))))
}

// hookAliases returns the aliases of the hooks in the workspace's repositories.
func (p *place) hookAliases() []string {
	var names []string
	for _, root := range p.roots {
		top := workTree(root)
		if top == "" {
			continue
		}
		dir := sharedGitDir(top)
		if dir == "" {
			dir = filepath.Join(top, ".git")
		}
		folders := []string{filepath.Join(dir, "hooks")}
		for _, config := range []string{filepath.Join(p.gitDir(), "config"), filepath.Join(dir, "config")} {
			for _, folder := range gitValues(config, "hookspath", p.home) {
				if !filepath.IsAbs(folder) {
					folder = filepath.Join(top, folder)
				}
				folders = append(folders, folder)
			}
		}
		for _, folder := range folders {
			names = append(names, under(folder, gitHooks)...)
		}
	}
	return p.aliasesOf(names)
}

// aliasesOf returns where names lead, if that is in the workspace and is not guarded by its own name.
// It spares installed packages, which an install has to replace.
func (p *place) aliasesOf(names []string) (aliases []string) {
	for _, name := range names {
		real := disk.Resolve(name)
		isBelow := func(root string) bool {
			rel, below := strings.CutPrefix(real, root+"/")
			return below && !slices.ContainsFunc(strings.Split(rel, "/"), sensitive.HoldsPackages)
		}
		if !sensitive.RunsLater(real) && slices.ContainsFunc(p.roots, isBelow) && !slices.Contains(p.roots, real) {
			aliases = append(aliases, real)
		}
	}
	return aliases
}

// guardAliases keeps the workspace's aliases as they are, and the links that make them.
func (p *place) guardAliases(pl *plan) {
	links := p.index.currentLinks()
	for _, path := range slices.Concat(p.aliases(links), links) {
		guarded := pl.hides(path) || disk.WithinAny(pl.Freeze, path) || disk.WithinAny(pl.Mask, path)
		if guarded || !disk.WithinAny(p.roots, path) {
			continue
		}
		if isRedirected(path) {
			pl.Reserve = append(pl.Reserve, path)
		} else {
			pl.Freeze = append(pl.Freeze, path)
			pl.Version += identity(path)
		}
		if dir := filepath.Dir(path); !slices.Contains(links, path) && !isRedirected(dir) {
			pl.Pin = append(pl.Pin, path)
			pl.Version += identity(dir)
		}
	}
}
