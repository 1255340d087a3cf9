package tui

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gdamore/tcell/v2"

	"github.com/palyra/palyra/pkg/ui/tui/rich"
)

// item is a row that can be picked.
type item struct {
	name, detail, tag string
	// minor items come after others that match as well.
	minor bool
	pick  func()
	// complete, if set, is what Tab puts in the composer.
	complete string
}

// list is items, narrowed by a fuzzy query.
type list struct {
	shown         []item
	selected, top int
}

// fuzzy scores how well a name holds the characters of a query, in order. Lower is better.
func fuzzy(name, query string) (score int, ok bool) {
	name = strings.ToLower(strings.TrimPrefix(name, "/"))
	switch at := strings.LastIndex(name, query); {
	case name == query:
		return 0, true
	case strings.HasPrefix(name, query) || at > 0 && name[at-1] == '/' && !strings.Contains(name[at:], "/"):
		return 1, true
	case at >= 0:
		return 3, true
	}
	score = 5
	for _, r := range query {
		skipped := strings.IndexRune(name, r)
		if skipped < 0 {
			return 0, false
		}
		score, name = score+skipped, name[skipped+utf8.RuneLen(r):]
	}
	return score, true
}

func (l *list) narrow(query string, all []item) {
	if *l = (list{shown: all}); query == "" {
		return
	}
	type match struct{ index, score int }
	var matches []match
	query = strings.ToLower(query)
	for i, it := range all {
		if score, ok := fuzzy(it.name, query); ok && it.minor {
			matches = append(matches, match{i, score + 1})
		} else if ok {
			matches = append(matches, match{i, score})
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return a.score - b.score })
	l.shown = make([]item, len(matches))
	for i, m := range matches {
		l.shown[i] = all[m.index]
	}
}

func (l *list) step(by int) { l.selected = max(0, min(l.selected+by, len(l.shown)-1)) }

// navigate reports whether the key moves the selection.
func (l *list) navigate(e *tcell.EventKey) bool {
	by := map[tcell.Key]int{tcell.KeyUp: -1, tcell.KeyCtrlP: -1, tcell.KeyDown: 1, tcell.KeyCtrlN: 1, tcell.KeyPgUp: -10, tcell.KeyPgDn: 10}[e.Key()]
	l.step(by)
	return by != 0
}

func (l *list) rows(width, height int) (rows []rich.Line) {
	if len(l.shown) == 0 {
		return []rich.Line{rich.L(rich.Muted, " Nothing matches.")}
	}
	l.top = keepInView(l.top, l.selected, len(l.shown), height)
	window := l.shown[min(l.top, len(l.shown)):min(l.top+max(height, 0), len(l.shown))]
	column := 12
	for _, it := range window {
		if it.detail != "" {
			column = max(column, min(rich.Width(it.name), width*3/5))
		}
	}
	for i, it := range window {
		name, rest := rich.Plain, rich.Muted
		if l.top+i == l.selected {
			name, rest = rich.Chosen, rich.Chosen.Bold(false)
		}
		tag, row := rich.L(rest, " "+it.tag+" "), rich.L(name, " "+it.name)
		if tag.Width() > width/3 {
			tag = nil
		}
		if it.detail != "" {
			row = append(row.Cut(column+1).Pad(rest, column+3), rich.S(rest, it.detail))
		}
		rows = append(rows, append(row.Cut(width-tag.Width()).Pad(rest, width-tag.Width()), tag...))
	}
	return rows
}

// edited returns a one-line query after a key.
func edited(query string, e *tcell.EventKey) string {
	switch e.Key() {
	case tcell.KeyRune:
		return query + string(e.Rune())
	case tcell.KeyBackspace, tcell.KeyBackspace2:
		_, size := utf8.DecodeLastRuneInString(query)
		return query[:len(query)-size]
	case tcell.KeyCtrlU:
		return ""
	}
	return query
}
