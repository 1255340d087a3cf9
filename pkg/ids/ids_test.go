package ids

import "testing"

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
