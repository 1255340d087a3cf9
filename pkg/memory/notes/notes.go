// Package notes reads files as memories, on the client's side.
package notes

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/ignore"
	"github.com/palyra/palyra/pkg/text"
)

// File is the memories in one file.
type File struct {
	Path  string
	Items []*v1.MemoryItem
	// Whole means that the items are all there is of the source Path.
	Whole bool
}

func hasExtension(path string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

func isLines(path string) bool    { return hasExtension(path, ".jsonl", ".ndjson") }
func isMarkdown(path string) bool { return hasExtension(path, ".md", ".markdown", ".mdx") }

// Find returns path if it is a file, or else the notes below it that are
// neither hidden nor ignored by git. The paths are absolute.
func Find(ctx context.Context, path string) ([]string, error) {
	top, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(top)
	if err != nil {
		return nil, fault.Invalid("%w; name a file or folder that exists", err)
	}
	if resolved, err := filepath.EvalSymlinks(top); err == nil {
		top = resolved
	}
	if !info.IsDir() {
		return []string{top}, nil
	}
	var found []string
	err = ignore.Walk(ctx, top, ".", func(e ignore.Entry) error {
		switch skip := e.Ignored || strings.HasPrefix(e.Name(), "."); {
		case skip && e.IsDir():
			return fs.SkipDir
		case !skip && e.Type().IsRegular() && (isLines(e.Path) || isMarkdown(e.Path) || hasExtension(e.Path, ".txt", ".text", ".rst", ".org")):
			found = append(found, filepath.Join(top, filepath.FromSlash(e.Path)))
		}
		return nil
	})
	if err == nil && len(found) == 0 {
		err = fault.Invalid("%s has no Markdown, text or JSON Lines files; name any other text file by itself", path)
	}
	return found, err
}

// Read reads one file. path names it in errors, and its extension gives the
// format. A file with another extension is JSON Lines if its first line is a memory.
func Read(path string, r io.Reader) (File, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxLinesFileBytes+1))
	if err != nil {
		return File{}, fmt.Errorf("read %s: %w", path, err)
	}
	if len(data) > MaxLinesFileBytes {
		return File{}, fault.Limit("%s is larger than %d MiB (notes.MaxLinesFileBytes); split it", path, MaxLinesFileBytes>>20)
	}
	content := text.Prose(data)
	first, _, _ := strings.Cut(strings.TrimSpace(content), "\n")
	f := File{Path: path}
	switch _, notMemory := parseLine(first); {
	case strings.ContainsRune(content, 0):
		return f, fault.Invalid("%s is not text; import takes Markdown, text and JSON Lines", path)
	case isLines(path) || !isMarkdown(path) && (notMemory == nil || isArray(content)):
		f.Items, err = parseLines(path, content)
	case len(data) > MaxFileBytes:
		return f, fault.Limit("%s is larger than %d MiB (notes.MaxFileBytes); split it", path, MaxFileBytes>>20)
	default:
		f.Whole = true
		for _, piece := range chunks(content, isMarkdown(path)) {
			f.Items = append(f.Items, &v1.MemoryItem{Text: piece, Source: text.Valid(path)})
		}
	}
	return f, err
}
