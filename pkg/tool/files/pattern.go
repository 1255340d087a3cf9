package files

import (
	"context"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"
)

// A pattern is a regular expression with a shortcut: Go's engine is slow, so
// text that lacks the words which any match needs never reaches it.
type pattern struct {
	re *regexp.Regexp
	// needs holds words, one of which is in every match. Empty rules nothing out.
	needs []string
	// fold means that the words are to be sought in folded text.
	fold bool
}

func compile(expr string) (*pattern, error) {
	re, err := regexp.Compile(expr)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, err
	}
	p := &pattern{re: re}
	p.needs = p.required(tree)
	if p.fold {
		for i, word := range p.needs {
			p.needs[i] = foldCase(word)
		}
	}
	return p, nil
}

func (p *pattern) required(re *syntax.Regexp) (words []string) {
	switch re.Op {
	case syntax.OpLiteral:
		p.fold = p.fold || re.Flags&syntax.FoldCase != 0
		return []string{string(re.Rune)}
	case syntax.OpCapture, syntax.OpPlus:
		return p.required(re.Sub[0])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if w := p.required(sub); len(w) > 0 && (words == nil || len(w[0]) > len(words[0])) {
				words = w
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			w := p.required(sub)
			if len(w) == 0 {
				return nil
			}
			words = append(words, w...)
		}
	}
	return words
}

// foldCase maps all the cases of a letter to one.
func foldCase(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		return strings.ToLower(text)
	}
	return strings.Map(func(r rune) rune {
		least := r
		for f := unicode.SimpleFold(r); f != r; f = unicode.SimpleFold(f) {
			least = min(least, f)
		}
		return unicode.ToLower(least)
	}, text)
}

func (p *pattern) mayMatch(text string) bool {
	if p.fold {
		text = foldCase(text)
	}
	for _, word := range p.needs {
		if strings.Contains(text, word) {
			return true
		}
	}
	return len(p.needs) == 0
}

// longLine is the length from which a line is searched in a way that is slower, but can be stopped.
const longLine = 256 << 10

// find returns where the first match in line starts, or -1.
func (p *pattern) find(ctx context.Context, line string) int {
	var at []int
	switch {
	case !p.mayMatch(line):
	case len(line) < longLine:
		at = p.re.FindStringIndex(line)
	default:
		at = p.re.FindReaderIndex(stoppable{ctx, strings.NewReader(line)})
	}
	if at == nil {
		return -1
	}
	return at[0]
}

// stoppable is text that ends when its context does.
type stoppable struct {
	ctx  context.Context
	text *strings.Reader
}

func (s stoppable) ReadRune() (rune, int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, 0, err
	}
	return s.text.ReadRune()
}
