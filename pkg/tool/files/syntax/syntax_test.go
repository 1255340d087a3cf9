package syntax

import (
	"strings"
	"testing"
)

func TestErrorsNameTheirLine(t *testing.T) {
	for name, c := range map[string]struct{ good, bad, want string }{
		"a.go":   {"package a\nfunc f() {}\n", "package a\nfunc f( {}\n", "a.go:2"},
		"a.json": {"// settings\n{}", "{\n\"a\": 1,\n}", "line 3"},
		"a.toml": {"a = 1\n", "a = 1\nb = \n", "line 2"},
		"a.yml":  {"a: ${{ b }}\n---\nc: !Ref d\n", "a: 1\n---\nb: 1\n c: 2\n", "line 4"},
		"a.sh":   {"if a; then b; fi\n", "a\nif a; then b\n", "a.sh:2"},
	} {
		if err := Check(name, c.good); err != nil {
			t.Errorf("%s: %q gave %v", name, c.good, err)
		}
		if err := Check(name, c.bad); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %q gave %v; want %s", name, c.bad, err, c.want)
		}
	}
}

func TestMaxBytes(t *testing.T) {
	at := strings.Repeat("x", MaxBytes)
	if Check("a.json", at) == nil || Check("a.json", at+"x") != nil {
		t.Error("the limit is not where it should be")
	}
}
