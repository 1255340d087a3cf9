package sandbox

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/safety/registry"
)

// wiring is what points a workspace's commands at the proxy.
type wiring struct {
	// at is the time of the survey that it was made with.
	at  time.Time
	env []string
}

func (p *place) networkDir() string { return filepath.Join(p.dir, "network") }

// Registries returns the registries and mirrors that commands in a workspace are pointed at.
func (s *Sandbox) Registries(roots []string) *registry.Settings {
	return registry.Read(s.registrySource(roots))
}

func (s *Sandbox) registrySource(roots []string) registry.Source {
	writable := slices.Concat(roots, s.expand(s.cfg.Settings().Write))
	return registry.Source{Home: s.cfg.Home, Getenv: os.Getenv, Writable: writable}
}

// wire gives a request the command's network, if it has one.
func (s *Sandbox) wire(req *request, p *place, c Command) error {
	if c.Network == nil {
		return nil
	}
	env, err := s.networkEnv(p, c)
	if err != nil {
		return err
	}
	req.Plan.Network = true
	req.Plan.neighbours = &p.neighbours
	req.Plan.launcher = &s.namespaced
	req.Plan.Read = append(slices.Clip(req.Plan.Read), p.networkDir())
	for name, standIn := range c.Network.StandIns() {
		env = append(env, name+"="+standIn)
	}
	// Left alone, pnpm puts its store in the workspace. npm warns of this setting, so not every command gets it.
	if strings.Contains(c.Line, "pnpm") || exists(filepath.Join(c.Dir, "pnpm-lock.yaml")) {
		env = append(env, "npm_config_store_dir="+filepath.Join(p.cache(), "pnpm"))
	}
	for i, entry := range env {
		if options, ok := strings.CutPrefix(entry, "MAVEN_OPTS="); ok { // the user's own are kept
			env[i] = "MAVEN_OPTS=" + strings.TrimSpace(lookUp(req.Env, "MAVEN_OPTS")+" "+options)
		}
	}
	env = slices.DeleteFunc(env, s.usersOwn)
	req.Env = lastOfEach(slices.Concat(req.Env, env, c.Env))
	return nil
}

// usersOwn reports whether a variable would point a program away from a folder that the user has chosen for it.
func (s *Sandbox) usersOwn(entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	return registry.NamesFolder(name) && slices.Contains(s.cfg.Settings().Env, name) || name == "XDG_CONFIG_HOME" && s.sharesConfig()
}

// sharesConfig reports whether the user has given commands some of their own settings, which programs then have to find.
func (s *Sandbox) sharesConfig() bool {
	settings, config := s.cfg.Settings(), disk.Resolve(filepath.Join(s.cfg.Home, ".config"))
	shared := slices.Concat(settings.Read, settings.Write)
	overlaps := func(path string) bool {
		// By its name too, since it may be a link to a folder of dotfiles.
		return strings.Contains(path, "/.config/") || disk.Within(config, path) || disk.Within(path, config)
	}
	return slices.ContainsFunc(append(s.expand(shared), shared...), overlaps)
}

func lookUp(env []string, name string) string {
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// networkEnv writes the files that a workspace's programs need, once for each survey, and returns a copy of their variables.
func (s *Sandbox) networkEnv(p *place, c Command) ([]string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.wiring.at.Equal(p.survey.at) {
		from := s.registrySource(p.roots)
		tied := s.cfg.Settings().Secrets
		setup := registry.Read(from).Setup(from, registry.Layout{
			Config: p.networkDir(), Cache: p.cache(), Authority: c.Network.Authority(),
			Tied: func(name string) bool { return tied[name] != nil },
		})
		if err := putFiles(p.networkDir(), setup.Config); err != nil {
			return nil, err
		}
		_ = putFiles(p.cache(), setup.Cache) // a command that has put something in the way harms only itself
		putLinks(p.cache(), setup.Links)
		p.wiring = wiring{at: p.survey.at, env: setup.Env}
	}
	return slices.Clone(p.wiring.env), nil
}

// putFiles replaces those files in a folder that differ. No link that a command has left there leads it outside.
func putFiles(dir string, files map[string][]byte) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range files {
		if old, ok := readSmall(filepath.Join(dir, name), 32<<20); ok && bytes.Equal(old, content) {
			continue
		}
		if err := putFile(root, name, content); err != nil {
			return err
		}
	}
	return nil
}

// putLinks makes those symlinks in a folder whose names are free.
func putLinks(dir string, links map[string]string) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	for name, target := range links {
		if root.MkdirAll(filepath.Dir(name), 0o700) == nil {
			_ = root.Symlink(target, name) // what a command has installed there stays
		}
	}
}

func putFile(root *os.Root, name string, content []byte) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	draft := name + ".new"
	_ = root.Remove(draft)
	file, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(content); err != nil {
		return err
	}
	return root.Rename(draft, name)
}
