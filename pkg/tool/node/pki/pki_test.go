package pki

import (
	"strings"
	"testing"
)

func FuzzACodeComesBackAsPeopleCopyIt(f *testing.F) {
	f.Add([]byte("thirty bytes of secret and pin"), "AAAA-====")
	f.Fuzz(func(t *testing.T, raw []byte, typed string) {
		var c Code
		copy(c.Pin[:], raw[copy(c.Secret[:], raw):])
		for _, text := range []string{c.String(), " " + strings.ToLower(c.String()) + "\r\n", strings.ReplaceAll(c.String(), "-", "")} {
			if got, err := ParseCode(text); err != nil || got != c {
				t.Errorf("%q came back as %v, %v", text, got, err)
			}
		}
		if _, err := ParseCode(typed); err == nil && len(typed) < 48 {
			t.Errorf("%q is too short, and was taken", typed)
		}
	})
}
