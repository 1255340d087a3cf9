// Package notes reads files as memories, on the client's side.
package notes

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/document"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ignore"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/base/webpage"
)

// File is the memories in one file.
type File struct {
	// Doubt says how it was read, if it is not Unicode.
	Doubt string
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
func isHTML(path string) bool     { return hasExtension(path, ".html", ".htm") }
func isTable(path string) bool    { return hasExtension(path, ".csv", ".tsv") }

// IsDocument reports whether a file is named as a PDF, Word or Excel file.
func IsDocument(path string) bool { return hasExtension(path, ".pdf", ".docx", ".xlsx") }

func isNote(path string) bool {
	return isLines(path) || isMarkdown(path) || isHTML(path) || isTable(path) || IsDocument(path) || hasExtension(path, ".txt", ".text", ".rst", ".org")
}

// Find returns path if it is a file, or else the notes below it that are neither hidden nor
// ignored by git, and the files there that are of another kind. The paths are absolute.
func Find(ctx context.Context, path string) (found, others []string, _ error) {
	top, err := filepath.Abs(path)
	if err != nil {
		return nil, nil, err
	}
	info, err := os.Stat(top)
	if err != nil {
		return nil, nil, fault.Invalid("%w; name a file or folder that exists", err)
	}
	if resolved, err := filepath.EvalSymlinks(top); err == nil {
		top = resolved
	}
	if !info.IsDir() {
		return []string{top}, nil, nil
	}
	err = ignore.Walk(ctx, top, ".", func(e ignore.Entry) error {
		switch skip := e.Ignored || strings.HasPrefix(e.Name(), "."); {
		case skip && e.IsDir():
			return fs.SkipDir
		case skip || e.IsDir():
		case e.Type().IsRegular() && isNote(e.Path):
			found = append(found, filepath.Join(top, filepath.FromSlash(e.Path)))
		default:
			others = append(others, filepath.Join(top, filepath.FromSlash(e.Path)))
		}
		return nil
	})
	if err == nil && len(found) == 0 {
		err = fault.Invalid("%s has no Markdown, text, HTML, CSV, PDF, Word, Excel or JSON Lines files; name any other text file by itself", path)
	}
	return found, others, err
}

// Read reads one file. path names it in errors, and its extension gives the
// format. A file with another extension is JSON Lines if its first line is a memory.
func Read(ctx context.Context, path string, r io.Reader) (File, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxLinesFileBytes+1))
	if err != nil {
		return File{}, fmt.Errorf("read %s: %w", path, err)
	}
	if len(data) > MaxLinesFileBytes {
		return File{}, fault.Limit("%s is larger than %d MiB (notes.MaxLinesFileBytes); split it", path, MaxLinesFileBytes>>20)
	}
	if document.KindOf(data) != "" {
		read, err := document.Read(ctx, path, data, document.Span{})
		return whole(File{Path: path}, chunks(read.Markdown, true), nil), err
	} else if IsDocument(path) {
		return File{}, fault.Invalid("%s is not what its name says, and may be damaged; get it again", path)
	}
	content := text.Prose(data)
	first, _, _ := strings.Cut(strings.TrimSpace(content), "\n")
	f := File{Path: path, Doubt: text.Doubt(data)}
	switch _, notMemory := parseLine(first); {
	case strings.ContainsRune(content, 0):
		return f, fault.Invalid("%s is not text; import takes text, PDF, Word and Excel files", path)
	case isLines(path) || !isMarkdown(path) && (notMemory == nil || isArray(content)):
		f.Items, err = parseLines(path, content)
	case len(data) > MaxFileBytes:
		return f, fault.Limit("%s is larger than %d MiB (notes.MaxFileBytes); split it", path, MaxFileBytes>>20)
	case isHTML(path):
		content, err = webpage.Text(data, "text/html", new(url.URL))
		f = whole(File{Path: path}, chunks(content, true), nil)
	case isTable(path):
		f = whole(f, tableChunks(content), nil)
	case isMarkdown(path):
		prose, tags := properties(content)
		f = whole(f, chunks(prose, true), tags)
	default:
		f = whole(f, chunks(content, false), nil)
	}
	return f, err
}

// whole gives f the pieces that are all of it.
func whole(f File, pieces, tags []string) File {
	f.Whole = true
	for _, piece := range pieces {
		f.Items = append(f.Items, &v1.MemoryItem{Text: piece, Source: text.Valid(f.Path), Tags: slices.Clone(tags)})
	}
	return f
}
