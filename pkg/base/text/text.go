// Package text shortens and cleans text without breaking a character.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Head returns at most the first n bytes of s.
func Head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

// Tail returns at most the last n bytes of s.
func Tail(s string, n int) string {
	start := max(0, len(s)-n)
	for start < len(s) && !utf8.RuneStart(s[start]) {
		start++
	}
	return s[start:]
}

// Clip keeps about n bytes of s, from both its ends, and says what is missing.
func Clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	head, tail := Head(s, n*2/3), Tail(s, n/3)
	return fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", head, len(s)-len(head)-len(tail), tail)
}

// Line returns s on one line, in at most n characters.
func Line(s string, n int) string {
	short := Head(s, 16*n)
	line := []rune(strings.Join(strings.Fields(short), " "))
	if len(line) <= n && len(short) == len(s) {
		return string(line)
	}
	return string(line[:min(len(line), n-1)]) + "…"
}

// Valid replaces whatever in s is not UTF-8, which protobuf and JSON refuse.
func Valid(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// Inert makes s safe to print on a terminal. Control characters other than
// newline and tab, and those that reorder text, become visible signs, so that
// they can neither drive the terminal nor hide part of a command.
func Inert(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r < ' ':
			return '\u2400' + r // the control picture, such as ␛
		case unicode.IsControl(r) || '\u202a' <= r && r <= '\u202e' || '\u2066' <= r && r <= '\u2069':
			return utf8.RuneError
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}
