package tui

import (
	"fmt"

	"github.com/gdamore/tcell/v2"

	"github.com/palyra/palyra/pkg/ui/tui/rich"
)

// dialog takes the keyboard until it closes.
type dialog interface {
	draw(screen tcell.Screen, within rect)
	key(*app, *tcell.EventKey)
	scroll(rows int)
}

// sheet returns the bottom of an area, with room for some rows and a frame.
func sheet(within rect, rows int) rect { return within.takeBottom(rows + 2) }

// picker offers items, narrowed by what is typed.
type picker struct {
	list
	title, verb, query string
	all                []item
}

func (p *picker) fill(query string, all []item) {
	p.query, p.all = query, all
	p.narrow(query, all)
}

func (p *picker) scroll(rows int) { p.step(rows) }

func (p *picker) key(a *app, e *tcell.EventKey) {
	switch key := e.Key(); {
	case key == tcell.KeyEscape || key == tcell.KeyCtrlC:
		a.dialog = nil
	case key == tcell.KeyEnter && len(p.shown) > 0:
		a.dialog = nil
		p.shown[p.selected].pick()
	case !p.navigate(e):
		p.fill(edited(p.query, e), p.all)
	}
}

func (p *picker) draw(screen tcell.Screen, within rect) {
	inside := sheet(within, min(len(p.all), 16)+1).frame(screen, rich.Accent, rich.L(rich.Bold, p.title), hints("enter", p.verb, "esc", "close"))
	query := rich.Line{rich.S(rich.Accent.Bold(true), "› "), rich.S(rich.Plain, p.query)}
	screen.ShowCursor(inside.x+min(query.Width(), inside.width), inside.y)
	if p.query == "" {
		query = append(query, rich.S(rich.Muted, "Type to filter"))
	}
	inside.takeTop(1).paint(screen, []rich.Line{query})
	inside = inside.shrink(-1, 0)
	inside.paint(screen, p.rows(inside.width, inside.height))
}

// scroller is a window on rows that are laid out once for each width.
type scroller struct {
	render             func(width int) []rich.Line
	rows               []rich.Line
	width, top, height int
}

func (s *scroller) layout(width int) int {
	if width != s.width {
		s.width, s.rows = width, s.render(width)
	}
	return len(s.rows)
}

func (s *scroller) scroll(rows int) { s.top = max(0, min(s.top+rows, len(s.rows)-s.height)) }

// navigate reports whether the key scrolls.
func (s *scroller) navigate(e *tcell.EventKey) bool {
	page := max(1, s.height-1)
	by := map[tcell.Key]int{
		tcell.KeyUp: -1, tcell.KeyDown: 1, tcell.KeyPgUp: -page, tcell.KeyPgDn: page, tcell.KeyHome: -len(s.rows), tcell.KeyEnd: len(s.rows),
	}[e.Key()]
	s.scroll(by)
	return by != 0
}

// drawIn frames the rows. The title says how many are still below, so none is missed unawares.
func (s *scroller) drawIn(screen tcell.Screen, area rect, style tcell.Style, title, foot rich.Line) {
	s.height = max(0, area.height-2)
	s.scroll(0)
	if below := len(s.rows) - s.height - s.top; below > 0 {
		more := rich.L(rich.Amber, fmt.Sprintf("  ↓ %d more", below))
		title = append(title.Cut(area.width-6-more.Width()), more...)
	}
	area.frame(screen, style, title, foot).paint(screen, s.rows[s.top:])
}

// pager shows Markdown, and may ask whether to go ahead.
type pager struct {
	scroller
	title   string
	confirm func()
	guarded bool   // it opened during typing, so only Tab lets keys answer it
	back    dialog // what closing it returns to
}

func newPager(title, markdown string) *pager {
	return &pager{title: title, scroller: scroller{render: func(width int) []rich.Line { return rich.Markdown(markdown, width) }}}
}

func (p *pager) key(a *app, e *tcell.EventKey) {
	switch key := e.Key(); {
	case p.navigate(e):
	case p.guarded && key == tcell.KeyTab:
		p.guarded = false
	case p.guarded && key == tcell.KeyRune:
		a.composer.key(e)
	case p.confirm != nil && key == tcell.KeyRune && e.Rune() == 'y':
		a.dialog = nil
		p.confirm()
	case key == tcell.KeyEscape || key == tcell.KeyCtrlC || key == tcell.KeyEnter && p.confirm == nil:
		a.dialog = p.back
	case key == tcell.KeyRune && p.confirm != nil && e.Rune() == 'n':
		a.dialog = p.back
	case key == tcell.KeyRune && isBoard(p.back):
		if e.Rune() == 'q' {
			a.dialog = p.back
		}
	case key == tcell.KeyRune && p.confirm == nil: // typing goes on where it left off
		a.dialog = nil
		a.composer.key(e)
	}
}

func (p *pager) draw(screen tcell.Screen, within rect) {
	foot := hints("esc", "close")
	if p.guarded {
		foot = hints("tab", "to answer")
	} else if p.confirm != nil {
		foot = hints("y", "yes", "n", "no")
	}
	p.drawIn(screen, sheet(within, p.layout(within.width-4)), rich.Accent, rich.L(rich.Bold, p.title), foot)
}
