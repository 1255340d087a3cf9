package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/disk"
)

// soughtSettings are files that programs look for in the home folder, and in the folders above the one they work in.
// They do without one that is missing, but fail or complain if it is there and they cannot read it.
const soughtSettings = `.bash_profile .bundle/config .cargo/config .cargo/config.toml .condarc .editorconfig .flake8 .gitconfig
	.irbrc .netrc .npmrc .profile .psqlrc .pylintrc .python-version .rspec .ruff.toml .sqliterc .yarnrc .yarnrc.yml
	package.json pyproject.toml ruff.toml setup.cfg tox.ini uv.toml`

// blanks returns the sought settings that a command finds but may not read, as happens where no mounts hide them.
func (pl *plan) blanks(home string, roots []string) []string {
	folders := []string{home}
	for _, dir := range roots {
		for dir != filepath.Dir(dir) {
			if dir = filepath.Dir(dir); !slices.Contains(folders, dir) {
				folders = append(folders, dir)
			}
		}
	}
	var paths []string
	for _, dir := range folders {
		for _, name := range under(dir, soughtSettings) {
			if !exists(name) {
				continue
			}
			if path := disk.Resolve(name); !disk.WithinAny(pl.Read, path) && !disk.WithinAny(pl.Write, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// blankText is what a command reads in place of one of the blanks. It sets nothing, and is no shorter than the
// file, since libgit2 insists on the size that it has found there.
func blankText(path string) string {
	const notice, longest = "This file is outside Palyra's sandbox", 1 << 20
	text := "# " + notice
	if filepath.Ext(path) == ".json" {
		text = `{"//": "` + notice + `"}`
	}
	if info, err := os.Stat(path); err == nil && info.Size() <= longest {
		text += strings.Repeat(" ", max(0, int(info.Size())-len(text)))
	}
	return text + "\n"
}
