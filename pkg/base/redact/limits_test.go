package redact

import "testing"

func TestOnlyAValueOfTheLeastLengthIsMasked(t *testing.T) {
	r, short, long := New(), "90210465"[:MinValueBytes-1], "73519046"[:MinValueBytes]
	r.Add("SHORT", short)
	r.Add("LONG", long)
	if got := masked(t, r, short+" "+long); got != short+" [palyra-redacted:LONG]" {
		t.Errorf("got %q", got)
	}
}
