package rich

import (
	"slices"
	"strings"
)

const (
	columnGap   = 2
	leastColumn = 4
)

// endTable lays out the rows that were held back: as a table from where a rule follows a heading, else as text.
func (d *Document) endTable() {
	rows := d.rows
	d.rows = nil
	for i, row := range rows {
		if i+1 < len(rows) && strings.Contains(rows[i+1], "-") && strings.Trim(rows[i+1], "|-: \t") == "" {
			d.emit(table(row, cells(rows[i+1]), rows[i+2:], d.width)...)
			return
		}
		d.feedText(row)
	}
}

func cells(row string) []string {
	row = strings.ReplaceAll(strings.TrimSpace(row), `\|`, "\n") // no row holds a newline of its own
	all := strings.Split(strings.TrimSuffix(strings.TrimPrefix(row, "|"), "|"), "|")
	for i, cell := range all {
		all[i] = strings.ReplaceAll(strings.Trim(cell, " \t"), "\n", "|")
	}
	return all
}

func table(heading string, rule, body []string, width int) (lines []Line) {
	var grid [][]Line
	var widths []int
	style := Bold
	for _, row := range append([]string{heading}, body...) {
		var styled []Line
		for i, cell := range cells(row) {
			if styled = append(styled, inline(cell, style)); i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], styled[i].Width())
		}
		grid, style = append(grid, styled), Plain
	}
	total, fits := narrow(widths, width)
	if !fits {
		return records(grid, width)
	}
	for i, row := range grid {
		if lines = append(lines, tableRow(row, widths, rule)...); i == 0 {
			lines = append(lines, L(Faint, strings.Repeat("─", total)))
		}
	}
	return lines
}

// narrow takes from the widest columns until all fit.
func narrow(widths []int, width int) (total int, fits bool) {
	total = columnGap * (len(widths) - 1)
	if total > width {
		return total, false
	}
	for i := range widths {
		widths[i] = min(widths[i], width)
		total += widths[i]
	}
	for ; total > width; total-- {
		widest := slices.Index(widths, slices.Max(widths))
		if widths[widest] <= leastColumn {
			return total, false
		}
		widths[widest]--
	}
	return total, true
}

func tableRow(row []Line, widths []int, rule []string) (lines []Line) {
	x := 0
	for i, cell := range row {
		for y, part := range cell.Wrap(widths[i]) {
			if y == len(lines) {
				lines = append(lines, nil)
			}
			start := x
			if i < len(rule) && strings.HasSuffix(rule[i], ":") && !strings.HasPrefix(rule[i], ":") {
				start += widths[i] - part.Width()
			}
			lines[y] = append(lines[y].Pad(Plain, start), part...)
		}
		x += widths[i] + columnGap
	}
	return lines
}

// records shows a table that is too wide with a line for each cell.
func records(grid [][]Line, width int) (lines []Line) {
	for _, row := range grid[min(1, len(grid)-1):] {
		for i, cell := range row {
			if i < len(grid[0]) && len(grid) > 1 {
				cell = slices.Concat(grid[0][i], L(Muted, ": "), cell)
			}
			lines = append(lines, cell.Wrap(width)...)
		}
		lines = append(lines, nil)
	}
	return lines[:len(lines)-1]
}
