package patch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/base/textfile"
	"github.com/palyra/palyra/pkg/tool/files/indent"
)

// MissError is the error for a hunk whose lines are not in the text.
type MissError struct {
	// Hunk counts from 1.
	Hunk int
	// Lines are those that were looked for.
	Lines string
}

func (e *MissError) Error() string { return fmt.Sprintf("the lines of hunk %d are not in it.", e.Hunk) }

// likenesses are the ways to compare two lines, the strictest first.
var likenesses = []func(string) string{
	func(line string) string { return line },
	func(line string) string { return strings.TrimRight(line, " \t") },
	strings.TrimSpace,
	func(line string) string { return strings.TrimSpace(text.Plain(line)) },
}

// A target is a text that hunks are applied to.
type target struct {
	lines []string
	// starts has the offset of each line, and of the end.
	starts []int
	// forms has the lines under each of likenesses, once they are needed.
	forms [][]string
}

// Apply returns what hunks do to a text, in order. A line that stays keeps its own bytes, however loosely it matched.
// The notes tell of hunks that could have gone elsewhere, or were indented anew.
func Apply(view string, hunks []Hunk) (spans []textfile.Span, notes []string, _ error) {
	t := target{starts: []int{0}, forms: make([][]string, len(likenesses))}
	for line := range strings.Lines(view) {
		t.lines = append(t.lines, strings.TrimSuffix(line, "\n"))
		t.starts = append(t.starts, t.starts[len(t.starts)-1]+len(line))
	}
	var edits []edit
	from := 0
	for i, h := range hunks {
		places, err := t.place(&h, from)
		if err != nil {
			return nil, nil, fmt.Errorf("hunk %d: %w", i+1, err)
		}
		if len(places) == 0 {
			return nil, nil, &MissError{Hunk: i + 1, Lines: strings.Join(h.old(), "\n")}
		}
		if old, found := h.quoted(t.lines[places[0]:]); !slices.EqualFunc(old, found, sameIndent) {
			if !h.reindent(old, found) {
				return nil, nil, &MissError{Hunk: i + 1, Lines: strings.Join(old, "\n")}
			}
			notes = append(notes, fmt.Sprintf("Hunk %d matched only with whitespace ignored; the file's own indentation was kept.", i+1))
		}
		if len(places) > 1 && len(h.Anchors) == 0 {
			notes = append(notes, fmt.Sprintf("Hunk %d went to line %d, and would also have fitted line %d.", i+1, places[0]+1, places[1]+1))
		}
		edits = append(edits, h.edits(places[0])...)
		if len(h.old()) > 0 || len(h.Anchors) > 0 {
			from = places[0] + len(h.old())
		}
	}
	spans, err := t.spans(edits, view)
	return spans, notes, err
}

func (h Hunk) old() (lines []string) {
	for _, line := range h.Lines {
		if line.Mark != '+' {
			lines = append(lines, line.Text)
		}
	}
	return lines
}

// quoted returns a hunk's old lines, and those that it found at the start of rest. An indented line that
// stays, and was written with no mark, has lost a space to the parser. It gets that back.
func (h Hunk) quoted(rest []string) (old, found []string) {
	for _, line := range h.Lines {
		if line.Mark == '+' {
			continue
		}
		if line.Mark == ' ' && indent.Of(rest[len(old)]) == " "+indent.Of(line.Text) {
			line.Text = " " + line.Text
		}
		old = append(old, line.Text)
	}
	return old, rest[:len(old)]
}

func sameIndent(a, b string) bool { return strings.TrimSpace(a) == "" || indent.Of(a) == indent.Of(b) }

// reindent gives a hunk's new lines the file's indentation. It fails if the two disagree about nesting.
func (h *Hunk) reindent(old, found []string) bool {
	var added []string
	for _, line := range h.Lines {
		if line.Mark == '+' {
			added = append(added, line.Text)
		}
	}
	fitted, ok := indent.Adapt(strings.Join(added, "\n"), old, found)
	if !ok {
		return false
	}
	lines := strings.Split(fitted, "\n")
	h.Lines = slices.Clone(h.Lines)
	for i, line := range h.Lines {
		if line.Mark == '+' {
			count := 1 + strings.Count(line.Text, "\n") // a secret's placeholder may have become several lines
			h.Lines[i].Text = strings.Join(lines[:count], "\n")
			lines = lines[count:]
		}
	}
	return true
}

