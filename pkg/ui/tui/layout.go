package tui

import (
	"strings"

	"github.com/gdamore/tcell/v2"

	"github.com/palyra/palyra/pkg/ui/tui/rich"
)

const (
	leastWidth, leastHeight = 24, 6
	// roomyHeight is the height from which there is space for frames and gaps.
	roomyHeight = 16
)

type rect struct{ x, y, width, height int }

func (r rect) shrink(dx, dy int) rect {
	return rect{r.x + dx, r.y + dy, r.width - 2*dx, r.height - 2*dy}
}

func (r rect) holds(y int) bool { return y >= r.y && y < r.y+r.height }

// takeTop and takeBottom cut up to n rows off r, and return them.
func (r *rect) takeTop(n int) rect {
	n = max(0, min(n, r.height))
	r.y, r.height = r.y+n, r.height-n
	return rect{r.x, r.y - n, r.width, n}
}

func (r *rect) takeBottom(n int) rect {
	n = max(0, min(n, r.height))
	r.height -= n
	return rect{r.x, r.y + r.height, r.width, n}
}

func (r rect) paint(screen tcell.Screen, rows []rich.Line) {
	for i, row := range rows[:max(0, min(len(rows), r.height))] {
		row.Cut(r.width).Paint(screen, r.x, r.y+i, r.width)
	}
}

// frame clears r, draws a border with words in its top and bottom, and returns the inside.
func (r rect) frame(screen tcell.Screen, style tcell.Style, title, foot rich.Line) rect {
	edge := func(left, right string, words rich.Line) rich.Line {
		line := rich.L(style, left+"─")
		if words != nil {
			line = append(append(append(line, rich.S(style, " ")), words.Cut(r.width-6)...), rich.S(style, " "))
		}
		return append(line, rich.S(style, strings.Repeat("─", max(0, r.width-line.Width()-1))+right))
	}
	rows := []rich.Line{edge("╭", "╮", title)}
	side := append(rich.L(style, "│").Pad(rich.Plain, r.width-1), rich.S(style, "│"))
	for range r.height - 2 {
		rows = append(rows, side)
	}
	r.paint(screen, append(rows, edge("╰", "╯", foot)))
	return r.shrink(2, 1)
}

// spread puts right at the end of a row, if there is room for it after left.
func spread(left, right rich.Line, width int) rich.Line {
	if left.Width()+right.Width()+2 > width {
		return left
	}
	return append(left.Pad(rich.Plain, width-right.Width()), right...)
}

// hints returns pairs of a key and what it does, as one line.
func hints(pairs ...string) (line rich.Line) {
	for i := 0; i < len(pairs); i += 2 {
		if i > 0 {
			line = append(line, gutter)
		}
		line = append(line, rich.S(rich.Bold, pairs[i]), rich.S(rich.Muted, " "+pairs[i+1]))
	}
	return line
}

// Draw paints a whole frame into tcell's buffer, which sends the terminal only the cells that changed.
func (a *app) Draw(screen tcell.Screen) {
	width, height := screen.Size()
	rest := rect{0, 0, width, height}
	if screen.HideCursor(); width < leastWidth || height < leastHeight {
		rest.paint(screen, rich.Prose(rich.Muted, "The window is too small.", width))
		return
	}
	roomy := height >= roomyHeight
	if roomy && width >= 60 {
		rest = rest.shrink(1, 0)
	}
	rest.takeTop(1).paint(screen, []rich.Line{a.header(rest.width)})
	rest.takeBottom(1).paint(screen, []rich.Line{a.footer(rest.width)})
	if roomy {
		rest.takeTop(1).paint(screen, []rich.Line{rich.L(rich.Faint, strings.Repeat("─", rest.width))})
	}
	whole := rest
	if a.find != nil {
		a.find.draw(screen, rest.takeBottom(1))
	} else {
		a.composer.draw(screen, &rest, roomy, attachmentNames(a.Chat.Attachments))
	}
	above := rest
	notices := a.notices(rest.width, rest.height/2)
	rest.takeBottom(len(notices)).paint(screen, notices)
	a.drawQuestion(screen, &rest)
	a.drawTranscript(screen, rest)
	a.palette.draw(screen, above)
	if a.dialog != nil {
		screen.HideCursor()
		a.dialog.draw(screen, whole)
	}
	a.spin()
}
