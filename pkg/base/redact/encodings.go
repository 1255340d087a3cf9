package redact

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// A form is one way in which a known value may be written.
type form struct {
	text, placeholder string
	// wraps means that line breaks may fall anywhere in it, as base64 and xxd put them.
	wraps bool
	reach reach
	name  string
}

func forms(value string, k knownValue) (all []form) {
	name := k.name
	if k.reach != everywhere || len(value) < MinValueBytes {
		all = append(all, form{text: value, placeholder: placeholder(name, ""), reach: k.reach, name: name})
	}
	if k.reach != everywhere {
		return all
	}
	add := func(encoding string, wraps bool, texts ...string) {
		for i, text := range texts {
			if len(text) < MinValueBytes || slices.ContainsFunc(all, func(f form) bool { return f.text == text }) {
				continue
			}
			detail := encoding
			if i > 0 {
				detail += "." + strconv.Itoa(i)
			}
			all = append(all, form{text: text, placeholder: placeholder(name, detail), wraps: wraps, reach: everywhere})
		}
	}
	lf := strings.ReplaceAll(value, "\r\n", "\n")
	add("", false, value)
	add("text", false, strings.TrimSpace(value), lf, strings.TrimSpace(lf), strings.ReplaceAll(lf, "\n", "\r\n"))
	add("url", false, urlForms(value)...)
	add("json", false, jsonForms(value)...)
	add("base64", true, base64Forms(base64.StdEncoding, value)...)
	add("base64url", true, base64Forms(base64.URLEncoding, value)...)
	digits := hex.EncodeToString([]byte(value))
	add("hex", true, digits, strings.ToUpper(digits))
	return all
}

// base64Forms gives the value's own encoding, and for each alignment within a
// longer message the characters that depend on the value alone.
func base64Forms(enc *base64.Encoding, value string) []string {
	all := []string{enc.EncodeToString([]byte(value))}
	for shift := range 3 {
		text := enc.EncodeToString(append(make([]byte, shift), value...))
		all = append(all, text[(shift*8+5)/6:(shift+len(value))*8/6])
	}
	return all
}

// urlForms covers what Go, Python, JavaScript and curl each leave unescaped.
func urlForms(value string) []string {
	query := url.QueryEscape(value)
	strict := strings.ReplaceAll(query, "+", "%20")
	all := []string{
		query, strict, url.PathEscape(value), strings.ReplaceAll(strict, "%2F", "/"),
		strings.NewReplacer("%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*").Replace(strict),
		url.User(value).String(),
	}
	for _, text := range all[:2] {
		lower := []byte(text)
		for i, c := range lower {
			if c == '%' {
				copy(lower[i:], strings.ToLower(text[i:i+3]))
			}
		}
		all = append(all, string(lower))
	}
	return all
}

// jsonForms covers what JavaScript, Go, Python and PHP each escape.
func jsonForms(value string) []string {
	ascii := escapeJSON(value, func(r rune) bool { return r > 0x7e })
	return []string{
		escapeJSON(value, func(rune) bool { return false }),
		escapeJSON(value, func(r rune) bool { return strings.ContainsRune("<>&\u2028\u2029", r) }),
		ascii, strings.ReplaceAll(ascii, "/", `\/`),
	}
}

func escapeJSON(text string, also func(rune) bool) string {
	var b strings.Builder
	for _, r := range text {
		if i := strings.IndexRune("\"\\\n\r\t\b\f", r); i >= 0 {
			b.WriteByte('\\')
			b.WriteByte(`"\nrtbf`[i])
		} else if r < ' ' || also(r) {
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&b, `\u%04x`, unit)
			}
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// match measures f at the start of text. If open, more text may change the answer.
func (f *form) match(before, text string) (n int, open bool) {
	n, open = f.spelled(text)
	switch {
	case f.reach == everywhere || n == 0 && !open:
		return n, open
	case !startsWord(before), f.reach == afterName && !followsName(before, f.name):
		return 0, false
	case open || n == len(text):
		return n, true
	case charset("_").has(text[n]):
		return 0, false
	}
	return n, false
}

func (f *form) spelled(text string) (n int, open bool) {
	if !f.wraps {
		if strings.HasPrefix(text, f.text) {
			return len(f.text), false
		}
		return 0, strings.HasPrefix(f.text, text)
	}
	for i := range len(f.text) {
		for _, lineBreak := range []byte("\r\n") {
			if n < len(text) && text[n] == lineBreak {
				n++
			}
		}
		if n == len(text) || text[n] != f.text[i] {
			return 0, n == len(text)
		}
		n++
	}
	return n, false
}

// heads lists the ways in which a match can start.
func (f *form) heads() []string {
	all := []string{f.text[:headBytes]}
	for i := 1; f.wraps && i < headBytes; i++ {
		for _, lineBreak := range []string{"\n", "\r\n"} {
			all = append(all, (f.text[:i] + lineBreak + f.text[i:headBytes])[:headBytes])
		}
	}
	return all
}
