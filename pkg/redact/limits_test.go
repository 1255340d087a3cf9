package redact

import "testing"

func TestOnlyAValueOfTheLeastLengthIsMasked(t *testing.T) {
	r, short, long := New(), random(1, MinValueBytes-1), random(2, MinValueBytes)
	r.Add("SHORT", short)
	r.Add("LONG", long)
	if got := masked(t, r, short+" "+long); got != short+" [palyra-redacted:LONG]" {
		t.Errorf("got %q", got)
	}
}
