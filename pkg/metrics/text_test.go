package metrics

import (
	"strconv"
	"testing"
)

func TestAHistogramIsCumulativeAndALabelStaysText(t *testing.T) {
	f := new(Metrics).histogram("wait_seconds", "A wait.", []float64{.5, 1}, "model")
	for _, seconds := range []float64{.25, .5, 1, 7} {
		f.add(seconds, values{"a\"}\n\\"})
	}
	e := new(exposition)
	f.write(e)
	const want = `# HELP wait_seconds A wait.
# TYPE wait_seconds histogram
wait_seconds_bucket{model="a\"}\n\\",le="0.5"} 2
wait_seconds_bucket{model="a\"}\n\\",le="1"} 3
wait_seconds_bucket{model="a\"}\n\\",le="+Inf"} 4
wait_seconds_sum{model="a\"}\n\\"} 8.75
wait_seconds_count{model="a\"}\n\\"} 4
`
	if e.String() != want {
		t.Errorf("got\n%s\nwant\n%s", e, want)
	}
}

func TestNamesPastMaxLabelValuesShareOneSeries(t *testing.T) {
	var n names
	for i := range MaxLabelValues {
		if name := strconv.Itoa(i); n.label(name) != name {
			t.Fatalf("name %d is not kept", i)
		}
	}
	if late, known := n.label("late"), n.label("0"); late != "other" || known != "0" {
		t.Errorf("got %q and %q, want other and 0", late, known)
	}
}
