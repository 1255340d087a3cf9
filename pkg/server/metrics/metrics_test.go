package metrics

import (
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
)

func TestAModelsNameNeedNotBeUTF8(t *testing.T) {
	m := &Metrics{counters: prometheus.NewRegistry()}
	m.requests = m.counter("requests_total", "Requests.", "model", "outcome")
	m.ModelRequest("a\xff"+strings.Repeat("日", longestLabelBytes), "ok", false)
	families, err := m.counters.Gather()
	if err != nil || len(families) != 1 || families[0].Metric[0].Counter.GetValue() != 1 {
		t.Errorf("got %v, %v", families, err)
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
