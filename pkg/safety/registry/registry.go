// Package registry knows the package registries, and the mirrors of them in the user's own
// settings. It gives sandboxed package managers those settings, less any credentials.
package registry

import (
	"cmp"
	"encoding/xml"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/safety/egress"
)

// public lists the registries' hosts. Those that only take uploads are here too, so that nobody is asked about them.
const public = `registry.npmjs.org registry.yarnpkg.com pypi.org files.pythonhosted.org upload.pypi.org test.pypi.org
	proxy.golang.org sum.golang.org crates.io index.crates.io static.crates.io
	repo.maven.apache.org repo1.maven.org rubygems.org index.rubygems.org`

// maxFileBytes is many times the size of any file of settings.
const maxFileBytes = 1 << 20

// Source says where the user's settings are.
type Source struct {
	Home   string
	Getenv func(string) string
	// Writable are the folders that sandboxed commands can change. No file in them counts.
	Writable []string
}

// Settings are the user's mirrors. No URL in them has a user name or a password.
type Settings struct {
	mirrors map[string]bool // by destination

	npm map[string]string
	// npmTokens maps a key of .npmrc to the variable that holds its token.
	npmTokens map[string]string
	corepack  string
	pip, uv   indexes
	cargo     cargoConfig
	maven     []mavenMirror

	goProxy, goPrivate, goCache, goBin string
}

type indexes struct {
	Main  string   `toml:"index-url,omitempty"`
	Extra []string `toml:"extra-index-url,omitempty"`
}

type cargoConfig struct {
	Source     map[string]cargoSource `toml:"source,omitempty"`
	Registries map[string]cargoSource `toml:"registries,omitempty"`
}

type cargoSource struct {
	Registry    string `toml:"registry,omitempty"`
	Index       string `toml:"index,omitempty"`
	ReplaceWith string `toml:"replace-with,omitempty"`
}

type mavenMirror struct {
	ID  string `xml:"id"`
	Of  string `xml:"mirrorOf"`
	URL string `xml:"url"`
}

// Read finds the user's mirrors. A file that cannot be parsed names none, as its own program would refuse it too.
func Read(from Source) *Settings {
	s := &Settings{mirrors: map[string]bool{}, npm: map[string]string{}, npmTokens: map[string]string{}}
	s.readNpm(from)
	s.corepack = s.mirror(from.Getenv("COREPACK_NPM_REGISTRY"))
	s.readPip(from)
	s.readUv(from)
	s.readGo(from)
	s.readCargo(from)
	s.readMaven(from)
	s.readGems(from)
	return s
}

// Has reports whether a destination, as egress.Canonical writes it, is a registry or a mirror.
func (s *Settings) Has(destination string) bool {
	host, port, _ := strings.Cut(destination, ":")
	return s.mirrors[destination] || (port == "443" || port == "80") && slices.Contains(strings.Fields(public), host)
}

// mirror notes a mirror's host, and returns its URL without credentials. It returns "" for what is no web URL.
func (s *Settings) mirror(raw string) string {
	rest, sparse := strings.CutPrefix(strings.TrimSpace(raw), "sparse+")
	u, err := url.Parse(rest)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	destination, err := egress.Canonical(egress.Destination(u))
	if err != nil {
		return ""
	}
	s.mirrors[destination] = true
	clean := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}
	if sparse {
		return "sparse+" + clean.String()
	}
	return clean.String()
}

func (s *Settings) allMirrors(raws []string) (clean []string) {
	for _, raw := range raws {
		if u := s.mirror(raw); u != "" {
			clean = append(clean, u)
		}
	}
	return clean
}

// file returns a file of the home folder, or at an absolute path. One that is missing is empty.
func (from Source) file(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(from.Home, path)
	}
	info, err := os.Stat(path)
	if err != nil || !filepath.IsAbs(path) || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return ""
	}
	if disk.WithinAny(from.Writable, path) || disk.WithinAny(from.Writable, disk.Resolve(path)) {
		return ""
	}
	content, _ := os.ReadFile(path)
	return strings.TrimPrefix(string(content), "\ufeff")
}

func (from Source) config(path string) string {
	return from.file(filepath.Join(cmp.Or(from.Getenv("XDG_CONFIG_HOME"), ".config"), path))
}

// pairs returns the "key = value" lines of files, later ones winning. An indented line with no = continues a value.
func pairs(files ...string) map[string]string {
	all := map[string]string{}
	var last string
	for line := range strings.Lines(strings.Join(files, "\n")) {
		trimmed := strings.TrimSpace(line)
		key, value, found := strings.Cut(trimmed, "=")
		switch {
		case trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';':
		case found:
			last = strings.TrimSpace(key)
			all[last] = strings.Trim(value, " \t\"'")
		case line[0] == ' ' || line[0] == '\t':
			all[last] += " " + trimmed
		}
	}
	return all
}

