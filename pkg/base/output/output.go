// Package output prints what commands produce: results on stdout, as text, JSON
// or JSON lines, and progress on stderr. Text passes through text.Inert, so
// nothing that a model or a page wrote can drive the terminal.
package output

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/palyra/palyra/pkg/base/text"
)

// Format is a value of --output.
type Format string

// The formats.
const (
	Text   Format = "text"
	JSON   Format = "json"
	NDJSON Format = "ndjson"
)

// Style is an SGR parameter of the terminal.
type Style string

// The styles. They use the terminal's own palette, so they suit dark and light.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Stream is stdout or stderr.
type Stream struct {
	// Raw takes bytes as they are.
	Raw      io.Writer
	Terminal bool
	color    bool
	failed   error
}

func newStream(f *os.File) *Stream {
	terminal := term.IsTerminal(int(f.Fd()))
	return &Stream{Raw: f, Terminal: terminal, color: terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// Print writes text in a style, which shows only at a terminal.
func (s *Stream) Print(style Style, what string) {
	if what = text.Inert(what); s.color && style != Plain {
		line := strings.TrimRight(what, "\n")
		what = "\x1b[" + string(style) + "m" + line + "\x1b[0m" + what[len(line):]
	}
	s.write(what)
}

// Content writes a file's content or a secret: exactly, unless it goes to a terminal.
func (s *Stream) Content(what string) {
	if s.Terminal {
		what = text.Inert(what)
	}
	s.write(what)
}

func (s *Stream) write(what string) {
	if _, err := io.WriteString(s.Raw, what); s.failed == nil {
		s.failed = err
	}
}

// Err returns the first failure to print, as on a full disk.
func (s *Stream) Err() error { return s.failed }

// Linef writes a line in a style.
func (s *Stream) Linef(style Style, format string, args ...any) {
	s.Print(style, fmt.Sprintf(format, args...)+"\n")
}

// Diff writes a unified diff, with each line indented.
func (s *Stream) Diff(indent, unified string) {
	for line := range strings.Lines(unified) {
		style := Plain
		switch {
		case strings.HasPrefix(line, "@@"), strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "--- "):
			style = Dim
		case line[0] == '+':
			style = Green
		case line[0] == '-':
			style = Red
		}
		s.Linef(style, "%s%s", indent, strings.TrimRight(line, "\r\n"))
	}
}

// Table writes rows in columns. The first row is the heading.
func (s *Stream) Table(rows [][]string) { s.columns(rows, true) }

// Fields writes pairs of a name and a value, leaving out those whose value is empty.
func (s *Stream) Fields(pairs ...string) {
	var rows [][]string
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			rows = append(rows, []string{pairs[i], pairs[i+1]})
		}
	}
	s.columns(rows, false)
}

func (s *Stream) columns(rows [][]string, heading bool) {
	var widths []int
	for _, row := range rows {
		for i, cell := range row[:max(0, len(row)-1)] {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], uniseg.StringWidth(text.Inert(cell)))
		}
	}
	for n, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(strings.ReplaceAll(cell, "\n", " "))
			if i < len(row)-1 {
				line.WriteString(strings.Repeat(" ", widths[i]-uniseg.StringWidth(text.Inert(cell))+2))
			}
		}
		style := Plain
		if heading && n == 0 {
			style = Dim
		}
		s.Linef(style, "%s", strings.TrimRight(line.String(), " "))
	}
}

// Printer is a command's output.
type Printer struct {
	Format   Format
	Out, Err *Stream
}

// New returns a printer on the process's stdout and stderr.
func New(format Format) *Printer {
	return &Printer{Format: format, Out: newStream(os.Stdout), Err: newStream(os.Stderr)}
}

// Record prints one message as JSON, or else calls asText.
func (p *Printer) Record(m proto.Message, asText func(*Stream)) error {
	if p.Format == Text {
		asText(p.Out)
		return nil
	}
	data, err := protojson.Marshal(m)
	if err != nil {
		return err
	}
	return p.json(data)
}

// Done prints one message as JSON, or else a line that says what was done.
func (p *Printer) Done(m proto.Message, format string, args ...any) error {
	return p.Record(m, func(out *Stream) { out.Linef(Plain, format, args...) })
}

// Value is Record for a result that is not a message of the API.
func Value[T any](p *Printer, v T, asText func(*Stream)) error {
	if p.Format == Text {
		asText(p.Out)
		return nil
	}
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return p.json(data)
}

// Records prints messages as a JSON array or as JSON lines, or else calls asText.
func Records[M proto.Message](p *Printer, all []M, asText func(*Stream)) error {
	if p.Format == Text {
		asText(p.Out)
		return nil
	}
	items := make([][]byte, len(all))
	for i, m := range all {
		var err error
		if items[i], err = protojson.Marshal(m); err == nil && p.Format == NDJSON {
			err = p.json(items[i])
		}
		if err != nil {
			return err
		}
	}
	if p.Format == NDJSON {
		return nil
	}
	return p.json(fmt.Appendf(nil, "[%s]", bytes.Join(items, []byte(","))))
}

// List is Records with a table as its text, whose columns heading names. With
// no messages it says empty on stderr.
func List[M proto.Message](p *Printer, all []M, empty, heading string, row func(M) []string) error {
	return Records(p, all, func(out *Stream) {
		if len(all) == 0 {
			p.Err.Linef(Dim, "%s", empty)
			return
		}
		rows := [][]string{strings.Fields(heading)}
		for _, m := range all {
			rows = append(rows, row(m))
		}
		out.Table(rows)
	})
}

// json writes one value, with stable white space, which protojson's is not.
func (p *Printer) json(data []byte) error {
	var b bytes.Buffer
	var err error
	if p.Format == NDJSON {
		err = json.Compact(&b, data)
	} else {
		err = json.Indent(&b, data, "", "  ")
	}
	if err != nil {
		return err
	}
	b.WriteByte('\n')
	_, err = b.WriteTo(p.Out.Raw)
	return err
}
