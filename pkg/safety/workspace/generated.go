package workspace

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/ignore"
	"github.com/palyra/palyra/pkg/base/rootfs"
)

// A generated folder is one that a build or an install makes again. Its content is kept
// while there is room to spare, is the first to go, and never causes a question.
var (
	alwaysGenerated = []string{
		"node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".venv",
		".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".gradle",
	}
	// People also keep sources under these names.
	generatedIfIgnored = []string{"dist", "build", "target", "venv", "coverage", ".cache", "_build", "obj", "vendor"}
)

// IsGenerated reports whether a folder of this name, which git may be ignoring, is a generated one.
func IsGenerated(name string, ignored bool) bool {
	return slices.Contains(alwaysGenerated, name) || ignored && slices.Contains(generatedIfIgnored, name)
}

// generatedFolders remembers which folders with a doubtful name are ignored.
type generatedFolders map[string]bool

// prefix returns the length of the path of the outermost generated folder that holds
// file, or that it is, or else 0.
func (g generatedFolders) prefix(root, file string, isFolder bool) int {
	for start := len(root) + 1; start < len(file); {
		name, _, more := strings.Cut(file[start:], "/")
		end := start + len(name)
		switch {
		case !more && !isFolder:
		case slices.Contains(alwaysGenerated, name):
			return end
		case slices.Contains(generatedIfIgnored, name) && g.ignored(root, file[:end]):
			return end
		}
		start = end + 1
	}
	return 0
}

func (g generatedFolders) ignored(root, dir string) bool {
	if ignored, known := g[dir]; known {
		return ignored
	}
	rel, _ := rootfs.Rel(root, dir)
	rel = filepath.ToSlash(rel)
	var rules *ignore.Rules
	at := "."
	for name := range strings.SplitSeq(rel, "/") {
		if opened, err := rootfs.OpenDir(root, at); err == nil {
			rules = rules.Enter(opened, at)
			opened.Close()
		}
		at = path.Join(at, name)
	}
	g[dir] = rules.Ignored(rel, true)
	return g[dir]
}
