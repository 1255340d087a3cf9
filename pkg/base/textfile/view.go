package textfile

import (
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

// View returns the text as a reader is shown it: valid UTF-8, with "\n" for
// each CRLF and U+FFFD for each stray byte.
func (f File) View() string {
	text := Normalize(f.text)
	if !utf8.ValidString(text) {
		return string([]rune(text))
	}
	return text
}

// Normalize turns each CRLF into "\n".
func Normalize(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// Span is a change to a View: the bytes from Start to End become New.
type Span struct {
	Start, End int
	New        string
}

// Replace applies spans, which are in order and apart. Whatever a span leaves
// the same keeps its bytes, and a new line ends as the lines around it do.
func (f File) Replace(spans ...Span) File {
	view, s := f.View(), splicer{text: f.text}
	for _, span := range spans {
		for _, e := range udiff.Lines(view[span.Start:span.End], span.New) {
			start, end := span.Start+e.Start, span.Start+e.End
			head, tail := common(view[start:end], e.New)
			s.out.WriteString(s.advance(start + head))
			from := s.at
			s.insert(e.New[head:len(e.New)-tail], s.advance(end-tail))
			f.splits = f.splits || f.assumed && (maySplit(f.text, from) || maySplit(f.text, s.at))
		}
	}
	f.text = s.out.String() + f.text[s.at:]
	return f
}

// Rewrite gives f new content. Content that has a CRLF of its own chooses its
// line endings itself.
func (f File) Rewrite(content string) File {
	if rest, has := strings.CutPrefix(content, bom); has && (f.codec == nil || f.isUTF16()) {
		content, f.bom = rest, true
	}
	if strings.Contains(content, "\r\n") {
		f.text = content
		return f
	}
	return f.Replace(Span{End: len(f.View()), New: content})
}

// common measures the whole characters that a and b share at each end.
func common(a, b string) (head, tail int) {
	n := min(len(a), len(b))
	for head < n && a[head] == b[head] {
		head++
	}
	for head > 0 && head < len(a) && !utf8.RuneStart(a[head]) {
		head--
	}
	for tail < n-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	for tail > 0 && !utf8.RuneStart(a[len(a)-tail]) {
		tail--
	}
	return head, tail
}

// A splicer walks a text and its view in step.
type splicer struct {
	text       string
	at, viewAt int
	out        strings.Builder
	// ending is that of the line which ends before lineEnd. It is kept because one long line may be changed often.
	ending  string
	lineEnd int
}

// advance moves to an offset in the view, and returns the text that it passed.
func (s *splicer) advance(to int) string {
	from := s.at
	for s.viewAt < to {
		r, n := utf8.DecodeRuneInString(s.text[s.at:])
		if r == '\r' && strings.HasPrefix(s.text[s.at:], "\r\n") {
			n = 2
		}
		s.at += n
		s.viewAt += utf8.RuneLen(r)
	}
	return s.text[from:s.at]
}

// insert writes text in the place of old, whose line endings it takes in turn.
func (s *splicer) insert(text, old string) {
	var ending string
	for line := range strings.Lines(text) {
		body, ended := strings.CutSuffix(line, "\n")
		s.out.WriteString(body)
		if !ended {
			return
		}
		if i := strings.IndexByte(old, '\n'); i >= 0 {
			ending, old = endingAt(old, i), old[i+1:]
		} else if ending == "" {
			ending = s.nearestEnding()
		}
		s.out.WriteString(ending)
	}
}

func (s *splicer) nearestEnding() string {
	if s.at < s.lineEnd {
		return s.ending
	}
	if i := strings.IndexByte(s.text[s.at:], '\n'); i >= 0 {
		s.ending = endingAt(s.text, s.at+i)
		s.lineEnd = s.at + i + 1
	} else {
		s.ending = endingAt(s.text, strings.LastIndexByte(s.text, '\n'))
		s.lineEnd = len(s.text) + 1
	}
	return s.ending
}

func endingAt(text string, newline int) string {
	if newline > 0 && text[newline-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

// Head returns at most limit bytes from the start of text. It cuts between
// words where it can, since half of a secret would escape redaction.
func Head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	if i := strings.LastIndexAny(text[:limit], "\n\t \"',;<>()[]{}"); i >= limit/2 {
		return text[:i+1]
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}
