package registry

import (
	"os"
	"path/filepath"
	"slices"
)

// A folder is one in the workspace's cache that a program writes to, in place of one in the user's home.
type folder struct{ variable, name string }

var folders = []folder{
	{"BUNDLE_USER_HOME", "bundler"},
	{"CARGO_HOME", "cargo"},
	{"COREPACK_HOME", "corepack"},
	{"GEM_HOME", "gems"},
	{"GEM_SPEC_CACHE", "gem-specs"},
	{"GOMODCACHE", "go-mod"},
	{"GOPATH", "go"}, // go notes there how far it has verified the checksum database
	{"HATCH_DATA_DIR", "hatch-data"},
	{"IPYTHONDIR", "ipython"},
	{"JUPYTER_CONFIG_DIR", "jupyter"},
	{"JUPYTER_DATA_DIR", "jupyter-data"},
	{"MAVEN_USER_HOME", "maven"},
	{"UV_TOOL_BIN_DIR", "uv-tools-bin"},
	{"UV_TOOL_DIR", "uv-tools"},
	{"WORKON_HOME", "virtualenvs"}, // pipenv's
	{"XDG_CONFIG_HOME", "config"},  // many tools save a setting at their first run, and fail if they cannot
	{"XDG_STATE_HOME", "state"},
	{"YARN_GLOBAL_FOLDER", "yarn-global"},
	{"pnpm_config_store_dir", "pnpm"}, // older versions read npm_config_store_dir
}

// NamesFolder reports whether a Setup uses a variable to point a program at such a folder.
func NamesFolder(variable string) bool {
	return slices.ContainsFunc(folders, func(f folder) bool { return f.variable == variable })
}

// usersCorepack is where corepack keeps package managers, in the home folder.
const usersCorepack = ".cache/node/corepack"

// installed returns links from those folders to what the user has in their own, so that programs still find it.
func (s *Settings) installed(from Source) map[string]string {
	corepack := filepath.Join(from.Home, usersCorepack, "v1")
	links := map[string]string{}
	for _, name := range []string{"git/attributes", "git/ignore", "go/env", "mise/config.toml"} {
		links["config/"+name] = filepath.Join(from.Home, ".config", name)
	}
	for name, theirs := range map[string]string{
		"corepack/v1/npm":  corepack + "/npm",
		"corepack/v1/pnpm": corepack + "/pnpm",
		"corepack/v1/yarn": corepack + "/yarn",
		"go/bin":           s.goBin,
		"virtualenvs":      filepath.Join(from.Home, ".local/share/virtualenvs"),
	} {
		entries, _ := os.ReadDir(theirs) // most people have few of these
		for _, entry := range entries {
			links[filepath.Join(name, entry.Name())] = filepath.Join(theirs, entry.Name())
		}
	}
	return links
}
