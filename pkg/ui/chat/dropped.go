package chat

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/palyra/palyra/pkg/base/home"
)

// DroppedImages returns the images that a text names, if it is nothing but their absolute paths. Terminals
// write a dropped file's path bare, in quotes, with backslashes, or as a URL.
func DroppedImages(text string) []string {
	const longest = 16 << 10
	text = strings.TrimSpace(text)
	if text == "" || len(text) > longest {
		return nil
	}
	if path, ok := imageAt(text); ok {
		return []string{path}
	}
	var paths []string
	for _, word := range shellWords(text) {
		path, ok := imageAt(word)
		if !ok {
			return nil
		}
		paths = append(paths, path)
	}
	return paths
}

func imageAt(name string) (path string, ok bool) {
	if u, err := url.Parse(name); err == nil && u.Scheme == "file" {
		name = u.Path
	}
	path = home.ExpandTilde(name)
	if !filepath.IsAbs(path) || !slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(filepath.Ext(path))) {
		return "", false
	}
	info, err := os.Stat(path)
	return path, err == nil && info.Mode().IsRegular()
}

// shellWords splits at the ASCII spaces that are neither quoted nor escaped. It expands nothing.
func shellWords(text string) (words []string) {
	var word strings.Builder
	var quote rune
	escaped := false
	for _, r := range text + " " {
		switch {
		case escaped:
			word.WriteRune(r)
			escaped = false
		case r == '\\' && quote != '\'':
			escaped = true
		case r == quote:
			quote = 0
		case quote == 0 && (r == '\'' || r == '"'):
			quote = r
		case quote != 0 || r > unicode.MaxASCII || !unicode.IsSpace(r):
			word.WriteRune(r)
		case word.Len() > 0:
			words = append(words, word.String())
			word.Reset()
		}
	}
	if word.Len() > 0 {
		words = append(words, word.String())
	}
	return words
}
