// Package markup turns Markdown into plain text with styled ranges, and splits that into messages.
//
// Text goes to a service as text, and styles beside it. So nothing needs escaping,
// and nothing that a model writes can make a message that the service cannot parse.
package markup

import (
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"

	"github.com/palyra/palyra/pkg/base/text"
)

// Style is a set of looks. Code and Block have no others with them.
type Style uint8

// The looks.
const (
	Bold Style = 1 << iota
	Italic
	Code
	Block
)

// Span is a styled range of a text, in bytes. Spans are in order, and do not overlap.
type Span struct {
	Start, End int
	Style      Style
	// Language is that of a Block.
	Language string
}

// Text is what a person reads.
type Text struct {
	Plain string
	Spans []Span
}

// Tildes stay as they are written: most mean "about" or a range, and plain text could not show what is struck out.
var markdown = sync.OnceValue(func() parser.Parser {
	return parser.New(parser.WithExtensions(extension.NewTableParser()))
})

// Render returns a title in bold, if there is one, and then a body in Markdown. A link's
// address is always shown, so that its words cannot mislead, and an image becomes a link.
func Render(title, body string) Text {
	w := &writer{source: []byte(text.Valid(body))}
	w.put(title, Bold, "")
	w.gap = "\n\n"
	w.blocks(markdown().Parse(w.source), "\n\n")
	return Text{Plain: w.out.String(), Spans: w.spans}
}

type writer struct {
	source []byte
	out    strings.Builder
	spans  []Span
	// gap goes before the next text, so that none is left at the end.
	gap   string
	depth int // of lists
}

// deepest is how many levels of lists are indented.
const deepest = 6

func (w *writer) put(s string, style Style, language string) {
	if s == "" {
		return
	}
	if w.out.Len() > 0 {
		w.out.WriteString(w.gap)
	}
	w.gap = ""
	span := Span{Start: w.out.Len(), Style: style, Language: language}
	w.out.WriteString(text.Inert(s))
	span.End = w.out.Len()
	last := len(w.spans) - 1
	switch {
	case style == 0:
	case last >= 0 && w.spans[last].End == span.Start && w.spans[last].Style == style:
		w.spans[last].End = span.End
	default:
		w.spans = append(w.spans, span)
	}
}

func (w *writer) blocks(parent ast.Node, gap string) {
	for n := range parent.Children() {
		if n.PreviousSibling() != nil {
			w.gap = gap
		}
		w.block(n)
	}
}

func (w *writer) block(node ast.Node) {
	switch n := node.(type) {
	case *ast.Heading:
		w.inlines(n, Bold)
	case *ast.CodeBlock:
		language, _ := n.Language(w.source)
		w.put(strings.TrimRight(n.Value.Str(w.source), "\r\n"), Block, text.Line(language, 30))
	case *ast.HTMLBlock:
		w.put(strings.TrimSpace(n.Value.Str(w.source)), 0, "")
	case *ast.LinkReferenceDefinition: // in a list of sources, it is meant to be read
		w.put("["+n.Label.Str(w.source)+"]: "+n.Destination.Value(w.source), 0, "")
	case *ast.ThematicBreak:
		w.put("———", 0, "")
	case *ast.Blockquote:
		w.put("▎ ", 0, "")
		w.blocks(n, "\n▎ ")
	case *ast.List:
		w.list(n)
	case *gfm.Table, *gfm.TableBody:
		w.blocks(n, "\n")
	case *gfm.TableHeader:
		w.row(n, Bold)
	case *gfm.TableRow:
		w.row(n, 0)
	default:
		w.inlines(n, 0)
	}
}

func (w *writer) list(n *ast.List) {
	indent := strings.Repeat("   ", min(w.depth, deepest))
	w.depth++
	number := n.Start
	for item := range n.Children() {
		if item.PreviousSibling() != nil {
			w.gap = "\n"
		}
		mark := "• "
		if n.IsOrdered() {
			mark = fmt.Sprintf("%d. ", number)
		}
		number++
		w.put(indent+mark, 0, "")
		w.blocks(item, "\n")
	}
	w.depth--
}

// row puts a table's row on a line, since a phone has no room for columns.
func (w *writer) row(n ast.Node, style Style) {
	for cell := range n.Children() {
		if cell.PreviousSibling() != nil {
			w.put(" · ", 0, "")
		}
		w.inlines(cell, style)
	}
}

func (w *writer) inlines(parent ast.Node, style Style) {
	for node := range parent.Children() {
		switch n := node.(type) {
		case *ast.Text:
			w.put(n.Value.Value(w.source), style, "")
			if n.SoftLineBreak() || n.HardLineBreak() {
				w.gap += "\n"
			}
		case *ast.CodeSpan:
			w.put(n.Value.Value(w.source), Code, "")
		case *ast.RawHTML:
			w.put(n.Value.Str(w.source), style, "")
		case *ast.AutoLink:
			w.put(n.Label.Value(w.source), style, "")
		case *ast.Link:
			w.link(n, n.Destination.Value(w.source), style)
		case *ast.Image:
			w.link(n, n.Destination.Value(w.source), style)
		case *ast.Strong:
			w.emphasis(n, 2, style, Bold)
		case *ast.Emphasis:
			w.emphasis(n, 1, style, Italic)
		default:
			w.inlines(n, style)
		}
	}
}

// emphasis keeps the marks that Markdown would take out of 2*3*4, __init__.py or src/**/*.go.
func (w *writer) emphasis(n ast.Node, marks int, style, look Style) {
	before, opener := w.source[:n.Pos()], w.source[n.Pos():]
	mark := strings.Repeat(string(opener[0]), marks)
	first := opener[marks]
	inWord := len(before) > 0 && strings.IndexByte(wordEnds, before[len(before)-1]) >= 0 && first < utf8.RuneSelf
	if !inWord && mark != "__" && (mark != "*" || first != '.') {
		w.inlines(n, style|look)
		return
	}
	w.put(mark, style, "")
	w.inlines(n, style)
	w.put(mark, style, "")
}

const wordEnds = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/)"

func (w *writer) link(n ast.Node, address string, style Style) {
	start := w.out.Len()
	w.inlines(n, style)
	switch label := strings.TrimSpace(w.out.String()[start:]); {
	case label == "":
		w.put(address, 0, "")
	case label != address && address != "":
		w.put(" ("+address+")", 0, "")
	}
}
