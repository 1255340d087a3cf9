package metrics

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/palyra/palyra/pkg/text"
)

// ContentType names the format that Metrics.Text writes.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// exposition is a scrape while it is written.
type exposition struct{ bytes.Buffer }

func (e *exposition) family(name, kind, help string) {
	e.WriteString("# HELP " + name + " " + help + "\n# TYPE " + name + " " + kind + "\n")
}

// sample takes labels as pairs of a name and a value. To Prometheus an empty
// value is no label, so it is left out.
func (e *exposition) sample(name string, value float64, labels ...string) {
	var pairs []string
	for i := 0; i < len(labels); i += 2 {
		if labels[i+1] != "" {
			pairs = append(pairs, labels[i]+`="`+escape(labels[i+1])+`"`)
		}
	}
	if len(pairs) > 0 {
		name += "{" + strings.Join(pairs, ",") + "}"
	}
	e.WriteString(name + " " + number(value) + "\n")
}

func (e *exposition) gauge(name, help string, value float64, labels ...string) {
	e.family(name, "gauge", help)
	e.sample(name, value, labels...)
}

func escape(value string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ReplaceAll(text.Valid(value), `\`, `\\`), `"`, `\"`), "\n", `\n`)
}

func number(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// values are the label values of one series, in the order of its family's names.
type values [3]string

// family is a counter, or with bounds a histogram.
type family struct {
	name, help string
	labels     []string
	bounds     []float64

	mu     sync.Mutex // guards series
	series map[values]*series
}

type series struct {
	sum float64
	// buckets count the observations up to each bound and above the one before, and then the rest.
	buckets []uint64
}

// add adds to a counter, or is one observation of a histogram.
func (f *family) add(amount float64, of values) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.series[of]
	if s == nil {
		s = &series{buckets: make([]uint64, len(f.bounds)+1)}
		f.series[of] = s
	}
	at, _ := slices.BinarySearch(f.bounds, amount)
	s.sum += amount
	s.buckets[at]++
}

func (f *family) observe(took time.Duration, of values) { f.add(took.Seconds(), of) }

func (f *family) write(e *exposition) {
	kind := "counter"
	if f.bounds != nil {
		kind = "histogram"
	}
	e.family(f.name, kind, f.help)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, of := range slices.SortedFunc(maps.Keys(f.series), func(a, b values) int { return slices.Compare(a[:], b[:]) }) {
		var labels []string
		for i, name := range f.labels {
			labels = append(labels, name, of[i])
		}
		if s := f.series[of]; f.bounds == nil {
			e.sample(f.name, s.sum, labels...)
		} else {
			f.writeBuckets(e, s, labels)
		}
	}
}

func (f *family) writeBuckets(e *exposition, s *series, labels []string) {
	var count uint64
	for i, n := range s.buckets {
		bound := "+Inf"
		if count += n; i < len(f.bounds) {
			bound = number(f.bounds[i])
		}
		e.sample(f.name+"_bucket", float64(count), append(labels, "le", bound)...)
	}
	e.sample(f.name+"_sum", s.sum, labels...)
	e.sample(f.name+"_count", float64(count), labels...)
}

// names bounds a label whose values come from outside.
type names struct {
	mu   sync.Mutex // guards seen
	seen map[string]bool
}

func (n *names) label(name string) string {
	const longest = 200
	name = text.Head(text.Valid(name), longest)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.seen[name] {
		return name
	} else if len(n.seen) >= MaxLabelValues {
		return "other"
	} else if n.seen == nil {
		n.seen = map[string]bool{}
	}
	n.seen[name] = true
	return name
}
