package sandbox

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/safety/sensitive"
)

// MaskNotice is in the text that commands find in place of a credential file.
const MaskNotice = "Palyra's sandbox hides this file"

const (
	// maxIdlePlaces is how many workspaces with no running command are kept watched.
	maxIdlePlaces = 8
	// surveyLifetime is how soon a new toolchain or git setting reaches commands.
	surveyLifetime = 10 * time.Second
)

// place is what the sandbox knows of one workspace.
type place struct {
	key, dir, home string
	roots          []string
	copy           Copy
	// original is dir, or for a copy that of its origin, whose caches it shares.
	original string
	// users and used are guarded by Sandbox.mu.
	users int
	used  time.Time

	neighbours neighbours

	mu     sync.Mutex // guards the rest
	index  *index
	survey survey
	wiring wiring
	// opened watches the masks, and opens counts how often each was opened. Both are nil until there is one.
	opened *watcher
	opens  map[string]int
}

// survey is the part of a plan that lies outside the workspace.
type survey struct {
	inputs string
	at     time.Time
	plan   plan
	repo   repository
	// hooks are the aliases of git's hooks.
	hooks []string
}

// seenBy returns the survey's plan and repository, less what is outside the workspace if c is enclosed.
func (v survey) seenBy(c Command) (plan, repository) {
	if !c.Enclosed {
		return v.plan, v.repo
	}
	pl, around := v.plan, slices.Concat(v.repo.tops, v.repo.gitDirs)
	pl.Read = slices.DeleteFunc(slices.Clone(pl.Read), func(path string) bool { return slices.Contains(around, path) })
	return pl, repository{}
}

func (p *place) tmp() string    { return filepath.Join(p.dir, "tmp") }
func (p *place) cache() string  { return filepath.Join(p.original, "cache") }
func (p *place) gitDir() string { return filepath.Join(p.dir, "git") }

func (p *place) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.opened.close()
	if p.index != nil {
		p.index.close()
		p.index = nil
	}
}

