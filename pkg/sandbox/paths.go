package sandbox

import (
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
	for range maxLinks {
		if real, err := filepath.EvalSymlinks(path); err == nil {
			return real
		}
		dir, name := filepath.Split(strings.TrimRight(path, string(filepath.Separator)))
		if dir == "" || name == "" {
			break
		}
		dir = Resolve(dir)
		path = filepath.Join(dir, name)
		target, err := os.Readlink(path)
		if err != nil || strings.Count(target, "/") > 0 && isLoop(path) {
			break
		}
		if path = target; !filepath.IsAbs(target) {
			path = dir + string(filepath.Separator) + target
		}
	}
	return filepath.Clean(path)
}

// isLoop reports whether a link fails for another reason than a missing target.
func isLoop(link string) bool {
	_, err := os.Stat(link)
	return err != nil && !os.IsNotExist(err)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// expand resolves paths from the settings, which may start with "~/".
func (s *Sandbox) expand(paths []string) []string {
	var out []string
	for _, path := range paths {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(s.cfg.Home, rest)
		}
		if filepath.IsAbs(path) {
			out = append(out, Resolve(path))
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
