package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/palyra/palyra/pkg/ignore"
	"github.com/palyra/palyra/pkg/rootfs"
	"github.com/palyra/palyra/pkg/textfile"
	"github.com/palyra/palyra/pkg/tool"
)

type searchInput struct {
	Pattern    string `json:"pattern"`
	Path       string `json:"path"`
	Glob       string `json:"glob"`
	IgnoreCase bool   `json:"ignore_case"`
	Literal    bool   `json:"literal"`
	Context    int    `json:"context"`
}

func prepareSearch(_ context.Context, env *tool.Env, in searchInput) (*tool.Action, error) {
	if in.Pattern == "" {
		return nil, errors.New("pattern is empty: to find files by name, use list_files with a glob")
	}
	pattern, err := newPattern(in)
	if err != nil {
		return nil, fmt.Errorf("%w: fix the pattern, or set literal", err)
	}
	scope, err := newScope(env, in.Path, in.Glob)
	if err != nil {
		return nil, err
	}
	return reading(in.Pattern, tool.Search, scope.place, func(ctx context.Context) (tool.Result, error) {
		s := search{scope: scope, env: env, pattern: pattern, context: min(max(in.Context, 0), MaxPageBytes)}
		text, err := s.run(ctx)
		return tool.Result{Text: text}, err
	}), nil
}

type search struct {
	scope
	env     *tool.Env
	pattern *pattern
	context int

	buf                        bytes.Buffer
	out                        strings.Builder
	matches, withheld, skipped int
	full                       bool
}

func (s *search) run(ctx context.Context) (text string, err error) {
	var note string
	if s.isDir() {
		note, err = s.walk(ctx, s.visit)
	} else {
		err = s.named()
	}
	if s.matches == 0 {
		s.out.WriteString("No matches.\n")
	}
	if s.full {
		note += "[There are more matches than fit (MaxMatches, MaxPageBytes). Narrow the pattern, path or glob.]\n"
	}
	if s.withheld > 0 {
		note += fmt.Sprintf("[Protected files not searched: %d.]\n", s.withheld)
	}
	if s.skipped > 0 {
		note += fmt.Sprintf("[Files not searched, being unreadable or over MaxReadBytes: %d.]\n", s.skipped)
	}
	return s.out.String() + note, err
}

// named searches a file that the call named, and so one that the gate judged.
func (s *search) named() error {
	dir, err := rootfs.OpenDir(s.root, filepath.Dir(s.rel))
	if err == nil {
		defer dir.Close()
		err = s.file(dir, filepath.Base(s.rel), s.name)
	}
	if err != nil {
		return s.explain(err)
	}
	return nil
}

func (s *search) visit(e ignore.Entry) error {
	switch {
	case e.Ignored:
		return fs.SkipDir
	case !e.Type().IsRegular() || !s.selects(e):
	case hidden(s.env, filepath.Join(s.root, e.Path)):
		s.withheld++
	case s.file(e.Dir, e.Name(), s.label(e)) != nil:
		s.skipped++
	case s.full:
		return fs.SkipAll
	}
	return nil
}

func (s *search) file(dir *os.Root, name, label string) error {
	f, info, err := rootfs.Open(dir, name)
	if err != nil {
		return err
	}
	defer f.Close()
	const headBytes = 8 << 10
	s.buf.Reset()
	n, err := s.buf.ReadFrom(io.LimitReader(f, headBytes))
	switch {
	case err != nil || !textfile.MayBeText(s.buf.Bytes()):
		return err
	case info.Size() > MaxReadBytes:
		return fmt.Errorf("over %d MiB (MaxReadBytes): search it with shell", MaxReadBytes>>20)
	case n == headBytes:
		if _, err := s.buf.ReadFrom(io.LimitReader(f, MaxReadBytes-n)); err != nil {
			return err
		}
	}
	if file, ok := textfile.Decode(s.buf.Bytes()); ok {
		s.lines(label, file.View())
	}
	return nil
}

// lines reports matches as grep does: "path:line:text", with "-" for context.
func (s *search) lines(label, view string) {
	if !s.pattern.mayMatch(view) {
		return
	}
	lines := strings.Split(strings.TrimSuffix(view, "\n"), "\n")
	next, until := 0, -1 // the first line not shown yet, and the last one owed as context
	for i, line := range lines {
		if at := s.pattern.find(line); at >= 0 {
			s.full = s.full || s.matches == MaxMatches
			for j := max(next, i-s.context); j < i; j++ {
				s.show(label, '-', j, lines[j], 0)
			}
			s.show(label, ':', i, line, at)
			s.matches++
			next, until = i+1, i+s.context
		} else if i <= until {
			s.show(label, '-', i, line, 0)
			next = i + 1
		}
		if s.full {
			return
		}
	}
}

func (s *search) show(label string, mark rune, index int, line string, at int) {
	if len(line) > MaxLineBytes && s.env.Mask != nil {
		at, line = len(s.env.Mask(line[:min(max(at, 0), len(line))])), s.env.Mask(line)
	}
	if at > MaxLineBytes/2 && len(line) > MaxLineBytes {
		line = "…" + line[len(textfile.Head(line, at-MaxLineBytes/8)):]
	}
	if len(line) > MaxLineBytes {
		line = textfile.Head(line, MaxLineBytes) + "…"
	}
	text := fmt.Sprintf("%s%c%d%c%s\n", label, mark, index+1, mark, line)
	if s.full = s.full || s.out.Len()+len(text) > MaxPageBytes; !s.full {
		s.out.WriteString(text)
	}
}

func newPattern(in searchInput) (*pattern, error) {
	expr := in.Pattern
	if in.Literal {
		expr = regexp.QuoteMeta(expr)
	}
	if in.IgnoreCase {
		expr = "(?i)" + expr
	}
	return compile(expr)
}
