package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/palyra/palyra/pkg/base/ignore"
	"github.com/palyra/palyra/pkg/tool"
)

// List returns up to limit files below root that git would not ignore, as
// relative paths with slashes, and whether there are more. If ctx ends, it
// returns what it has with the error.
func List(ctx context.Context, root string, limit int) (paths []string, more bool, err error) {
	err = ignore.Walk(ctx, root, ".", func(e ignore.Entry) error {
		switch {
		case e.Ignored:
			return fs.SkipDir
		case e.IsDir():
			return nil
		case len(paths) >= limit:
			more = true
			return fs.SkipAll
		}
		paths = append(paths, e.Path)
		return nil
	})
	return paths, more || err != nil, err
}

// A scope is the part of the workspace that a listing or a search covers.
type scope struct {
	place
	glob string
	// literal is glob with its square brackets as plain characters, as in app/[slug]/*.tsx.
	literal string
}

func newScope(env *tool.Env, dir, glob string) (scope, error) {
	glob = strings.TrimPrefix(glob, "./")
	literal := strings.NewReplacer(`\[`, `\[`, `\]`, `\]`, "[", `\[`, "]", `\]`).Replace(glob)
	if !doublestar.ValidatePattern(glob) {
		return scope{}, fmt.Errorf("glob %q is malformed: write one like *.go or src/**/*.{ts,tsx}", glob)
	}
	p, err := locateForReading(env, cmp.Or(dir, "."))
	return scope{p, glob, literal}, err
}

// below returns the path of e from the scope's folder.
func (s scope) below(e ignore.Entry) string {
	return strings.TrimPrefix(e.Path, filepath.ToSlash(s.rel)+"/")
}

func (s scope) selects(e ignore.Entry) bool {
	matches := func(name string) bool {
		return doublestar.MatchUnvalidated(s.glob, name) || s.literal != s.glob && doublestar.MatchUnvalidated(s.literal, name)
	}
	if !strings.Contains(s.glob, "/") {
		return s.glob == "" || matches(e.Name())
	}
	return matches(s.below(e)) || matches(e.Path)
}

// label is the path of e as the model should give it back, on one line.
func (s scope) label(e ignore.Entry) string {
	name := path.Join(s.name, s.below(e))
	if strings.ContainsFunc(name, unicode.IsControl) || !utf8.ValidString(name) {
		return strconv.Quote(name)
	}
	return name
}

// walk visits the scope, and returns a note for the model if time ran out.
func (s scope) walk(ctx context.Context, visit func(ignore.Entry) error) (note string, err error) {
	timed, cancel := context.WithTimeout(ctx, MaxWalkTime)
	defer cancel()
	err = ignore.Walk(timed, s.root, filepath.ToSlash(s.rel), visit)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return fmt.Sprintf("[Stopped after %v (MaxWalkTime). Narrow it with path.]\n", MaxWalkTime), nil
	} else if err != nil {
		return "", s.explain(err)
	}
	return "", nil
}

type listInput struct {
	Path  string `json:"path"`
	Glob  string `json:"glob"`
	Depth int    `json:"depth"`
}

func prepareList(_ context.Context, env *tool.Env, in listInput) (*tool.Action, error) {
	if in.Depth < 0 {
		return nil, errors.New("depth cannot be negative: 1 lists only the folder itself")
	}
	s, err := newScope(env, in.Path, in.Glob)
	if err != nil {
		return nil, err
	}
	return listAction(s, cmp.Or(in.Depth, 1<<20), ""), nil
}

func listAction(s scope, depth int, heading string) *tool.Action {
	return reading(path.Join(s.name, s.glob), tool.Search, s.place, func(ctx context.Context) (tool.Result, error) {
		l := listing{scope: s, depth: depth}
		note, err := s.walk(ctx, l.visit)
		return tool.Result{Text: heading + l.String() + note}, err
	})
}

// A listing that does not fit gives up its deepest levels first, so that a
// large tree still shows its shape.
type listing struct {
	scope
	depth int
	lines []listed
	bytes int
	cut   bool
}

type listed struct {
	text  string
	depth int
}

func (l *listing) visit(e ignore.Entry) error {
	depth := strings.Count(l.below(e), "/") + 1
	if depth > l.depth {
		return fs.SkipDir
	}
	if l.selects(e) && (!e.Ignored || l.glob == "" && depth == 1) {
		text := l.label(e)
		if e.IsDir() {
			text += "/"
		}
		if e.Ignored {
			text += " (ignored)"
		}
		l.lines, l.bytes = append(l.lines, listed{text, depth}), l.bytes+len(text)+1
		if !l.fit() {
			return fs.SkipAll
		}
	}
	if e.Ignored || depth >= l.depth {
		return fs.SkipDir
	}
	return nil
}

// fit keeps the listing within its limits, and reports whether it can go on.
func (l *listing) fit() bool {
	for len(l.lines) > MaxListed || l.bytes > MaxPageBytes {
		l.cut = true
		deepest := slices.MaxFunc(l.lines, func(a, b listed) int { return a.depth - b.depth }).depth
		if deepest == 1 || l.glob != "" {
			l.lines = l.lines[:len(l.lines)-1]
			return false
		}
		l.depth = deepest - 1
		l.lines = slices.DeleteFunc(l.lines, func(line listed) bool { return line.depth > l.depth })
		l.bytes = 0
		for _, line := range l.lines {
			l.bytes += len(line.text) + 1
		}
	}
	return true
}

func (l *listing) String() string {
	if len(l.lines) == 0 {
		return "No files.\n"
	}
	var b strings.Builder
	for _, line := range l.lines {
		b.WriteString(line.text + "\n")
	}
	if l.cut {
		b.WriteString("[There is more than fits (MaxListed, MaxPageBytes). Narrow it with path or glob.]\n")
	}
	return b.String()
}
