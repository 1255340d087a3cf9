package rich

import "strings"

// draftedRows is how many rows of an unfinished block are coloured.
const draftedRows = 400

// fence is a block of code in Markdown that has not been closed yet.
//
// A lexer needs a whole block to find a comment or a string of many lines, and
// that is too slow to repeat for every piece that streams in. So each row is
// first coloured on its own, and the block once more when it closes.
type fence struct {
	mark     string // the backquotes or tildes; empty outside a block
	indent   int
	language language
	rows     []string

	drafted int    // how many rows draft stands for
	draft   []Line // laid out
}

// openFence returns the block that a row begins, whose mark is empty if it begins none.
func openFence(body string, indent int) fence {
	for _, sign := range []string{"`", "~"} {
		info := strings.TrimLeft(body, sign)
		mark := body[:len(body)-len(info)]
		if len(mark) >= 3 && !strings.Contains(info, "`") {
			return fence{mark: mark, indent: indent, language: languageOf(info)}
		}
	}
	return fence{}
}

func (f *fence) closedBy(body string, indent int) bool {
	return indent < f.indent+4 && strings.HasPrefix(body, f.mark) && strings.Trim(body, f.mark[:1]+" \t") == ""
}

// sketch returns the rows so far, laying out only those that are new.
func (f *fence) sketch(width int) []Line {
	for ; f.drafted < len(f.rows); f.drafted++ {
		l := f.language
		if f.drafted >= draftedRows {
			l.lexer = nil
		}
		f.draft = append(f.draft, f.frame(l.colour(f.rows[f.drafted:f.drafted+1]), width)...)
	}
	return f.draft
}

// whole returns the finished block.
func (f *fence) whole(width int) []Line { return f.frame(f.language.colour(f.rows), width) }

func (f *fence) frame(code []Line, width int) (lines []Line) {
	margin := S(Faint, strings.Repeat(" ", min(f.indent, width/4))+"│ ")
	for _, line := range code {
		lines = append(lines, Indent(margin, line.Break(width-Width(margin.text)))...)
	}
	return lines
}
