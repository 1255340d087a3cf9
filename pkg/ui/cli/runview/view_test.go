package runview

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzOnlyAPlainYesAllows(f *testing.F) {
	for _, seed := range []string{"Yes.", "a bad idea", "no, use make", "yess", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		word := strings.ToLower(strings.TrimRight(line, ",:. "))
		if got := parseAnswer(line); got.GetAllow() && !slices.Contains([]string{"y", "yes", "s", "session", "a", "always"}, word) || !utf8.ValidString(got.GetReason()) {
			t.Errorf("%q gave %v", line, got)
		}
	})
}
