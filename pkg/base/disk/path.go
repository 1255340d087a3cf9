// Package disk has the helpers for paths and files that every layer needs. Policy
// and the sandbox must agree on where a path leads, and on what lies in a folder.
package disk

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLinks is how many symlinks Resolve follows, as the kernel does.
const maxLinks = 40

// Within reports whether path is dir or lies under it. Both must be clean.
func Within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(dir[len(dir)-1]))
}

// WithinAny reports whether path is within one of dirs.
func WithinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(dir, path) })
}

// Resolve returns where an absolute path leads. Unlike filepath.EvalSymlinks it
// also serves for files that do not exist yet, behind a dangling link too.
func Resolve(path string) string {
	real, _ := Follow(path)
	return real
}

// Follow is Resolve, but it also reports a loop of links, where Resolve takes the last for a file.
func Follow(path string) (_ string, loop error) {
	const separator = string(filepath.Separator)
	if !filepath.IsAbs(path) {
		return filepath.Clean(path), nil
	}
	volume := filepath.VolumeName(path)
	real, rest := volume+separator, filepath.FromSlash(path[len(volume):])
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, separator)
		next := filepath.Join(real, name)
		if next == real {
			continue
		}
		target, err := os.Readlink(next)
		if err == nil && links == maxLinks {
			loop = errors.New("its symlinks form a loop")
		}
		if err != nil || loop != nil {
			real = next
			continue
		}
		if links++; filepath.IsAbs(target) {
			volume = filepath.VolumeName(target)
			real, target = volume+separator, target[len(volume):]
		}
		rest = target + separator + rest
	}
	return real, loop
}
