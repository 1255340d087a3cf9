//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"
)

// table holds a figure for each row and agent. The last agent is compared with the others.
type table struct {
	agents  []string
	rows    []row
	figures map[row][]float64
}

func (t *table) add(r row, agent string, figure float64) {
	if t.figures == nil {
		t.figures = map[row][]float64{}
	}
	if !slices.Contains(t.agents, agent) {
		t.agents = append(t.agents, agent)
	}
	if !slices.Contains(t.rows, r) {
		t.rows = append(t.rows, r)
	}
	t.figures[r] = append(t.figures[r], figure)
}

func (t *table) markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "| | %s | Against the best peer | Target |\n%s|\n", strings.Join(t.agents, " | "), strings.Repeat("|---", len(t.agents)+3))
	for _, r := range t.rows {
		b.WriteString("| " + r.name)
		for _, figure := range t.figures[r] {
			digits := 0
			if figure < 100 {
				digits = 1
			}
			fmt.Fprintf(&b, " | %.*f", digits, figure)
		}
		b.WriteString(" | " + verdict(r, t.figures[r]) + " |\n")
	}
	return b.String()
}

func verdict(r row, figures []float64) string {
	peers := figures[:len(figures)-1]
	if len(peers) == 0 {
		return "|"
	}
	ratio := slices.Min(peers) / figures[len(peers)]
	switch {
	case r.target == 0:
		return fmt.Sprintf("%.2f× |", ratio)
	case ratio < r.target:
		return fmt.Sprintf("**%.2f×, a miss** | %g×", ratio, r.target)
	}
	return fmt.Sprintf("%.2f× | %g×", ratio, r.target)
}
