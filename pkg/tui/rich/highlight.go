package rich

import (
	"strings"

	"github.com/gdamore/tcell/v2"
)

// syntax is enough of a language to colour its keywords, strings, numbers and comments.
type syntax struct {
	comment  string
	quotes   string   // each opens a string that ends on its line
	long     []string // pairs that open and close a comment or string of many lines
	keywords string   // with a space at each end
	anyCase  bool
}

const cKeywords = " break case catch class const continue default do else enum false finally for if import new null private public return static switch this throw true try void while "

func syntaxOf(language string) *syntax {
	switch language {
	case "go", "golang":
		return &syntax{comment: "//", quotes: `"'`, long: []string{"/*", "*/", "`", "`"},
			keywords: " break case chan const continue default defer else false for func go goto if import interface map nil package range return select struct switch true type var "}
	case "js", "javascript", "jsx", "ts", "typescript", "tsx", "json", "jsonc":
		return &syntax{comment: "//", quotes: `"'`, long: []string{"/*", "*/", "`", "`"},
			keywords: cKeywords + "as async await export extends from function in instanceof interface let of type typeof undefined var yield "}
	case "c", "h", "cpp", "c++", "java", "kotlin", "cs", "csharp", "swift", "php", "proto", "protobuf", "css", "zig":
		return &syntax{comment: "//", quotes: `"'`, long: []string{"/*", "*/"},
			keywords: cKeywords + "auto bool char double extends final float fun func function include int interface let long message namespace override package struct template typedef unsigned using val var "}
	case "rust", "rs":
		return &syntax{comment: "//", quotes: `"`, long: []string{"/*", "*/"},
			keywords: " as async await break const continue dyn else enum false fn for if impl in let loop match mod move mut pub ref return self static struct trait true type unsafe use where while "}
	case "python", "py", "ruby", "rb":
		return &syntax{comment: "#", quotes: `"'`, long: []string{`"""`, `"""`, "'''", "'''"},
			keywords: " and as assert async await break class continue def do elif else end except False finally for from if import in is lambda module nil None not or pass raise return True try while with yield "}
	case "sh", "bash", "zsh", "shell", "console", "dockerfile", "make", "makefile":
		return &syntax{comment: "#", quotes: `"'`, keywords: " case do done elif else esac export fi for function if in local return then while COPY FROM RUN "}
	case "yaml", "yml", "toml", "ini":
		return &syntax{comment: "#", quotes: `"'`, keywords: " true false null "}
	case "sql":
		return &syntax{comment: "--", quotes: `'`, long: []string{"/*", "*/"}, anyCase: true,
			keywords: " and as by create delete from group having in index insert into join key left limit not null on or order primary select set table update values where with "}
	case "html", "xml", "svg":
		return &syntax{quotes: `"`, long: []string{"<!--", "-->"}}
	}
	return nil
}

// highlighter colours code a line at a time.
type highlighter struct {
	syntax       *syntax
	diff, inHunk bool
	until        string // what closes the open comment or string
	within       tcell.Style
}

func newHighlighter(info string) highlighter {
	language, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(info)), " ")
	return highlighter{syntax: syntaxOf(language), diff: language == "diff" || language == "patch"}
}

func (h *highlighter) line(s string) (l Line) {
	switch {
	case h.diff:
		return h.diffLine(s)
	case h.syntax == nil:
		return L(Plain, s)
	}
	for start, at := 0, 0; at < len(s); {
		size, style := h.token(s, at)
		if at += size; style != Plain {
			l, start = append(l, S(Plain, s[start:at-size]), S(style, s[at-size:at])), at
		} else if at == len(s) {
			l = append(l, S(Plain, s[start:]))
		}
	}
	return l
}

// token returns the size and style of what starts at line[at].
func (h *highlighter) token(line string, at int) (int, tcell.Style) {
	s, opener := line[at:], 0
	for i := 0; h.until == "" && i < len(h.syntax.long); i += 2 {
		if open := h.syntax.long[i]; strings.HasPrefix(s, open) {
			if h.until, h.within, opener = h.syntax.long[i+1], Muted, len(open); open == h.until {
				h.within = Green
			}
		}
	}
	switch comment := h.syntax.comment; {
	case h.until != "":
		inner, _, closed := strings.Cut(s[opener:], h.until)
		if !closed {
			return len(s), h.within
		}
		size := opener + len(inner) + len(h.until)
		h.until = ""
		return size, h.within
	case comment != "" && strings.HasPrefix(s, comment) && (at == 0 || line[at-1] == ' ' || line[at-1] == '\t'):
		return len(s), Muted
	case strings.IndexByte(h.syntax.quotes, s[0]) >= 0:
		return quoted(s), Green
	case isWord(s[0]):
		return h.word(s)
	}
	return 1, Plain
}

func quoted(s string) int {
	for i := 1; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case s[0]:
			return i + 1
		}
	}
	return len(s)
}

func (h *highlighter) word(s string) (int, tcell.Style) {
	n := 1
	for n < len(s) && isWord(s[n]) {
		n++
	}
	word := s[:n]
	if h.syntax.anyCase {
		word = strings.ToLower(word)
	}
	switch {
	case s[0] <= '9':
		return n, Amber
	case strings.Contains(h.syntax.keywords, " "+word+" "):
		return n, Accent
	case strings.HasPrefix(s[n:], "("):
		return n, Blue
	}
	return n, Plain
}

func (h *highlighter) diffLine(s string) Line {
	switch {
	case strings.HasPrefix(s, "@@"):
		h.inHunk = true
		return L(Muted, s)
	case !h.inHunk && (strings.HasPrefix(s, "--- ") || strings.HasPrefix(s, "+++ ")):
		return L(Muted, s)
	case strings.HasPrefix(s, "+"):
		return L(Green, s)
	case strings.HasPrefix(s, "-"):
		return L(Red, s)
	}
	return L(Plain, s)
}

// Code returns highlighted code, broken to a width. The language "diff" is a unified diff.
func Code(language, source string, width int) (lines []Line) {
	h := newHighlighter(language)
	for row := range strings.SplitSeq(strings.TrimSuffix(source, "\n"), "\n") {
		lines = append(lines, h.line(row).Break(width)...)
	}
	return lines
}