func keyOf(roots []string) string {
	sum := sha256.Sum256([]byte(strings.Join(roots, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// place returns a workspace's place. The caller owes a leave.
func (s *Sandbox) place(roots []string) *place {
	key := keyOf(roots)
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.places[key]
	if p == nil {
		p = &place{key: key, dir: filepath.Join(disk.Resolve(s.cfg.Dir), key), home: s.cfg.Home, roots: slices.Clone(roots)}
		p.copy = s.cfg.CopyOf(roots[0])
		p.original = filepath.Join(filepath.Dir(p.dir), keyOf(moved(roots, p.copy.Tree, p.copy.Origin)))
		s.places[key] = p
	}
	p.users++
	return p
}

func (s *Sandbox) leave(p *place) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.users--
	p.used = time.Now()
	var idle []*place
	for _, p := range s.places {
		if p.users == 0 {
			idle = append(idle, p)
		}
	}
	if len(idle) > maxIdlePlaces {
		oldest := slices.MinFunc(idle, func(a, b *place) int { return a.used.Compare(b.used) })
		oldest.close()
		delete(s.places, oldest.key)
	}
}

// plan says what a command may touch.
func (s *Sandbox) plan(p *place, c Command, level Level) (*plan, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := s.resurvey(p, c.Path); err != nil {
		return nil, err
	}
	found, version := p.index.current()
	if len(found) > MaxGuardedPaths {
		return nil, fmt.Errorf("the workspace has over %d credential files and repositories (MaxGuardedPaths): work in a smaller folder", MaxGuardedPaths)
	}
	pl, repo := p.survey.seenBy(c)
	pl.Level, pl.GitWrite, pl.Version = level, c.GitWrite || c.Git, pl.Version+version
	for _, path := range found {
		switch credential := p.index.masks(path); {
		case pl.hides(path):
		case credential && (!c.Credentials || !disk.WithinAny(p.roots, path)):
			if c.Opens != nil && c.Opens(path) {
				pl.Freeze = append(pl.Freeze, path)
			} else {
				pl.Mask = append(pl.Mask, path)
			}
		case c.GitWrite || !disk.WithinAny(p.roots, path):
		case sensitive.RunsLater(path), c.Tainted && sensitive.Instructs(path):
			pl.Freeze = append(pl.Freeze, path)
		}
	}
	if !c.GitWrite {
		p.guardAliases(&pl)
	}
	if c.Tainted && !c.GitWrite {
		pl.freezeInstructions(c.Instructions, p.roots)
	}
	switch {
	case c.GitWrite:
		pl.Write = slices.Concat(pl.Write, repo.gitDirs)
	case c.kept && c.Git:
		pl.openGitData(p.gitFolders(&pl, repo, found))
	case c.kept:
		pl.openLFS(p.gitFolders(&pl, repo, found))
	}
	pl.Kept = repo.gitDirs
	pl.extend(c)
	if level == Basic {
		pl.Blank = pl.blanks(p.home, p.roots)
	}
	return &pl, p.makeMasks(&pl)
}

// freezeInstructions keeps the workspace's imported instructions read-only. It spares data such as a
// package.json, which people import too, and which an install has to write.
func (pl *plan) freezeInstructions(files, roots []string) {
	for _, path := range files {
		prose := slices.Contains([]string{".md", ".mdc", ".markdown", ".rst", ".txt", ""}, strings.ToLower(filepath.Ext(path)))
		guarded := pl.hides(path) || disk.WithinAny(pl.Freeze, path) || disk.WithinAny(pl.Mask, path)
		if prose && !guarded && disk.WithinAny(roots, path) && !isRedirected(path) {
			pl.Freeze = append(pl.Freeze, path)
			pl.Version += identity(path)
		}
	}
}

// refreshIndex brings p.index up to date, also where no command could run, since the file tools can.
func (s *Sandbox) refreshIndex(p *place, path string) {
	if err := s.resurvey(p, cmp.Or(path, os.Getenv("PATH"))); err != nil && p.index == nil {
		p.index = newIndex(p.roots, s.own())
	}
	p.index.catchUp()
}

// resurvey brings p.survey up to date.
func (s *Sandbox) resurvey(p *place, path string) error {
	settings := s.cfg.Settings()
	hide := s.expand(settings.Hide, p.roots...)
	if p.copy.Tree != "" {
		hide = append(hide, moved(hide, p.copy.Origin, p.copy.Tree)...)
	}
	hide = slices.DeleteFunc(hide, func(path string) bool { return slices.Contains(p.roots, path) })
	// A folder that was deleted and made again needs new mounts and rules.
	inputsNow := func() string {
		return fmt.Sprint(path, settings.Read, settings.Write, identities(slices.Concat([]string{p.tmp(), p.cache()}, p.roots, hide)))
	}
	if p.index != nil && inputsNow() == p.survey.inputs && time.Since(p.survey.at) < surveyLifetime {
		return nil
	}
	if err := s.makeFolders(p); err != nil {
		return err
	}
	inputs := inputsNow()
	write := slices.Concat(p.roots, s.expand(settings.Write), []string{p.cache()})
	repo := findRepositories(p.roots, disk.Resolve(p.home))
	pl := plan{Place: p.key, Tmp: p.tmp(), Write: write}
	shut := slices.Concat(s.own(), s.secrets(), hide, []string{filepath.Dir(p.dir)})
	writable := slices.Concat(write, []string{p.tmp()})
	ofGit := slices.Concat(repo.tops, repo.gitDirs, slices.DeleteFunc(slices.Clone(p.copy.Borrowed), isRedirected))
	for _, name := range slices.Concat(s.readable(path, writable), s.setup(p, path, writable), s.expand(settings.Read), ofGit) {
		real := disk.Resolve(name)
		if disk.WithinAny(shut, real) {
			continue
		}
		if real != name {
			pl.Links = append(pl.Links, [2]string{name, real})
		}
		pl.Read = append(pl.Read, real)
	}
	pl.Read = append(outermost(pl.Read, write), p.gitDir())
	for _, path := range outermost(shut, nil) {
		if (disk.WithinAny(pl.Read, path) || disk.WithinAny(write, path)) && exists(path) {
			pl.Hide = append(pl.Hide, path)
		}
	}
	pl.Version = identities(slices.Concat(pl.Read, pl.Write, pl.Hide, []string{pl.Tmp}))
	if scanned := outermost(slices.Concat(p.roots, repo.tops), nil); p.index == nil || !p.index.covers(scanned) {
		if p.index != nil {
			p.index.close()
		}
		p.index = newIndex(scanned, shut)
	}
	p.survey = survey{inputs: inputs, at: time.Now(), plan: pl, repo: repo, hooks: p.hookAliases()}
	return nil
}

// isRedirected reports a path that has gone, or that a symlink has replaced.
func isRedirected(dir string) bool { return !exists(dir) || disk.Resolve(dir) != dir }

// outermost returns the paths that lie neither in another of them nor in one of covered.
func outermost(paths, covered []string) []string {
	var out []string
	for _, path := range slices.Sorted(slices.Values(paths)) {
		if !disk.WithinAny(out, path) && !disk.WithinAny(covered, path) {
			out = append(out, path)
		}
	}
	return out
}

func (s *Sandbox) makeFolders(p *place) error {
	if !filepath.IsAbs(s.cfg.Dir) {
		return errors.New("it has no folder for temp files")
	}
	for _, dir := range []string{p.tmp(), p.cache(), p.gitDir()} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	now := time.Now()
	_ = os.Chtimes(p.dir, now, now)
	_ = os.Chtimes(p.original, now, now)
	s.prune.Do(func() { go s.removeOldPlaces(filepath.Dir(p.dir)) })
	return copyGitConfig(p.home, p.gitDir())
}

// removeOldPlaces deletes the folders of workspaces unused for CacheLifetime.
func (s *Sandbox) removeOldPlaces(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		key, _ := hex.DecodeString(entry.Name())
		if info, err := entry.Info(); err != nil || len(key) != 8 || time.Since(info.ModTime()) < CacheLifetime {
			continue
		}
		_ = filepath.WalkDir(path, func(path string, d fs.DirEntry, err error) error {
			if err == nil && d.IsDir() {
				_ = os.Chmod(path, 0o700) // Go makes its module folders read-only
			}
			return nil
		})
		if err := os.RemoveAll(path); err != nil {
			s.cfg.Log.Warn("remove an old sandbox cache", "error", err)
		}
	}
}
