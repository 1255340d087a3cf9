package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/disk"
)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// expand resolves paths from the settings, which may start with "~/". A
// relative one is taken from each of roots.
func (s *Sandbox) expand(paths []string, roots ...string) []string {
	var out []string
	for _, path := range paths {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(s.cfg.Home, rest)
		}
		if filepath.IsAbs(path) {
			out = append(out, disk.Resolve(path))
			continue
		}
		for _, root := range roots {
			out = append(out, disk.Resolve(filepath.Join(root, path)))
		}
	}
	return out
}

// under joins each of the space-separated names to dir.
func under(dir, names string) []string {
	if dir == "" {
		return nil
	}
	var paths []string
	for name := range strings.FieldsSeq(names) {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// foldersAbove returns the folders in writable that lead to one of paths, sorted.
func foldersAbove(paths, writable []string) []string {
	var folders []string
	for _, path := range paths {
		for dir := filepath.Dir(path); disk.WithinAny(writable, dir); dir = filepath.Dir(dir) {
			folders = append(folders, dir)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(folders)))
}
