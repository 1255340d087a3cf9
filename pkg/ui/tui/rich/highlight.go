package rich

import (
	"archive/zip"
	_ "embed"
	"strings"
	"sync"
	"time"

	"github.com/alecthomas/chroma/v2"
	"github.com/gdamore/tcell/v2"
)

// Lexers are regular expressions, and run while a frame is drawn. Code past either bound stays plain.
const (
	colouredBytes  = 16 << 10
	colourPatience = time.Second
)

// lexerArchive is made by pkg/dev/lexers, which says why.
//
//go:embed lexers.zip
var lexerArchive string

// lexers reads their names when code is first shown. The rules of each are compiled at its first use.
var lexers = sync.OnceValue(func() *chroma.LexerRegistry {
	archive, err := zip.NewReader(strings.NewReader(lexerArchive), int64(len(lexerArchive)))
	if err != nil {
		panic(err) // it is part of the program
	}
	registry := chroma.NewLexerRegistry()
	for _, file := range archive.File {
		if strings.HasSuffix(file.Name, ".xml") {
			registry.Register(chroma.MustNewXMLLexer(archive, file.Name))
		}
	}
	return registry
})

// language is how a piece of code is coloured. The zero value leaves it plain.
type language struct {
	lexer chroma.Lexer
	diff  bool
}

// languageOf reads the words after a code fence.
func languageOf(info string) language {
	name, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(info)), " ")
	switch name {
	case "", "text":
		return language{}
	case "diff", "patch":
		return language{diff: true}
	case "console":
		name = "sh"
	case "jsx":
		name = "js"
	}
	return language{lexer: lexers().Get(name)}
}

// colour returns a line for each row. It never changes their text.
func (l language) colour(rows []string) []Line {
	if l.diff {
		return colourDiff(rows)
	}
	lines := []Line{nil}
	write := func(style tcell.Style, s string) {
		for i, part := range strings.Split(s, "\n") {
			if i > 0 {
				lines = append(lines, nil)
			}
			if part != "" {
				lines[len(lines)-1] = append(lines[len(lines)-1], S(style, part))
			}
		}
	}
	rest := strings.Join(rows, "\n") + "\n"
	for _, token := range l.tokens(rest[:min(len(rest), colouredBytes)]) {
		after, faithful := strings.CutPrefix(rest, token.Value)
		if !faithful {
			break
		}
		write(styleOf(token.Type), token.Value)
		rest = after
	}
	write(Plain, rest)
	return lines[:len(rows)]
}

// tokens returns those of as much of source as can be read in time.
func (l language) tokens(source string) (all []chroma.Token) {
	if l.lexer == nil {
		return nil
	}
	next, err := l.lexer.Tokenise(&chroma.TokeniseOptions{State: "root"}, source)
	if err != nil {
		return nil
	}
	deadline := time.Now().Add(colourPatience)
	for token := next(); token != chroma.EOF && time.Now().Before(deadline); token = next() {
		all = append(all, token)
	}
	return all
}

func styleOf(t chroma.TokenType) tcell.Style {
	switch {
	case t.InCategory(chroma.Comment):
		return Muted
	case t.InCategory(chroma.Keyword), t == chroma.OperatorWord:
		return Accent
	case t.InSubCategory(chroma.LiteralString):
		return Green
	case t.InSubCategory(chroma.LiteralNumber):
		return Amber
	case t == chroma.NameFunction, t == chroma.NameBuiltin, t == chroma.NameTag:
		return Blue
	}
	return Plain
}

// colourDiff is not left to chroma, whose lexer cannot tell a file's heading
// from a removed line that begins with two hyphens.
func colourDiff(rows []string) []Line {
	lines := make([]Line, len(rows))
	inHunk := false
	for i, row := range rows {
		style := Plain
		switch {
		case strings.HasPrefix(row, "@@"):
			inHunk = true
			style = Muted
		case !inHunk && (strings.HasPrefix(row, "--- ") || strings.HasPrefix(row, "+++ ")):
			style = Muted
		case strings.HasPrefix(row, "+"):
			style = Green
		case strings.HasPrefix(row, "-"):
			style = Red
		}
		lines[i] = L(style, row)
	}
	return lines
}

// Code returns highlighted code, broken to a width. The language "diff" is a unified diff.
func Code(language, source string, width int) (lines []Line) {
	rows := strings.Split(strings.TrimSuffix(source, "\n"), "\n")
	for _, line := range languageOf(language).colour(rows) {
		lines = append(lines, line.Break(width)...)
	}
	return lines
}
