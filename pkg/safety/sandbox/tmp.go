package sandbox

import (
	"os"
	"slices"
	"strings"
)

// toolTemps start the names that tools keep in the temp folder for themselves.
const toolTemps = ". go-build hsperfdata_ jest_ node-compile-cache pnpm- pytest-of- tsx- uv- v8-compile-cache"

// tmpEntries returns what lies at the top of the temp folder, as far as a result could tell of it.
func (p *place) tmpEntries() map[string]stamp {
	const most = 1000
	dir, err := os.Open(p.tmp())
	if err != nil {
		return nil
	}
	defer dir.Close()
	infos, _ := dir.Readdir(most)
	entries := map[string]stamp{}
	for _, info := range infos {
		isTool := slices.ContainsFunc(strings.Fields(toolTemps), func(prefix string) bool {
			return strings.HasPrefix(info.Name(), prefix)
		})
		if !isTool {
			entries[info.Name()] = stampOf(info)
		}
	}
	return entries
}

// watchTmp returns what notes, in an Exit, what was saved from now until then in a /tmp that is not the user's.
func (p *place) watchTmp(c Command, pl *plan) func(*Exit) {
	if pl.Level != Full || slices.Contains(pl.Write, "/tmp") {
		return func(*Exit) {}
	}
	before := p.tmpEntries()
	return func(exit *Exit) {
		mounts := slices.Concat(pl.Read, pl.Write)
		mounts = append(mounts, foldersOfTmp(mounts)...)
		for name, now := range p.tmpEntries() {
			// A change deep in a folder leaves the folder's stamp alone, so being named counts too.
			named := strings.Contains(c.Line, "/tmp/"+name)
			if (before[name] != now || named) && !slices.Contains(mounts, "/tmp/"+name) {
				exit.Saved = append(exit.Saved, name)
			}
		}
		slices.Sort(exit.Saved)
		exit.Tmp = p.tmp()
	}
}

// foldersOfTmp lists the folders directly in /tmp that lead to one of paths.
// Each gets a skeleton, so that commands cannot move or fill it.
func foldersOfTmp(paths []string) []string {
	var folders []string
	for _, path := range paths {
		rest, inTmp := strings.CutPrefix(path, "/tmp/")
		if first, _, deeper := strings.Cut(rest, "/"); inTmp && deeper && !slices.Contains(folders, "/tmp/"+first) {
			folders = append(folders, "/tmp/"+first)
		}
	}
	return folders
}
