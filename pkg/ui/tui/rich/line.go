// Package rich lays out text for a terminal: styled lines, Markdown, code and
// diffs. Nothing in its input can drive the terminal or change a style.
package rich

import (
	"strings"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/uniseg"

	"github.com/palyra/palyra/pkg/base/text"
)

// The colours are mid-tones on the terminal's own background, so they read on dark and light alike.
var (
	Plain  = tcell.StyleDefault
	Bold   = Plain.Bold(true)
	Muted  = colour(0x80848f)
	Faint  = Muted.Dim(true)
	Accent = colour(0x8479ec)
	Green  = colour(0x2f9e6a)
	Red    = colour(0xe0565e)
	Amber  = colour(0xbd8419)
	Blue   = colour(0x3590cf)
	// Chosen marks the selected row. It is reversed, so that it shows without colours too.
	Chosen = Accent.Reverse(true).Bold(true)
)

func colour(rgb int32) tcell.Style { return Plain.Foreground(tcell.NewHexColor(rgb)) }

// Span is text in one style. It holds no control characters.
type Span struct {
	text  string
	style tcell.Style
}

// S returns s as a span, with control characters made visible.
func S(style tcell.Style, s string) Span {
	s = strings.ReplaceAll(text.Inert(s), "\t", "    ")
	return Span{strings.ReplaceAll(s, "\n", "␊"), style}
}

// Line is one row of spans.
type Line []Span

// L returns a line of one span.
func L(style tcell.Style, s string) Line { return Line{S(style, s)} }

func (l Line) String() string {
	if len(l) == 1 {
		return l[0].text
	}
	var b strings.Builder
	for _, s := range l {
		b.WriteString(s.text)
	}
	return b.String()
}

// next returns the size in bytes and in columns of the first character of s, as a reader sees characters.
func next(s string) (size, columns int) {
	if s[0] < 0x80 && (len(s) == 1 || s[1] < 0x80) {
		return 1, 1
	}
	cluster, _, columns, _ := uniseg.FirstGraphemeClusterInString(s, -1)
	return len(cluster), columns
}

// Width returns how many columns s takes.
func Width(s string) (total int) {
	for s != "" {
		size, columns := next(s)
		s, total = s[size:], total+columns
	}
	return total
}

// Width returns how many columns the line takes.
func (l Line) Width() (total int) {
	for _, s := range l {
		total += Width(s.text)
	}
	return total
}

// slice returns the part of l between two byte offsets.
func (l Line) slice(from, to int) (part Line) {
	for _, s := range l {
		if to <= 0 {
			break
		}
		if from < len(s.text) {
			part = append(part, Span{s.text[max(from, 0):min(to, len(s.text))], s.style})
		}
		from, to = from-len(s.text), to-len(s.text)
	}
	return part
}

// fit returns how many bytes of s fit in a width: always at least one character.
// With words, it ends after a space or a wide character where it can.
func fit(s string, width int, words bool) int {
	at, gap := 0, 0
	for used := 0; at < len(s); {
		size, columns := next(s[at:])
		if used += columns; used > width && at > 0 {
			if words && gap > 0 && s[at] != ' ' && columns < 2 {
				return gap
			}
			break
		}
		if at += size; s[at-1] == ' ' || columns > 1 {
			gap = at
		}
	}
	return at
}

func (l Line) split(width int, words bool) (lines []Line) {
	s := l.String()
	for at := 0; ; {
		end := at + fit(s[at:], width, words)
		lines = append(lines, l.slice(at, end))
		if at = end; words && at < len(s) && s[at] == ' ' {
			at++
		}
		if at == len(s) {
			return lines
		}
	}
}

// Wrap breaks prose into rows, between words.
func (l Line) Wrap(width int) []Line { return l.split(width, true) }

// Break breaks code into rows, keeping every character.
func (l Line) Break(width int) []Line { return l.split(width, false) }

// Cut shortens the line to a width, with an ellipsis.
func (l Line) Cut(width int) Line {
	s := l.String()
	if fit(s, width, false) == len(s) {
		return l
	}
	if width < 3 {
		return nil
	}
	short := l.slice(0, fit(s, width-1, false))
	return append(short, Span{"…", short[len(short)-1].style})
}

// Pad adds spaces in a style, up to a width.
func (l Line) Pad(style tcell.Style, width int) Line {
	return append(l[:len(l):len(l)], Span{strings.Repeat(" ", max(0, width-l.Width())), style})
}

// Prose returns text of several lines, wrapped between words.
func Prose(style tcell.Style, s string, width int) (lines []Line) {
	for row := range strings.SplitSeq(s, "\n") {
		lines = append(lines, L(style, strings.TrimSuffix(row, "\r")).Wrap(width)...)
	}
	return lines
}

// Hang puts one span before the first of some lines, and another before the rest.
func Hang(first, rest Span, lines []Line) []Line {
	for i, l := range lines {
		lines[i], first = append(Line{first}, l...), rest
	}
	return lines
}

// Indent puts a span before each line.
func Indent(by Span, lines []Line) []Line { return Hang(by, by, lines) }

// Paint draws as much of the line as fits in a width.
func (l Line) Paint(screen tcell.Screen, x, y, width int) {
	end := x + width
	for _, span := range l {
		for s := span.text; s != ""; {
			size, columns := next(s)
			if x+columns > end {
				return
			}
			if columns > 0 {
				screen.Put(x, y, s[:size], span.style)
			}
			s, x = s[size:], x+columns
		}
	}
}