// place returns the lines at which a hunk fits, the one that is meant first. It may drop a stray blank line from h.
func (t *target) place(h *Hunk, from int) ([]int, error) {
	lost := ""
	for _, anchor := range h.Anchors {
		if at := t.anchor(anchor, from); at >= 0 {
			from = at
		} else {
			lost = anchor
		}
	}
	if len(h.old()) == 0 {
		switch {
		case lost != "":
			return nil, fmt.Errorf("it has no line that stays, and the file has no line %.80q to put it after", lost)
		case len(h.Anchors) > 0 && !h.AtEnd:
			return []int{from + 1}, nil
		}
		return []int{len(t.lines)}, nil
	}
	places := t.find(h.old(), from)
	if last := len(h.Lines) - 1; len(places) == 0 && h.Lines[last] == (Line{Mark: ' '}) && len(h.old()) > 1 {
		h.Lines = h.Lines[:last]
		places = t.find(h.old(), from)
	}
	if len(places) == 0 {
		// A hunk that is out of order is taken if only one place fits it.
		if anywhere := t.find(h.old(), 0); len(anywhere) == 1 && len(h.Anchors) == 0 {
			return anywhere, nil
		}
		return nil, nil
	}
	switch {
	case h.AtEnd:
		return places[len(places)-1:], nil
	case lost != "" && len(places) > 1:
		return nil, fmt.Errorf("its lines are at line %d and at line %d, and the file has no line %.80q to choose by", places[0]+1, places[1]+1, lost)
	}
	return places, nil
}

// anchor finds a line, or else one that starts like it: models shorten "def greet(name):" to "def greet".
func (t *target) anchor(line string, from int) int {
	if places := t.find([]string{line}, from); len(places) > 0 {
		return places[0]
	}
	at := slices.IndexFunc(t.lines[from:], func(have string) bool { return strings.HasPrefix(strings.TrimSpace(have), strings.TrimSpace(line)) })
	if at < 0 {
		return -1
	}
	return from + at
}

// find returns where lines occur, under the strictest likeness by which they do.
func (t *target) find(lines []string, from int) []int {
	for i, form := range likenesses {
		if t.forms[i] == nil {
			t.forms[i] = formed(t.lines, form)
		}
		places := textfile.Runs(t.forms[i][from:], formed(lines, form))
		for j := range places {
			places[j] += from
		}
		if len(places) > 0 {
			return places
		}
	}
	return nil
}

func formed(lines []string, form func(string) string) []string {
	out := make([]string, len(lines))
	for i, line := range lines {
		out[i] = form(line)
	}
	return out
}

// An edit replaces the lines from first up to end.
type edit struct {
	first, end int
	added      []string
}

func (h Hunk) edits(at int) (edits []edit) {
	open := false
	for _, line := range h.Lines {
		if line.Mark == ' ' {
			at++
			open = false
			continue
		}
		if !open {
			edits = append(edits, edit{first: at, end: at})
			open = true
		}
		e := &edits[len(edits)-1]
		if line.Mark == '+' {
			e.added = append(e.added, line.Text)
		} else {
			at++
			e.end = at
		}
	}
	return edits
}

// spans turns edits of lines into edits of bytes. A text that had no newline at its end gets none.
func (t *target) spans(edits []edit, view string) (spans []textfile.Span, _ error) {
	slices.SortStableFunc(edits, func(a, b edit) int { return a.first - b.first })
	var joined []edit
	for _, e := range edits {
		switch last := len(joined) - 1; {
		case last < 0 || e.first > joined[last].end:
			joined = append(joined, e)
		case e.first == joined[last].end:
			joined[last].end = e.end
			joined[last].added = append(joined[last].added, e.added...)
		default:
			return nil, errors.New("two hunks change the same lines: make them one")
		}
	}
	unfinished := view != "" && !strings.HasSuffix(view, "\n")
	for _, e := range joined {
		span := textfile.Span{Start: t.starts[e.first], End: t.starts[e.end], New: strings.Join(e.added, "\n")}
		switch atEnd := unfinished && e.end == len(t.lines); {
		case !atEnd && len(e.added) > 0:
			span.New += "\n"
		case atEnd && e.first == e.end:
			span.New = "\n" + span.New
		case atEnd && len(e.added) == 0 && e.first > 0:
			span.Start--
		}
		spans = append(spans, span)
	}
	return spans, nil
}
