package sandbox

import (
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

	"github.com/palyra/palyra/pkg/fspath"
	"github.com/palyra/palyra/pkg/sensitive"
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
	// users and used are guarded by Sandbox.mu.
	users int
	used  time.Time

	mu     sync.Mutex // guards the rest
	index  *index
	survey survey
}

// survey is the part of a plan that lies outside the workspace.
type survey struct {
	inputs string
	at     time.Time
	plan   plan
	repo   repository
}

func (p *place) tmp() string    { return filepath.Join(p.dir, "tmp") }
func (p *place) cache() string  { return filepath.Join(p.dir, "cache") }
func (p *place) gitDir() string { return filepath.Join(p.dir, "git") }

func (p *place) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.index != nil {
		p.index.close()
		p.index = nil
	}
}

// place returns a workspace's place. The caller owes a leave.
func (s *Sandbox) place(roots []string) *place {
	sum := sha256.Sum256([]byte(strings.Join(roots, "\x00")))
	key := hex.EncodeToString(sum[:8])
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.places[key]
	if p == nil {
		p = &place{key: key, dir: filepath.Join(fspath.Resolve(s.cfg.Dir), key), home: s.cfg.Home, roots: slices.Clone(roots)}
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
	pl := p.survey.plan
	pl.Level, pl.GitWrite, pl.Version = level, c.GitWrite, pl.Version+version
	for _, path := range found {
		switch credential := p.index.masks(path); {
		case pl.hides(path):
		case credential && (!c.Credentials || !fspath.WithinAny(p.roots, path)):
			pl.Mask = append(pl.Mask, path)
		case sensitive.RunsLater(path) && !c.GitWrite && fspath.WithinAny(p.roots, path):
			pl.Freeze = append(pl.Freeze, path)
		}
	}
	if c.GitWrite {
		pl.Write = slices.Concat(pl.Write, p.survey.repo.gitDirs)
	}
	return &pl, nil
}

// resurvey brings p.survey up to date.
func (s *Sandbox) resurvey(p *place, path string) error {
	settings := s.cfg.Settings()
	hide := slices.DeleteFunc(s.expand(settings.Hide, p.roots...), func(path string) bool { return slices.Contains(p.roots, path) })
	// A folder that was deleted and made again needs new mounts and rules.
	inputs := fmt.Sprint(path, settings.Read, settings.Write, identities(slices.Concat([]string{p.tmp(), p.cache()}, p.roots, hide)))
	if p.index != nil && inputs == p.survey.inputs && time.Since(p.survey.at) < surveyLifetime {
		return nil
	}
	if err := s.makeFolders(p); err != nil {
		return err
	}
	write := slices.Concat(p.roots, s.expand(settings.Write), []string{p.cache()})
	repo := findRepositories(p.roots, fspath.Resolve(p.home))
	pl := plan{Place: p.key, Tmp: p.tmp(), Write: write}
	shut := slices.Concat(s.own(), s.secrets(), hide, []string{filepath.Dir(p.dir)})
	for _, name := range slices.Concat(s.readable(path, append(write, p.tmp())), s.expand(settings.Read), repo.tops, repo.gitDirs) {
		real := fspath.Resolve(name)
		if fspath.WithinAny(shut, real) {
			continue
		}
		if real != name {
			pl.Links = append(pl.Links, [2]string{name, real})
		}
		pl.Read = append(pl.Read, real)
	}
	pl.Read = append(outermost(pl.Read, write), p.gitDir())
	for _, path := range outermost(shut, nil) {
		if (fspath.WithinAny(pl.Read, path) || fspath.WithinAny(write, path)) && exists(path) {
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
	p.survey = survey{inputs: inputs, at: time.Now(), plan: pl, repo: repo}
	return nil
}

// outermost returns the paths that lie neither in another of them nor in one of covered.
func outermost(paths, covered []string) []string {
	var out []string
	for _, path := range slices.Sorted(slices.Values(paths)) {
		if !fspath.WithinAny(out, path) && !fspath.WithinAny(covered, path) {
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
