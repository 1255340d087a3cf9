package markup

import (
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
)

// Split returns t in at most so many pieces, each of at most room, where size gives a character's
// share of that. It reports whether they hold all of t. None is blank.
func (t Text) Split(room, most int, size func(rune) int) (pieces []Text, whole bool) {
	for start := 0; ; {
		rest := t.Plain[start:]
		blank := len(rest) - len(strings.TrimLeftFunc(rest, unicode.IsSpace))
		if blank == len(rest) {
			return pieces, true
		}
		if len(pieces) == most {
			return pieces, false
		}
		// Empty lines go, and the first line keeps its indentation.
		start += max(strings.LastIndexByte(rest[:blank], '\n')+1, blankBeyond(rest[:blank], room))
		end := start + fitting(t.Plain[start:], room, size)
		if end < len(t.Plain) {
			end = t.breakBefore(start, end)
		}
		if piece := t.slice(start, end); piece.Plain != "" {
			pieces = append(pieces, piece)
		}
		start = end
	}
}

// blankBeyond returns the length of white space that is too long to be indentation, or zero.
func blankBeyond(blank string, room int) int {
	if len(blank) > room/4 {
		return len(blank)
	}
	return 0
}

// fitting returns how many bytes of s fit.
func fitting(s string, room int, size func(rune) int) int {
	for i, r := range s {
		if room -= size(r); room < 0 {
			return i
		}
	}
	return len(s)
}

// breakBefore returns the best place to end a piece that cannot go past end. In order: before a block of code
// that would be cut, after a paragraph, a line, a sentence, a word, and last a character as people see it.
func (t Text) breakBefore(start, end int) int {
	earliest := start + (end-start)/3
	for _, s := range t.Spans {
		if s.Style == Block && earliest < s.Start && s.Start < end && end < s.End {
			return s.Start
		}
	}
	for _, mark := range []string{"\n\n", "\n", ". ", "。", " "} {
		if at := strings.LastIndex(t.Plain[earliest:end], mark); at >= 0 {
			return earliest + at + len(mark)
		}
	}
	// The last character may go on after end, so it is left for the next piece.
	last := end
	for graphemes := uniseg.NewGraphemes(t.Plain[start:end]); graphemes.Next(); {
		if from, _ := graphemes.Positions(); from > 0 {
			last = start + from
		}
	}
	return last
}

func (t Text) slice(start, end int) Text {
	piece := Text{Plain: strings.TrimRightFunc(t.Plain[start:end], unicode.IsSpace)}
	for _, s := range t.Spans {
		s.Start = max(s.Start-start, 0)
		s.End = min(s.End-start, len(piece.Plain))
		if s.Start < s.End {
			piece.Spans = append(piece.Spans, s)
		}
	}
	return piece
}
