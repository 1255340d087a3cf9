package tui

import (
	"strings"

	"github.com/gdamore/tcell/v2"

	"github.com/palyra/palyra/pkg/ui/tui/rich"
)

// finder searches the open session, from its end upwards, in any case.
type finder struct {
	query   string
	at      place // the current match, or the end
	missing bool  // the last step found nothing
	waiting bool  // for an older page
}

func (a *app) openFinder() { a.find = &finder{at: place{block: len(a.talk.blocks)}} }

func (f *finder) key(a *app, e *tcell.EventKey) {
	switch e.Key() {
	case tcell.KeyEscape, tcell.KeyCtrlC:
		a.find = nil
	case tcell.KeyEnter, tcell.KeyUp, tcell.KeyCtrlF:
		f.step(a, -1)
	case tcell.KeyDown:
		f.step(a, 1)
	default:
		f.seek(a, edited(f.query, e))
	}
}

func (f *finder) seek(a *app, query string) {
	if query != f.query {
		*f = finder{query: query, at: place{block: len(a.talk.blocks)}}
		f.step(a, -1)
	}
}

// step goes to the next match in a direction, loading older pages as it needs them.
func (f *finder) step(a *app, direction int) {
	query := strings.ToLower(f.query)
	if f.missing, f.waiting = false, false; query == "" {
		return
	}
	for i := min(f.at.block, len(a.talk.blocks)-1); i >= 0 && i < len(a.talk.blocks); i += direction {
		rows := a.talk.blocks[i].matches(query, a.look())
		for n := range rows {
			if direction < 0 {
				n = len(rows) - 1 - n
			}
			if p := (place{i, rows[n]}); p != f.at && p.before(f.at) == (direction < 0) {
				f.at = p
				a.scrollTo(a.move(p, -a.view.area.height/2))
				return
			}
		}
	}
	if f.waiting = direction < 0 && a.talk.older != ""; f.waiting {
		a.loadOlder()
	}
	f.missing = !f.waiting
}

func (f *finder) afterLoad(a *app, added int) {
	if f == nil {
		return
	}
	if f.at.block += added; f.waiting {
		f.step(a, -1)
	}
}

// matches returns the rows that hold a query, unfolding the block if they are hidden.
// A match that a line break splits counts for the first row.
func (b *block) matches(query string, l look) (rows []int) {
	source := b.Text() + "\n" + b.title() + b.Call.Proposal.GetTitle()
	for _, diff := range b.Call.Result.GetDiffs() {
		source += diff.Unified
	}
	if !b.shown() || !strings.Contains(strings.ToLower(source), query) {
		return nil
	}
	for i, row := range b.layout(l) {
		if strings.Contains(strings.ToLower(row.String()), query) {
			rows = append(rows, i)
		}
	}
	if rows != nil {
		return rows
	}
	if b.unfolded(l) {
		return []int{0}
	}
	b.flip()
	return b.matches(query, l)
}

// mark highlights the matches in a row that has been painted.
func (f *finder) mark(screen tcell.Screen, row rich.Line, x, y int, p place) {
	if f == nil || f.query == "" {
		return
	}
	style, query := rich.Amber.Underline(true), strings.ToLower(f.query)
	if p == f.at {
		style = rich.Amber.Reverse(true)
	}
	for rest := strings.ToLower(row.String()); ; {
		before, after, found := strings.Cut(rest, query)
		if !found {
			return
		}
		x, rest = x+rich.Width(before), after
		for end := x + rich.Width(query); x < end; {
			content, _, width := screen.Get(x, y)
			screen.Put(x, y, content, style)
			x += max(width, 1)
		}
	}
}

func (f *finder) draw(screen tcell.Screen, area rect) {
	hint := rich.L(rich.Muted, "↑ older  ↓ newer  esc close")
	switch {
	case f.missing:
		hint = rich.L(rich.Amber, "no more matches")
	case f.waiting:
		hint = rich.L(rich.Muted, "searching…")
	}
	line := rich.Line{rich.S(rich.Accent, "Find  "), rich.S(rich.Plain, f.query)}
	area.paint(screen, []rich.Line{spread(line, hint, area.width)})
	screen.ShowCursor(area.x+min(line.Width(), area.width-1), area.y)
}
