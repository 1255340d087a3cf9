package prompt

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/safety/sensitive"
)

// Document is a file of instructions, or one that such a file imports.
type Document struct {
	// Path has its symlinks resolved.
	Path    string
	Heading string
	Text    string
}

func (d Document) String() string { return d.Heading + ":\n" + d.Text }

// Instructions returns what holds for the whole workspace: the user's file, then the repository's from the top down.
func (s Shelf) Instructions() []Document {
	var r reading
	if s.ConfigDir != "" {
		body, path := s.user().readNamed(s.ConfigDir, "AGENTS.md", MaxFileBytes)
		r.add(s.user(), path, "Instructions from the user's AGENTS.md", body)
	}
	for _, dir := range append(s.projectFolders(), s.Roots[1:]...) {
		r.addFolder(s.project(dir), dir, "")
	}
	return r.documents
}

// Nested returns the instructions of the folders that lie between the workspace and paths, outermost first.
// It leaves out those in known.
func (s Shelf) Nested(paths []string, known []Document) []Document {
	var folders []string
	for _, path := range paths {
		for dir := path; disk.WithinAny(s.Roots, dir) && !slices.Contains(s.Roots, dir); dir = filepath.Dir(dir) {
			if !slices.Contains(folders, dir) && isDir(dir) && !s.isVendored(dir) {
				folders = append(folders, dir)
			}
		}
	}
	slices.Sort(folders)
	r := reading{documents: slices.Clone(known)}
	for _, dir := range folders {
		r.addFolder(s.project(dir), dir, ", for work in that folder")
	}
	return r.documents[len(known):]
}

// isVendored reports a folder of someone else's package, whose instructions are for its own developers.
func (s Shelf) isVendored(dir string) bool {
	for ; !slices.Contains(s.Roots, dir); dir = filepath.Dir(dir) {
		if sensitive.HoldsPackages(dir) {
			return true
		}
	}
	return false
}

// A reading gathers documents, each file once.
type reading struct {
	documents []Document
	// imports counts those of the file that is being added.
	imports int
}

func (r *reading) has(path string) bool {
	return slices.ContainsFunc(r.documents, func(d Document) bool { return d.Path == path })
}

// addFolder adds a folder's AGENTS.md or, where there is none, the files that stand for it.
func (r *reading) addFolder(by author, dir, scope string) {
	add := func(dir, name string) bool {
		body, path := by.readNamed(dir, name, MaxFileBytes)
		r.add(by, path, "Instructions from "+filepath.Join(dir, name)+scope, body)
		return body != ""
	}
	if !add(dir, "AGENTS.md") {
		add(dir, "CLAUDE.md")
		add(filepath.Join(dir, ".claude"), "CLAUDE.md")
		add(dir, "CLAUDE.local.md")
	}
}

// add adds a file, and after it those that it imports.
func (r *reading) add(by author, path, heading, body string) {
	if body == "" || r.has(disk.Resolve(path)) {
		return
	}
	r.documents = append(r.documents, Document{Path: disk.Resolve(path), Heading: heading, Text: body})
	r.imports = 0
	r.addImports(by, body, filepath.Dir(path), filepath.Dir(disk.Resolve(path)))
}

// addImports looks for each import of a text from the first of dirs that has it.
func (r *reading) addImports(by author, body string, dirs ...string) {
	for _, name := range importsOf(body) {
		for _, dir := range dirs {
			if r.addImport(by, dir, name) {
				break
			}
		}
	}
}

func (r *reading) addImport(by author, dir, name string) (found bool) {
	path := home.ExpandTilde(name)
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	real, ok := by.resolve(path)
	if !ok || r.has(real) {
		return ok
	}
	body := by.read(real, MaxFileBytes)
	if body == "" || strings.ContainsRune(body, 0) {
		return false
	}
	r.imports++
	if r.imports > MaxImports {
		body = fmt.Sprintf("[Left out, as more than %d files are imported (prompt.MaxImports). Read it if you need it.]", MaxImports)
	}
	r.documents = append(r.documents, Document{Path: real, Heading: "Imported from " + real, Text: body})
	r.addImports(by, body, filepath.Dir(real))
	return true
}

var (
	codePattern   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?s)```.*?```|~~~.*?~~~|`[^`\n]*`") })
	importPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[\s(*])@((?:\\ |\S)+)`) })
)

// importsOf returns the paths that Markdown names with an @, outside code.
func importsOf(markdown string) (paths []string) {
	if !strings.Contains(markdown, "@") {
		return nil
	}
	for _, match := range importPattern().FindAllStringSubmatch(codePattern().ReplaceAllString(markdown, " "), -1) {
		path, _, _ := strings.Cut(match[1], "#")
		paths = append(paths, strings.ReplaceAll(strings.TrimRight(path, ".,;:!?)*"), `\ `, " "))
	}
	return paths
}
