package rich

import (
	"strings"

	"github.com/gdamore/tcell/v2"
)

// reach is how far a mark looks for its partner, which keeps a line of stray marks from taking quadratic time.
const reach = 1024

// inline styles code, emphasis and links. A link's address is always shown, so its text cannot mislead.
func inline(s string, style tcell.Style) (l Line) {
	start := 0
	for i := 0; i < len(s); {
		styled, size := marked(s, i, style)
		if styled != nil {
			l = append(append(l, S(style, s[start:i])), styled...)
			start = i + size
		}
		i += max(size, 1)
	}
	return append(l, S(style, s[start:]))
}

// marked returns what the mark at s[i] stands for, or nil, and how many bytes to pass over.
func marked(s string, i int, style tcell.Style) (Line, int) {
	rest := s[i:min(len(s), i+reach)]
	switch c := rest[0]; c {
	case '\\':
		if len(rest) > 1 && strings.IndexByte("\\`*_[]()<>|~#&!+-.", rest[1]) >= 0 {
			return L(style, rest[1:2]), 2
		}
	case '[':
		label, after, ok := strings.Cut(rest[1:], "](")
		if address, _, closed := strings.Cut(after, ")"); ok && closed && !strings.ContainsAny(label, "[]") && !strings.Contains(address, " ") {
			l := inline(label, Blue.Underline(true))
			if address != label {
				l = append(l, S(Muted, " ("+address+")"))
			}
			return l, len(label) + len(address) + 4
		}
	case '`', '*', '_', '~':
		n := len(rest) - len(strings.TrimLeft(rest, rest[:1]))
		inner, after, closed := strings.Cut(rest[n:], rest[:n])
		switch {
		case !closed || inner == "":
		case c == '`':
			return L(Blue, strings.TrimSpace(inner)), len(inner) + 2*n
		case n > 3 || c == '~' && n != 2 || inner != strings.TrimSpace(inner) || strings.HasSuffix(inner, `\`):
		case (c == '_' || n == 1) && (i > 0 && isWord(s[i-1]) || after != "" && isWord(after[0])): // snake_case, or a*b*c
		case c == '~':
			return inline(inner, style.StrikeThrough(true)), len(inner) + 2*n
		default:
			if n != 2 {
				style = style.Italic(true)
			}
			if n != 1 {
				style = style.Bold(true)
			}
			return inline(inner, style), len(inner) + 2*n
		}
		return nil, n
	}
	return nil, 1
}

func isWord(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' || c >= 0x80
}