func (s *Settings) readNpm(from Source) {
	settings := pairs(from.file(cmp.Or(from.Getenv("NPM_CONFIG_USERCONFIG"), ".npmrc")))
	settings["registry"] = cmp.Or(from.Getenv("npm_config_registry"), from.Getenv("NPM_CONFIG_REGISTRY"), settings["registry"])
	for key, value := range settings {
		if variable, ok := strings.CutPrefix(value, "${"); ok && strings.HasSuffix(key, ":_authToken") {
			s.npmTokens[key] = strings.TrimSuffix(variable, "}")
		}
		if key != "registry" && !strings.HasSuffix(key, ":registry") {
			continue
		}
		if u := s.mirror(value); u != "" {
			s.npm[key] = u
		}
	}
}

func (s *Settings) readPip(from Source) {
	settings := pairs(from.file("/etc/pip.conf"), from.file(".pip/pip.conf"), from.config("pip/pip.conf"), from.file(from.Getenv("PIP_CONFIG_FILE")))
	s.pip.Main = s.mirror(cmp.Or(from.Getenv("PIP_INDEX_URL"), settings["index-url"], settings["index_url"]))
	s.pip.Extra = s.allMirrors(strings.Fields(cmp.Or(from.Getenv("PIP_EXTRA_INDEX_URL"), settings["extra-index-url"], settings["extra_index_url"])))
}

func (s *Settings) readUv(from Source) {
	var file struct {
		indexes
		Index []struct {
			URL               string
			Default, Explicit bool
		}
	}
	_ = toml.Unmarshal([]byte(from.config("uv/uv.toml")), &file)
	for _, index := range file.Index {
		if index.Default {
			file.Main = index.URL
		} else if !index.Explicit {
			file.Extra = append(file.Extra, index.URL)
		}
	}
	s.uv.Main = s.mirror(cmp.Or(from.Getenv("UV_DEFAULT_INDEX"), from.Getenv("UV_INDEX_URL"), file.Main))
	s.uv.Extra = s.allMirrors(append(strings.Fields(from.Getenv("UV_EXTRA_INDEX_URL")), file.Extra...))
}

func (s *Settings) readGo(from Source) {
	saved := pairs(from.config("go/env"))
	get := func(name string) string { return cmp.Or(from.Getenv(name), saved[name]) }
	var proxies []string
	separator := func(r rune) bool { return r == ',' || r == '|' }
	for _, proxy := range strings.FieldsFunc(cmp.Or(get("GOPROXY"), "https://proxy.golang.org,direct"), separator) {
		switch {
		case proxy == "direct" || proxy == "off" || strings.HasPrefix(proxy, "file:"):
			proxies = append(proxies, proxy)
		case strings.Contains(proxy, "://"):
			proxies = append(proxies, s.mirror(proxy))
		default:
			proxies = append(proxies, s.mirror("https://"+proxy))
		}
	}
	s.goProxy = strings.Join(proxies, ",")
	s.goPrivate = cmp.Or(get("GONOPROXY"), get("GOPRIVATE"))
	path := append(filepath.SplitList(get("GOPATH")), filepath.Join(from.Home, "go"))[0]
	s.goCache = cmp.Or(get("GOMODCACHE"), filepath.Join(path, "pkg", "mod"))
	s.goBin = filepath.Join(path, "bin")
}

func (s *Settings) readCargo(from Source) {
	dir := cmp.Or(from.Getenv("CARGO_HOME"), ".cargo")
	_ = toml.Unmarshal([]byte(cmp.Or(from.file(dir+"/config"), from.file(dir+"/config.toml"))), &s.cargo)
	for _, sources := range []map[string]cargoSource{s.cargo.Source, s.cargo.Registries} {
		for name, source := range sources {
			// An index in git is on a code host, which is more than a registry.
			if !strings.HasPrefix(source.Registry+source.Index, "sparse+") && name != "crates-io" {
				delete(sources, name)
				continue
			}
			sources[name] = cargoSource{s.sparse(source.Registry), s.sparse(source.Index), source.ReplaceWith}
		}
	}
	replacement := s.cargo.Source["crates-io"].ReplaceWith
	if s.cargo.Source[replacement].Registry+s.cargo.Registries[replacement].Index == "" {
		delete(s.cargo.Source, "crates-io")
	}
}

func (s *Settings) sparse(raw string) string {
	if !strings.HasPrefix(raw, "sparse+") {
		return ""
	}
	return s.mirror(raw)
}

func (s *Settings) readMaven(from Source) {
	var file struct {
		Mirrors []mavenMirror `xml:"mirrors>mirror"`
	}
	_ = xml.Unmarshal([]byte(from.file(".m2/settings.xml")), &file)
	for _, m := range file.Mirrors {
		if m.URL = s.mirror(m.URL); m.URL != "" {
			s.maven = append(s.maven, m)
		}
	}
}

// readGems only opens the hosts: a Gemfile names its sources itself.
func (s *Settings) readGems(from Source) {
	for line := range strings.Lines(from.file(".gemrc")) {
		if source, ok := strings.CutPrefix(strings.TrimSpace(line), "- "); ok {
			s.mirror(source)
		}
	}
}
