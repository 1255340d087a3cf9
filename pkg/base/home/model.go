package home

import (
	"path/filepath"
	"strings"
)

// AbsModel returns a model's name with any file in it made absolute, since the
// daemon does not share the caller's current folder.
func AbsModel(name string) string {
	provider, file, _ := strings.Cut(name, "/")
	if provider == "replay" || provider == "local" && strings.HasSuffix(strings.ToLower(file), ".gguf") {
		if abs, err := filepath.Abs(ExpandTilde(file)); err == nil && file != "" {
			return provider + "/" + abs
		}
	}
	return name
}
