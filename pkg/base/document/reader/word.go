package reader

import (
	"encoding/xml"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/palyra/palyra/pkg/base/document"
)

// wordText gathers a Word file's text, as it would be with every tracked change accepted.
type wordText struct {
	lists wordLists
	links map[string]relation
	// blocks holds the whole text, and then that of each open table cell.
	blocks []*strings.Builder
	// paragraphs and rows are those that are open: a text box or a table may be inside another.
	paragraphs []*paragraph
	rows       [][]string
	// spans says how many columns each open cell covers.
	spans []int
	size  int
}

type paragraph struct {
	style, link string
	place       *listPlace
	// deleted says that a tracked change has taken something from it.
	deleted bool
	text    strings.Builder
	// run is the look of the run that is open, and marked that of the end of text.
	run, marked look
}

// A look is the formatting that changes what words mean: 10³ is not 103, and a price that is struck out does not hold.
type look struct{ struck, raised bool }

// write adds words, with marks where their look differs from that of the last.
func (p *paragraph) write(words string, l look) {
	mark := func(needed bool, s string) {
		if needed {
			p.text.WriteString(s)
		}
	}
	if words != "" && l != p.marked {
		mark(p.marked.raised, ")")
		mark(p.marked.struck != l.struck, "~~")
		mark(l.raised, "^(")
		p.marked = l
	}
	p.text.WriteString(words)
}

func readWord(data []byte) (string, error) {
	a, err := openArchive(data)
	if err != nil {
		return "", err
	}
	parts, err := wordParts(a)
	if err != nil {
		return "", err
	}
	w := &wordText{blocks: []*strings.Builder{{}}}
	if w.lists, err = readLists(a); err != nil {
		return "", err
	}
	for _, part := range parts {
		if w.links, err = a.relations(part); err != nil {
			return "", err
		}
		if err := a.walk(part, w.take); err != nil {
			return "", err
		}
	}
	return w.blocks[0].String(), nil
}

// wordParts returns the body, and then the other parts that have text.
func wordParts(a *archive) ([]string, error) {
	top, err := a.relations("")
	parts := []string{"word/document.xml"}
	for _, r := range top {
		if path.Base(r.Type) == "officeDocument" {
			parts[0] = r.Target
		}
	}
	names := slices.Sorted(maps.Keys(a.parts))
	for _, kind := range []string{"footnotes", "endnotes", "comments", "header[0-9]*", "footer[0-9]*"} {
		for _, name := range names {
			if matches, _ := path.Match("word/"+kind+".xml", name); matches {
				parts = append(parts, name)
			}
		}
	}
	return parts, err
}

// headingLevel goes by a style's name, which is English whatever the language of its id. It is zero for other text.
func headingLevel(s wordStyle) int {
	name := strings.ToLower(s.Name.Value)
	if name == "title" {
		return 1
	}
	level, _ := strconv.Atoi(strings.TrimPrefix(name, "heading "))
	return min(max(level, 0), 6)
}

func (w *wordText) take(d *xml.Decoder, token xml.Token) (err error) {
	switch e := token.(type) {
	case xml.StartElement:
		err = w.open(d, e)
	case xml.EndElement:
		w.close(e.Name.Local)
	}
	if w.size > document.MaxTextBytes {
		return errTooLong
	}
	return err
}

func (w *wordText) open(d *xml.Decoder, e xml.StartElement) error {
	switch name := e.Name.Local; name {
	case "del", "moveFrom":
		if last := len(w.paragraphs) - 1; last >= 0 {
			w.paragraphs[last].deleted = true
		}
		return d.Skip()
	case "pPrChange", "rPrChange", "tcPrChange", "trPrChange", "tabs", "Fallback": // a Fallback repeats a text box for older programs
		return d.Skip()
	case "p":
		w.paragraphs = append(w.paragraphs, new(paragraph))
	case "tr":
		w.rows = append(w.rows, nil)
	case "tc":
		w.blocks = append(w.blocks, new(strings.Builder))
		w.spans = append(w.spans, 1)
	case "gridSpan":
		if last := len(w.spans) - 1; last >= 0 {
			w.spans[last] = setting{attribute(e, "val")}.number()
		}
	case "gridBefore":
		w.skipColumns(setting{attribute(e, "val")}.number())
	case "footnote", "endnote", "comment":
		if attribute(e, "type") != "" && attribute(e, "type") != "normal" { // a separator
			return d.Skip()
		}
		w.emit(fmt.Sprintf("[%s %s] ", name, attribute(e, "id")))
	default:
		if len(w.paragraphs) > 0 {
			return w.openInParagraph(d, e, w.paragraphs[len(w.paragraphs)-1])
		}
	}
	return nil
}

