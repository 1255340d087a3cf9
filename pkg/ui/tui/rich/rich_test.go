package rich

import (
	"slices"
	"strings"
	"testing"
	"unicode"
)

func shown(lines []Line) string {
	var rows []string
	for _, l := range lines {
		rows = append(rows, strings.TrimRight(l.String(), " "))
	}
	return strings.Join(rows, "\n")
}

func TestMarkdown(t *testing.T) {
	for source, want := range map[string]string{
		"# Title\ntext\n\n\n\nmore\n":                    "Title\ntext\n\nmore",
		"**b** *i* `a*b` snake_case_name 2*3*4":          "b i a*b\nsnake_case_name\n2*3*4",
		"- one two three four five six\n  - in\n1. x":    "• one two three four\n  five six\n  • in\n1. x",
		"[a](http://b) \\*c\\*":                          "a (http://b) *c*",
		"````md\r\n```\r\n\t*x*\r\n````\r\nafter":        "│ ```\n│     *x*\n\nafter",
		"a | b\nnot a table":                             "a | b\nnot a table",
		"| 名 | n |\n|-|-:|\n| e\u0301 | 10 |\n| 👍 | 2 |": "名   n\n──────\ne\u0301   10\n👍   2",
		"日本語の文章は空白なしで折り返す":                               "日本語の文章は空白な\nしで折り返す",
	} {
		if got := shown(Markdown(source, 20)); got != want {
			t.Errorf("%q gave:\n%s\nwant:\n%s", source, got, want)
		}
	}
}

func TestCodeIsColoured(t *testing.T) {
	lines := slices.Concat(Code("go", "return f(\"if\", 1) /* a\nb */ // c", 80), Code("diff", "--- a\n@@\n--- b\n+c", 80))
	for _, want := range []Span{{"return", Accent}, {"f", Blue}, {`"if"`, Green}, {"1", Amber}, {"b */", Muted}, {"// c", Muted}, {"--- a", Muted}, {"--- b", Red}, {"+c", Green}} {
		if !slices.Contains(slices.Concat(lines...), want) {
			t.Errorf("%q does not have its colour", want.text)
		}
	}
}

func TestEveryLexerLoadsAndLeavesTheTextAlone(t *testing.T) {
	const source = "<script>x = 1</script><style>a{}</style>\nRUN [\"a\"]\n\nall:\n    echo 'é' /* 2 */ # c\n\"\"\"open"
	for _, lexer := range lexers().Lexers {
		if got := shown(language{lexer: lexer}.colour(strings.Split(source, "\n"))); got != source || len(language{lexer: lexer}.tokens(source)) == 0 {
			t.Errorf("%s gave %q", lexer.Config().Name, got)
		}
	}
	for name := range strings.FieldsSeq("go golang js jsx ts tsx json jsonc c h cpp java kotlin cs swift php proto css zig rs py rb sh zsh shell console dockerfile make yml toml ini sql html xml svg") {
		if languageOf(name).lexer == nil {
			t.Errorf("%s has no lexer", name)
		}
	}
	long := strings.Repeat("x = 1\n", colouredBytes/6) + "y = 'past the bound'"
	if got := shown(Code("py", long, 80)); got != long {
		t.Errorf("long code ends %q", got[len(got)-40:])
	}
}

func TestStreamedCodeIsColouredAtOnceAndAgainWhenItIsWhole(t *testing.T) {
	var d Document
	const begun = "```go\nreturn /* a\nif */\n"
	if got := slices.Concat(d.Layout(begun, 80)...); !slices.Contains(got, Span{"return", Accent}) {
		t.Errorf("while it streams: %v", got)
	}
	if got := slices.Concat(d.Layout(begun+"```\n", 80)...); !slices.Contains(got, Span{"if */", Muted}) {
		t.Errorf("once it is whole: %v", got)
	}
}

func FuzzWrappingFitsAndLosesNothing(f *testing.F) {
	f.Add("日本語 and e\u0301 👩\u200d🎨 words", uint8(3))
	f.Fuzz(func(t *testing.T, s string, extra uint8) {
		line, width := L(Plain, s), 4+int(extra)
		for _, rows := range [][]Line{line.Wrap(width), line.Break(width)} {
			all := ""
			for _, row := range rows {
				if all += row.String(); Width(strings.TrimRight(row.String(), " ")) > width {
					t.Errorf("%q is wider than %d", row, width)
				}
			}
			if strings.ReplaceAll(all, " ", "") != strings.ReplaceAll(line.String(), " ", "") {
				t.Errorf("%q at %d became %q", line, width, rows)
			}
		}
	})
}

// FuzzMarkdown checks that streaming changes nothing, and that no control character gets through.
func FuzzMarkdown(f *testing.F) {
	f.Add("# a\n- **b** `c`\n```py\n'''x\n\x1b[2J'''\n```\n|a|b|\n|-|-|\n|日本|d|e|\n> q\r\n", uint8(9))
	f.Add("[a](b) ~~c~~ ***d*** \\\n|\n|-\n", uint8(0))
	f.Fuzz(func(t *testing.T, source string, width uint8) {
		var streamed Document
		for i := 0; i < len(source); i += 1 + len(source)/20 {
			streamed.Layout(source[:i], int(width))
		}
		got, want := streamed.Layout(source, int(width)), Markdown(source, int(width))
		if shown(got) != shown(want) {
			t.Errorf("streamed:\n%s\nwhole:\n%s", shown(got), shown(want))
		}
		for _, l := range got {
			if strings.ContainsFunc(l.String(), unicode.IsControl) {
				t.Errorf("%q holds a control character", l)
			}
		}
	})
}

func FuzzColourNeverChangesCode(f *testing.F) {
	f.Add("if a { \"b\\\" } /* c\n<d e='f'>#{g} $(h) <<EOF\n- i: |\n\t'''j\r\xff")
	f.Fuzz(func(t *testing.T, source string) {
		rows := strings.Split(source, "\n")
		want := shown(language{}.colour(rows))
		for _, lexer := range lexers().Lexers {
			if got := shown(language{lexer: lexer}.colour(rows)); got != want {
				t.Errorf("%s made %q of %q", lexer.Config().Name, got, want)
			}
		}
	})
}
