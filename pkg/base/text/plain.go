package text

import (
	"strings"
	"unicode"
)

// Plain returns s as it would be typed on a plain keyboard: each typographic quote, dash and
// space becomes its ASCII twin. The count of characters stays the same.
func Plain(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r <= unicode.MaxASCII:
			return r
		case r >= '‘' && r <= '‛' || r == 'ʼ':
			return '\''
		case r >= '“' && r <= '‟':
			return '"'
		case r >= '\u2010' && r <= '\u2015' || r == '\u2212':
			return '-'
		case unicode.Is(unicode.Zs, r):
			return ' '
		}
		return r
	}, s)
}
