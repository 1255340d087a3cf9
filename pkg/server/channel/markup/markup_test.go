package markup

import (
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// shown writes each span as {STYLE|text}.
func shown(t Text) string {
	var b strings.Builder
	at := 0
	for _, s := range t.Spans {
		fmt.Fprintf(&b, "%s{%d%s|%s}", t.Plain[at:s.Start], s.Style, s.Language, t.Plain[s.Start:s.End])
		at = s.End
	}
	return b.String() + t.Plain[at:]
}

func TestMarkdownBecomesTextWithStyles(t *testing.T) {
	for source, want := range map[string]string{
		"# Hi\n**a `b` _c_** ~~d~~":           "{1|Hi}\n\n{1|a }{4|b}{1| }{3|c} ~~d~~",
		"one\ntwo\n\nthree":                   "one\ntwo\n\nthree",
		"```go\nif a < b {\n\tc()\n}\n```":    "{8go|if a < b {\n\tc()\n}}",
		"- a\n  - b\n- c\n\n3. d\n4. e":       "• a\n   • b\n• c\n\n3. d\n4. e",
		"| a | b |\n|---|---|\n| 1 | 2 |":     "{1|a} · {1|b}\n1 · 2",
		"[bank](https://evil.example/)":       "bank (https://evil.example/)",
		"![](https://a.example/x.png)":        "https://a.example/x.png",
		"<https://a.example> a_b_c 2*3":       "https://a.example a_b_c 2*3",
		"Vec<T> & <b>x</b> \\*y\\* &amp;":     "Vec<T> & <b>x</b> *y* &",
		"<div>\n*a*\n</div>":                  "<div>\n*a*\n</div>",
		"> said\n\n`` a`b ``":                 "▎ said\n\n{4|a`b}",
		"`rm -rf \u202e x`":                   "{4|rm -rf \ufffd x}",
		"[1]: https://a.example/source":       "[1]: https://a.example/source",
		"**unclosed `and [more](":             "**unclosed `and [more](",
		"`a &amp; \\* b`\n```\n&lt; \\*\n```": "{4|a &amp; \\* b}\n\n{8|&lt; \\*}",
	} {
		if got := shown(Render("", source)); got != want {
			t.Errorf("%q: got %q, want %q", source, got, want)
		}
	}
	if got := shown(Render("*Title*", "body")); got != "{1|*Title*}\n\nbody" {
		t.Errorf("a title is no Markdown, and got %q", got)
	}
}

func TestMarksThatBelongToTheTextStay(t *testing.T) {
	for _, source := range []string{
		"~5 min, or 3~5 days and 7~9 weeks", "2*3*4 and 2**8 or 3**2", "(a+b)*(c+d)*2", "__init__.py", "src/**/*.go and lib/**/*.ts", "*.go, cmd/*.go",
	} {
		if got := shown(Render("", source)); got != source {
			t.Errorf("%q became %q", source, got)
		}
	}
	if got := shown(Render("", "***a*** (**.env**) GPT**重要**")); got != "{3|a} ({1|.env}) GPT{1|重要}" {
		t.Errorf("emphasis became %q", got)
	}
}

func TestAMessageIsSplitAtTheBestPlace(t *testing.T) {
	const family = "👩‍👩‍👧"
	for source, want := range map[string]string{
		"First paragraph.\n\nSecond, with\ntwo lines.":       "First paragraph.¦Second, with\ntwo lines.",
		"A sentence ends. Another one goes on and on":        "A sentence ends.¦Another one goes on and on",
		"**bold words that go on for longer than fits**":     "{1|bold words that go on for}¦{1|longer than fits}",
		"Here is the code:\n```\na\n\nb\nc\nd\ne\nf\ng\n```": "Here is the code:¦{8|a\n\nb\nc\nd\ne\nf\ng}",
		"```py\ndef one_function():\n    return 12345\n```":  "{8py|def one_function():}¦{8py|    return 12345}",
		strings.Repeat(family, 5):                            strings.Repeat(family, 3) + "¦" + strings.Repeat(family, 2),
	} {
		pieces, whole := Render("", source).Split(30, 5, utf16.RuneLen)
		var got []string
		for _, piece := range pieces {
			got = append(got, shown(piece))
		}
		if strings.Join(got, "¦") != want || !whole {
			t.Errorf("%q: got %q, want %q", source, got, want)
		}
	}
	if pieces, whole := Render("", strings.Repeat("word ", 100)).Split(30, 2, utf8.RuneLen); len(pieces) != 2 || whole {
		t.Errorf("got %d pieces and whole = %t, want 2 and false", len(pieces), whole)
	}
}

func FuzzPiecesFitAndLoseNothing(f *testing.F) {
	for _, seed := range []string{"# a\n\n```\n" + strings.Repeat(" ", 90) + "b\n```", strings.Repeat("é\u0301😀 *a* `b`\n", 30), "\xff> - [a](b)\r\n|a|\n|-|"} {
		f.Add(seed)
	}
	ink := func(s string) string { return strings.Join(strings.FieldsFunc(s, unicode.IsSpace), "") }
	f.Fuzz(func(t *testing.T, source string) {
		text := Render("", source)
		pieces, whole := text.Split(40, len(text.Plain)+1, utf16.RuneLen)
		var joined strings.Builder
		for _, piece := range pieces {
			joined.WriteString(piece.Plain)
			if n := len(utf16.Encode([]rune(piece.Plain))); n > 40 || ink(piece.Plain) == "" || !utf8.ValidString(shown(piece)) {
				t.Fatalf("a piece of %d units: %q", n, shown(piece))
			}
		}
		if !whole || ink(joined.String()) != ink(text.Plain) {
			t.Fatalf("%q became %q", text.Plain, joined.String())
		}
	})
}
