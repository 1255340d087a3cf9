//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/model/modeltest"
)

const (
	steps  = 50
	deltas = 20_000
)

// row is a line of the results. Lower figures are better.
type row struct {
	name string
	// target is how many times better than the best peer Palyra should be, or zero for none.
	target float64
}

// event is one piece of work, which gives a figure for each of its rows.
type event struct {
	name string
	rows []row
	// weight multiplies the rounds, for work that is short and so noisy.
	weight int
	// cold stops every daemon before each run.
	cold    bool
	measure func(*referee, *lane) ([]float64, error)
}

func events() []event {
	return []event{
		{name: "warm", weight: 3, measure: oneLine, rows: []row{{"One-line run, daemon warm, ms", 5}}},
		{name: "cold", weight: 3, measure: oneLine, cold: true, rows: []row{{"One-line run, daemon cold, ms", 0}, {"First request, KiB", 0}}},
		{name: "step", weight: 1, measure: step, rows: []row{{"One of 50 shell steps, ms", 2}}},
		{name: "write", weight: 1, measure: writingStep, rows: []row{{"The same, each changing a file, ms", 0}}},
		{name: "large", weight: 1, measure: new(largeTree).firstCommand, rows: []row{{"The first command in the Go source tree, ms", 2}}},
		{name: "deltas", weight: 1, measure: longAnswer, rows: []row{{"20,000-delta answer, ms", 5}}},
		{name: "memory", weight: 1, measure: memory, cold: true, rows: []row{{"Peak resident memory, MiB", 1}}},
	}
}

func ms(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func hello() job { return job{answer: modeltest.Turn{Text: "Hello from the script."}} }

func counting() job {
	j := hello()
	j.steps = steps
	j.command = func(step int) (string, string) {
		return fmt.Sprintf("echo step-$((1000 + %d))", step), fmt.Sprint("step-", 1000+step)
	}
	return j
}

func oneLine(r *referee, l *lane) ([]float64, error) {
	o, err := r.run(l, hello())
	return []float64{ms(o.took), float64(o.firstRequest) / 1024}, err
}

func step(r *referee, l *lane) ([]float64, error) {
	o, err := r.run(l, counting())
	return []float64{ms(o.stepping) / steps}, err
}

func writingStep(r *referee, l *lane) ([]float64, error) {
	j, path := counting(), filepath.Join(l.workspace, "steps.txt")
	defer os.Remove(path)
	echo := j.command
	j.command = func(step int) (string, string) {
		line, prints := echo(step)
		return line + " >>steps.txt && " + line, prints
	}
	o, err := r.run(l, j)
	if written, _ := os.ReadFile(path); err == nil && strings.Count(string(written), "step-") != steps {
		err = fmt.Errorf("steps.txt holds %q", written)
	}
	return []float64{ms(o.stepping) / steps}, err
}

func longAnswer(r *referee, l *lane) ([]float64, error) {
	o, err := r.run(l, job{answer: modeltest.Turn{Text: strings.Repeat("word ", deltas-1) + "last.", Deltas: deltas}})
	return []float64{ms(o.took)}, err
}

// memory has a run of its own, since sampling takes time.
func memory(r *referee, l *lane) (_ []float64, err error) {
	g, j := &gauge{}, counting()
	j.onRequest = g.sample
	g.during(func() { _, err = r.run(l, j) })
	return []float64{float64(g.peak) / 1024}, err
}
