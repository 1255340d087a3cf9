package text

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

func FuzzCutsAndDecodingKeepCharactersWhole(f *testing.F) {
	f.Add("é東\x1b[2J\r\n😀 \u202e", uint8(4))
	f.Fuzz(func(t *testing.T, s string, size uint8) {
		s, n := Valid(s), 1+int(size)
		head, tail := Head(s, n), Tail(s, n)
		if !strings.HasPrefix(s, head) || !strings.HasSuffix(s, tail) || max(len(head), len(tail)) > n || utf8.RuneCountInString(Line(s, n)) > n {
			t.Errorf("%d of %q: got %q, %q and %q", n, s, head, tail, Line(s, n))
		}
		for _, got := range []string{head, tail, Clip(s, n), Line(s, n)} {
			if !utf8.ValidString(got) {
				t.Errorf("%d of %q: %q splits a character", n, s, got)
			}
		}
		if strings.ContainsFunc(Inert(s), func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Errorf("%q can drive a terminal", Inert(s))
		}
		wide := []byte("\xff\xfe")
		for _, unit := range utf16.Encode([]rune(s)) {
			wide = append(wide, byte(unit), byte(unit>>8))
		}
		if want := strings.ReplaceAll(s, "\r\n", "\n"); Decode(wide) != want || Decode([]byte("\ufeff"+s)) != want {
			t.Errorf("%q came back as %q and %q", s, Decode(wide), Decode([]byte("\ufeff"+s)))
		}
	})
}

func TestNothingInACodeBlockClosesIt(t *testing.T) {
	for body, want := range map[string]string{
		"a `b`\n":        "```sh\na `b`\n```",
		"```\n`````\n``": "``````sh\n```\n`````\n``\n``````",
	} {
		if got := Fenced("sh", body); got != want {
			t.Errorf("%q: got %q, want %q", body, got, want)
		}
	}
}
