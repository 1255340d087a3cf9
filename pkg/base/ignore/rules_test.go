package ignore

import (
	"strings"
	"testing"
)

func TestRules(t *testing.T) {
	rules := (*Rules)(nil).
		With(".", "\xef\xbb\xbf*.log\r\n!keep.log\n#note\n\\#hash\n/top\nbuild/\ndoc/**\n**/gen/*.go\n*.{a,b}x?\nspace\\ \ntrail  \n").
		With("sub", "!sub.log\n/only\n")
	for path, want := range map[string]bool{
		"a.log": true, "sub/keep.log": false, "sub/sub.log": false, "#note": false, "#hash": true,
		"top": true, "sub/top": false, "build": false, "sub/build/": true, "doc/": false, "doc/x": true,
		"gen/a.go": true, "sub/gen/a.go": true, "f.ax1": false, "f.{a,b}x1": true, "space ": true,
		"trail": true, "sub/only": true, "sub/x/only": false,
	} {
		if got := rules.Ignored(strings.CutSuffix(path, "/")); got != want {
			t.Errorf("%q: ignored is %v, want %v", path, got, want)
		}
	}
}

func FuzzAnEscapedNameMatchesOnlyItself(f *testing.F) {
	f.Add("a{b,c} ", "ab ")
	f.Add("#![x]*", "#!x")
	f.Add(`\`, "0")
	f.Add(`\{a}`, `\a`)
	f.Fuzz(func(t *testing.T, name, other string) {
		if name == "" || other == "" || strings.ContainsAny(name+"."+other, "/\r\n\ufeff\ufffd") {
			return
		}
		pattern := ""
		for _, r := range name {
			if strings.ContainsRune(`\*?[#! `, r) {
				pattern += `\`
			}
			pattern += string(r)
		}
		rules := (*Rules)(nil).With(".", pattern+"  \r\n")
		if !rules.Ignored("sub/"+name, false) || rules.Ignored(other, false) != (other == name) {
			t.Errorf("the rule %q is wrong about %q or %q", pattern, name, other)
		}
	})
}

func FuzzLastRuleWins(f *testing.F) {
	f.Add("a/**\n[\n\\", "a/b")
	f.Add("!\n/\n*{", "x")
	f.Fuzz(func(t *testing.T, text, path string) {
		rules := (*Rules)(nil).With(".", text)
		rules.Ignored(path, false)
		if rules.With(".", text+"\n!*").Ignored(path, true) {
			t.Errorf("%q is ignored after !*", path)
		}
	})
}
