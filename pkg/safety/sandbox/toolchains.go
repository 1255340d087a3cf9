package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/disk"
)

const systemFolders = `usr bin sbin lib lib32 lib64 libx32 etc opt nix/store gnu/store snap run/current-system
	home/linuxbrew/.linuxbrew sys/devices/system/cpu sys/kernel/mm sys/fs/cgroup`

// homeToolchains are the parts of the home folder that hold compilers,
// interpreters and downloaded packages, and none of the credentials beside them.
const homeToolchains = `go/bin go/pkg sdk .config/go/env .cargo/bin .cargo/registry .cargo/git .rustup
	.pyenv .virtualenvs .local/bin .local/lib .local/pipx .local/share/pipx .local/share/uv/python
	.local/share/uv/tools .local/share/virtualenvs .cache/pypoetry/virtualenvs .conda/envs
	miniconda3 anaconda3 miniforge3 micromamba .nvm .volta .fnm .local/share/fnm .nodenv .npm-global
	.bun/bin .deno/bin .local/share/pnpm .cache/node/corepack .yarn/berry/cache .cache/ms-playwright
	.asdf .tool-versions .local/share/mise .config/mise/config.toml .rbenv .rvm .gem/ruby .local/share/gem/ruby
	.sdkman/candidates .m2/repository .nuget/packages .ghcup .opam .nix-profile
	.config/git/ignore .config/git/attributes .gitignore .gitignore_global`

// readable lists what commands may read besides their workspace. A name may be
// a symlink, or missing.
func (s *Sandbox) readable(path string, writable []string) []string {
	names := slices.Concat(under("/", systemFolders), under(s.cfg.Home, homeToolchains))
	for _, name := range []string{"GOROOT", "GOMODCACHE", "RUSTUP_HOME", "PYENV_ROOT", "NVM_DIR", "JAVA_HOME"} {
		names = append(names, os.Getenv(name))
	}
	names = append(names, under(os.Getenv("CARGO_HOME"), "bin registry git")...)
	for _, dir := range filepath.SplitList(os.Getenv("GOPATH")) {
		names = append(names, under(dir, "bin pkg")...)
	}
	for _, dir := range filepath.SplitList(path) {
		if dir = filepath.Clean(dir); !steerable(dir, writable) {
			names = append(append(names, dir), s.installation(dir)...)
		}
	}
	home := disk.Resolve(s.cfg.Home)
	return slices.DeleteFunc(names, func(name string) bool {
		return !exists(name) || steerable(name, writable) || disk.Within(disk.Resolve(name), home) || disk.Resolve(name) == "/tmp"
	})
}

// steerable reports whether a command could choose where a name leads, by
// putting a symlink on the way.
func steerable(name string, writable []string) bool {
	if !filepath.IsAbs(name) {
		return true
	}
	for ; name != filepath.Dir(name); name = filepath.Dir(name) {
		if disk.WithinAny(writable, disk.Resolve(name)) {
			return true
		}
	}
	return false
}

// installation lists the folders beside a PATH entry that its programs need.
func (s *Sandbox) installation(bin string) []string {
	prefix := filepath.Dir(bin)
	if filepath.Base(bin) != "bin" || prefix == s.cfg.Home || strings.HasSuffix(prefix, "/.local") {
		return nil
	}
	if exists(filepath.Join(prefix, "pkg", "tool")) { // a Go distribution
		return []string{prefix}
	}
	return under(prefix, "lib lib64 libexec include share conf pyvenv.cfg ssl/openssl.cnf") // conda's Node exits without the last
}
