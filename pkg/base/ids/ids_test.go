package ids

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	const want = ID("01ARZ3NDEKTSV4RRFFQ69G5FAV")
	for _, in := range []string{string(want), "01arz3ndektsv4rrffq69g5fav", "01563e3a-b5d3-d676-4c61-efb99302bd5b"} {
		if got, err := Parse(in); err != nil || got != want {
			t.Errorf("Parse(%q) = %q, %v; want %q", in, got, err, want)
		}
	}
	for _, in := range []string{"", "01ARZ", "../../../../../../etc/pass", "81ARZ3NDEKTSV4RRFFQ69G5FAV"} {
		if got, err := Parse(in); err == nil {
			t.Errorf("Parse(%q) = %q; want an error", in, got)
		}
	}
}

func TestNewSortsInOrder(t *testing.T) {
	last := New()
	for range 1000 {
		next := New()
		if next <= last {
			t.Fatalf("%s was made after %s", next, last)
		}
		last = next
	}
}

func FuzzAnIDIsCanonicalAndSafeInAPath(f *testing.F) {
	for _, seed := range []string{"01arz3ndektsv4rrffq69g5fav", "123e4567-e89b-12d3-a456-426614174000", "../../../../../../../../a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if id, err := Parse(s); err == nil {
			if again, _ := Parse(strings.ToLower(string(id))); again != id || len(id) != 26 || strings.Trim(string(id), "0123456789ABCDEFGHJKMNPQRSTVWXYZ") != "" {
				t.Errorf("%q gave %q, and that %q", s, id, again)
			}
		}
	})
}
