package tui

import (
	"github.com/gdamore/tcell/v2"

	"github.com/palyra/palyra/pkg/ui/tui/rich"
)

// place is a row of a block.
type place struct{ block, row int }

func (p place) before(q place) bool { return p.block < q.block || p.block == q.block && p.row < q.row }

// viewport is the reader's window on the transcript. It is held by a block and
// not by a count of rows, so nothing outside it is ever laid out, and what
// arrives below never moves it.
type viewport struct {
	top      place
	scrolled bool // else it follows the end
	area     rect
}

func (a *app) look() look {
	return look{width: a.view.area.width, thinking: a.settings.Thinking, details: a.settings.Details, workspace: a.Chat.Workspace}
}

// height counts a block's rows and the gap after it. One-line calls stand together.
func (a *app) height(i int) int {
	blocks := a.talk.blocks
	n := len(blocks[i].layout(a.look()))
	if n == 0 || n == 1 && blocks[i].isCall() && i+1 < len(blocks) && blocks[i+1].isCall() {
		return n
	}
	return n + 1
}

// move returns the place some rows below p, or above it.
func (a *app) move(p place, rows int) place {
	for p.row += rows; p.row < 0 && p.block > 0; p.row += a.height(p.block) {
		p.block--
	}
	for ; p.block < len(a.talk.blocks) && p.row >= a.height(p.block); p.block++ {
		p.row -= a.height(p.block)
	}
	return place{p.block, max(p.row, 0)}
}

// settle follows the end, unless the reader is above it.
func (a *app) settle() {
	v := &a.view
	if v.scrolled && v.top.block < len(a.talk.blocks) {
		v.top.row = min(v.top.row, max(0, a.height(v.top.block)-1))
	}
	if end := a.move(place{block: len(a.talk.blocks)}, -v.area.height); !v.scrolled || !v.top.before(end) {
		v.top, v.scrolled = end, false
	}
}

func (a *app) scroll(rows int) {
	a.settle()
	a.scrollTo(a.move(a.view.top, rows))
}

func (a *app) scrollTo(p place) {
	a.view.top, a.view.scrolled = p, true
	if a.settle(); a.move(a.view.top, -a.view.area.height) == a.move(place{}, 0) {
		a.loadOlder()
	}
}

func (a *app) drawTranscript(screen tcell.Screen, area rect) {
	a.view.area = area
	if len(a.talk.blocks) == 0 && a.Chat.Session == "" {
		a.drawWelcome(screen, area)
		return
	}
	a.settle()
	for p, y := a.move(a.view.top, 0), 0; y < area.height && p.block < len(a.talk.blocks); p, y = a.move(p, 1), y+1 {
		b := a.talk.blocks[p.block]
		if rows := b.layout(a.look()); p.row < len(rows) {
			rows[p.row].Paint(screen, area.x+b.inset(), area.y+y, area.width-b.inset())
			a.find.mark(screen, rows[p.row], area.x+b.inset(), area.y+y, p)
		}
	}
}

// click folds or unfolds the block on a row of the screen, which stays where it is.
func (a *app) click(y int) {
	if p := a.move(a.view.top, y-a.view.area.y); p.block < len(a.talk.blocks) {
		a.talk.blocks[p.block].flip()
		a.view.scrolled = true
	}
}

func (a *app) drawWelcome(screen tcell.Screen, area rect) {
	tip := func(key, what string) rich.Line {
		return append(rich.L(rich.Accent, key).Pad(rich.Plain, 7), rich.S(rich.Muted, what))
	}
	rows := []rich.Line{
		rich.L(rich.Bold, "What shall we work on?"), rich.L(rich.Muted, shortPath(a.Chat.Workspace)), nil,
		tip("/", "commands, sessions and models"), tip("@", "name a file"), tip("/undo", "take back a turn and its edits"), tip("/help", "keys"),
	}
	area = area.shrink(max(0, (area.width-38)/2), max(0, (area.height-len(rows))/2))
	area.width = a.view.area.x + a.view.area.width - area.x
	area.paint(screen, rows)
}
