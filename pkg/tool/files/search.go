package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/palyra/palyra/pkg/base/ignore"
	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/base/textfile"
	"github.com/palyra/palyra/pkg/tool"
)

type searchInput struct {
	Pattern    string `json:"pattern"`
	Path       string `json:"path"`
	Glob       string `json:"glob"`
	IgnoreCase bool   `json:"ignore_case"`
	Literal    bool   `json:"literal"`
	Context    int    `json:"context"`
	Encoding   string `json:"encoding"`
}

func prepareSearch(_ context.Context, env *tool.Env, in searchInput) (*tool.Action, error) {
	if in.Pattern == "" {
		return nil, errors.New("pattern is empty: to find files by name, use list_files with a glob")
	}
	pattern, err := newPattern(in)
	if err != nil {
		return nil, fmt.Errorf("%w: fix the pattern, or set literal", err)
	}
	if _, err := textfile.DecodeAs(nil, in.Encoding); err != nil {
		return nil, err
	}
	scope, err := newScope(env, in.Path, in.Glob)
	if err != nil {
		return nil, err
	}
	return reading(in.Pattern, tool.Search, scope.place, func(ctx context.Context) (tool.Result, error) {
		s := search{scope: scope, env: env, pattern: pattern, context: min(max(in.Context, 0), MaxPageBytes)}
		s.encoding = in.Encoding
		text, err := s.run(ctx)
		return tool.Result{Text: text}, err
	}), nil
}

type search struct {
	scope
	env     *tool.Env
	pattern *pattern
	context int
	// encoding is for the files that are not Unicode.
	encoding string

	buf                                 bytes.Buffer
	out                                 strings.Builder
	matches, withheld, skipped, assumed int
	full                                bool
}

func (s *search) run(ctx context.Context) (text string, err error) {
	var note string
	if s.isDir() {
		note, err = s.walk(ctx, func(e ignore.Entry) error { return s.visit(ctx, e) })
	} else {
		err = s.named(ctx)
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
	if s.assumed > 0 {
		note += fmt.Sprintf("[Files that are not Unicode, read as windows-1252: %d. %s]\n", s.assumed, nameTheEncoding)
	}
	return s.out.String() + note, cmp.Or(err, context.Cause(ctx))
}

// named searches a file that the call named, and so one that the gate judged.
func (s *search) named(ctx context.Context) error {
	dir, err := rootfs.OpenDir(s.root, filepath.Dir(s.rel))
	if err == nil {
		defer dir.Close()
		err = s.file(ctx, dir, filepath.Base(s.rel), s.name)
	}
	if err != nil {
		return s.explain(err)
	}
	return nil
}

func (s *search) visit(ctx context.Context, e ignore.Entry) error {
	switch {
	case e.Ignored:
		return fs.SkipDir
	case !e.Type().IsRegular() || !s.selects(e):
	case hidden(s.env, filepath.Join(s.root, e.Path)):
		s.withheld++
	case s.file(ctx, e.Dir, e.Name(), s.label(e)) != nil:
		s.skipped++
	case s.full:
		return fs.SkipAll
	}
	return nil
}

func (s *search) file(ctx context.Context, dir *os.Root, name, label string) error {
	f, info, err := rootfs.Open(dir, name)
	if err != nil {
		return err
	}
	defer f.Close()
	const headBytes = 8 << 10
	s.buf.Reset()
	n, err := s.buf.ReadFrom(io.LimitReader(f, headBytes))
	switch {
	case err != nil || !textfile.MayBeText(s.buf.Bytes()) && !strings.HasPrefix(strings.ToLower(s.encoding), "utf-16"):
		return err
	case info.Size() > MaxReadBytes:
		return fmt.Errorf("over %d MiB (MaxReadBytes): search it with shell", MaxReadBytes>>20)
	}
	release, err := reserve(ctx, info.Size())
	if err != nil {
		return err
	}
	defer release()
	if info.Size() > smallFile {
		defer func() { s.buf = bytes.Buffer{} }()
	}
	if n == headBytes {
		s.buf.Grow(int(info.Size()))
		if _, err := s.buf.ReadFrom(io.LimitReader(f, MaxReadBytes-n)); err != nil {
			return err
		}
	}
	data, encoding := s.buf.Bytes(), s.encoding
	if encoding != "" && utf8.Valid(data) && textfile.MayBeText(data) {
		encoding = "" // a folder may hold files of both kinds
	}
	file, err := textfile.DecodeAs(data, encoding)
	if err == nil {
		s.lines(ctx, label, file.View())
	}
	if err == nil && file.Assumed() {
		s.assumed++
	}
	return nil
}

// lines reports matches as grep does: "path:line:text", with "-" for context.
func (s *search) lines(ctx context.Context, label, view string) {
	if !s.pattern.mayMatch(view) {
		return
	}
	var unshown []string // the lines just before this one that may become context
	i, until := -1, -1   // this line, and the last one owed as context
	for line := range strings.Lines(view) {
		i++
		line = strings.TrimSuffix(line, "\n")
		switch at := s.pattern.find(ctx, line); {
		case at >= 0:
			s.full = s.full || s.matches == MaxMatches
			for j, before := range unshown {
				s.show(label, '-', i-len(unshown)+j, before, 0)
			}
			s.show(label, ':', i, line, at)
			s.matches++
			unshown = nil
			until = i + s.context
		case i <= until:
			s.show(label, '-', i, line, 0)
		case s.context > 0:
			unshown = append(unshown[max(0, len(unshown)+1-s.context):], line)
		}
		if s.full || ctx.Err() != nil {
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