func (w *wordText) openInParagraph(d *xml.Decoder, e xml.StartElement, p *paragraph) (err error) {
	var more string
	var l look
	switch name := e.Name.Local; name {
	case "t":
		err = d.DecodeElement(&more, &e)
		l = p.run
		if strings.TrimSpace(more) == "" {
			l = look{struck: l.struck && p.marked.struck, raised: l.raised && p.marked.raised}
		}
	case "r":
		p.run = look{}
	case "strike", "dstrike":
		p.run.struck = p.run.struck || !slices.Contains([]string{"0", "false", "off"}, attribute(e, "val"))
	case "vertAlign":
		p.run.raised = attribute(e, "val") == "superscript"
	case "tab":
		more = "\t"
	case "br", "cr":
		more = "\n"
	case "noBreakHyphen":
		more = "-"
	case "footnoteReference", "endnoteReference", "commentReference":
		more = fmt.Sprintf("[%s %s]", strings.TrimSuffix(name, "Reference"), attribute(e, "id"))
	case "hyperlink":
		p.link = w.links[attribute(e, "id")].Target
	case "pStyle":
		p.style = attribute(e, "val")
	case "numPr":
		p.place = new(listPlace)
		err = d.DecodeElement(p.place, &e)
	}
	p.write(more, l)
	return err
}

// close relies on the decoder, which lets only an element that is open close.
func (w *wordText) close(name string) {
	switch name {
	case "hyperlink":
		if last := len(w.paragraphs) - 1; last >= 0 && w.paragraphs[last].link != "" {
			p := w.paragraphs[last]
			p.write(" <"+p.link+">", look{})
			w.size += len(p.link) // the file has it once, however often it is used
			p.link = ""
		}
	case "p":
		w.closeParagraph(pop(&w.paragraphs))
	case "tc":
		if cell := pop(&w.blocks); len(w.rows) > 0 {
			w.rows[len(w.rows)-1] = append(w.rows[len(w.rows)-1], cell.String())
		}
		w.skipColumns(pop(&w.spans) - 1)
	case "tr":
		w.emit(tableRow(pop(&w.rows)))
	case "tbl":
		w.emit("\n")
	}
}

func (w *wordText) closeParagraph(p *paragraph) {
	empty := strings.TrimSpace(p.text.String()) == ""
	if empty && p.deleted {
		return
	}
	mark := w.lists.next(p.place, p.style) // an empty item has its number too
	if level := headingLevel(w.lists.styles[p.style]); level > 0 {
		mark = strings.TrimSpace(strings.Repeat("#", level) + " " + strings.TrimPrefix(mark, "-"))
	}
	if mark != "" {
		mark += " "
	}
	if !empty {
		p.write("\n\n", look{})
		w.emit(mark + p.text.String())
	}
}

// skipColumns adds empty cells to the open row, so that what follows a merged cell stays in its column.
func (w *wordText) skipColumns(count int) {
	const mostColumns = 63 // Word's
	if last := len(w.rows) - 1; last >= 0 && count > 0 && len(w.rows[last])+min(count, mostColumns) <= mostColumns {
		w.rows[last] = append(w.rows[last], make([]string, min(count, mostColumns))...)
	}
}

func (w *wordText) emit(text string) {
	w.size += len(text)
	w.blocks[len(w.blocks)-1].WriteString(text)
}

func pop[T any](stack *[]T) T {
	last := (*stack)[len(*stack)-1]
	*stack = (*stack)[:len(*stack)-1]
	return last
}
