package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/tview"

	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/ui/tui/rich"
)

const (
	// A paste with more lines or bytes than these is folded.
	unfoldedPasteLines = 10
	unfoldedPasteBytes = 2000
	bytesPerToken      = 4
)

// draft is a prompt being written.
type draft struct {
	Text string `json:"text"`
	// Pastes holds each folded paste, by the label that stands for it in Text.
	Pastes map[string]string `json:"pastes,omitempty"`
}

// whole returns the draft with its pastes unfolded.
func (d draft) whole() string {
	var pairs []string
	for label, paste := range d.Pastes {
		pairs = append(pairs, label, paste)
	}
	return strings.NewReplacer(pairs...).Replace(d.Text)
}

// composer is where prompts are written.
type composer struct {
	area   *tview.TextArea
	pastes map[string]string
	owner  string // the name of the file that keeps the draft
	saved  string // what that file holds, unfolded

	history []string // oldest first
	back    int      // how far into the history it shows
	stash   draft    // what was being written before that
}

func newComposer() *composer {
	area := tview.NewTextArea().SetPlaceholder("Ask anything").SetTextStyle(rich.Plain).SetPlaceholderStyle(rich.Muted).SetSelectedStyle(rich.Chosen)
	area.SetBackgroundColor(tcell.ColorDefault)
	area.Focus(nil)
	return &composer{area: area, pastes: map[string]string{}}
}

func (c *composer) draft() draft { return draft{c.area.GetText(), c.pastes} }

func (c *composer) empty() bool { return c.area.GetTextLength() == 0 }

func (c *composer) isCommand() bool { return strings.IndexAny(c.area.GetText(), "/!") == 0 }

func (c *composer) set(d draft) {
	if c.pastes = d.Pastes; d.Pastes == nil {
		c.pastes = map[string]string{}
	}
	c.area.SetText(d.Text, true)
}

// setText replaces the draft, and folds only what is too long to edit here.
func (c *composer) setText(s string) {
	if c.set(draft{}); len(s) > 16*unfoldedPasteBytes {
		s = c.fold(s)
	}
	c.area.SetText(s, true)
}

// beforeCursor returns the text up to the insertion point.
func (c *composer) beforeCursor() string {
	_, at, _ := c.area.GetSelection()
	typed := c.area.GetText()
	return typed[:min(at, len(typed))]
}

func (c *composer) insert(s string) { c.area.PasteHandler()(s, nil) }

func (c *composer) paste(s string) {
	if strings.Count(s, "\n") >= unfoldedPasteLines || len(s) > unfoldedPasteBytes {
		s = c.fold(s)
	}
	c.insert(s)
}

func (c *composer) fold(s string) (label string) {
	label = fmt.Sprintf("[paste %d: %s]", len(c.pastes)+1, output.Bytes(int64(len(s))))
	if lines := strings.Count(strings.TrimSuffix(s, "\n"), "\n") + 1; lines > 1 {
		label = fmt.Sprintf("[paste %d: %d lines]", len(c.pastes)+1, lines)
	}
	c.pastes[label] = s
	return label
}

// take empties the composer, and returns what it held.
func (c *composer) take() string {
	typed := text.Valid(c.draft().whole())
	c.set(draft{})
	c.record(typed)
	return typed
}

func (c *composer) record(typed string) {
	c.history, c.back = recorded(c.history, typed), 0
}

// recorded returns a history that ends with an entry, and holds it once.
func recorded(history []string, entry string) []string {
	history = append(slices.DeleteFunc(history, func(old string) bool { return old == entry }), entry)
	return history[max(0, len(history)-MaxHistory):]
}

// giveBack returns what could not be sent, ahead of anything typed since.
func (c *composer) giveBack(typed string) {
	if typed != "" {
		c.setText(strings.TrimSuffix(typed+"\n"+c.draft().whole(), "\n"))
	}
}

// recall moves through the history: 1 is one entry older.
func (c *composer) recall(by int) {
	to := c.back + by
	if to < 0 || to > len(c.history) {
		return
	}
	if c.back == 0 {
		c.stash = c.draft()
	}
	if c.back = to; to == 0 {
		c.set(c.stash)
	} else {
		c.setText(c.history[len(c.history)-to])
	}
}

func (c *composer) key(e *tcell.EventKey) {
	forward := func() { c.area.InputHandler()(e, func(tview.Primitive) {}) }
	switch row, _, _, _ := c.area.GetCursor(); e.Key() {
	case tcell.KeyUp:
		if row > 0 {
			forward()
		} else {
			c.recall(1)
		}
	case tcell.KeyDown:
		forward()
		if now, _, _, _ := c.area.GetCursor(); now == row {
			c.recall(-1)
		}
	case tcell.KeyBackspace, tcell.KeyBackspace2:
		if !c.deletePaste() {
			forward()
		}
	default:
		forward()
	}
}

// deletePaste removes a folded paste that ends at the cursor, as one character.
func (c *composer) deletePaste() bool {
	before := c.beforeCursor()
	for label := range c.pastes {
		if strings.HasSuffix(before, label) {
			c.area.Replace(len(before)-len(label), len(before), "")
			return true
		}
	}
	return false
}

// draw takes its rows from the bottom of rest, and puts the terminal's cursor at the insertion point.
func (c *composer) draw(screen tcell.Screen, rest *rect, framed bool, attached string) {
	width, most := rest.width-2, max(1, rest.height/3)
	if framed {
		width -= 4
	}
	typed := c.area.GetText()
	rows := len(rich.Prose(rich.Plain, text.Head(typed, 8*width*most)+" ", width))
	var inside rect
	if framed {
		var estimate rich.Line
		if typed != "" && typed[0] != '/' {
			estimate = rich.L(rich.Muted, "~"+output.Count(int64(len(c.draft().whole())/bytesPerToken+1))+" tokens")
		}
		inside = rest.takeBottom(min(rows, most)+2).frame(screen, rich.Faint, nil, estimate)
	} else {
		inside = rest.takeBottom(min(rows, most))
	}
	if attached != "" {
		rest.takeBottom(1).paint(screen, []rich.Line{rich.L(rich.Blue, attached)})
	}
	inside.paint(screen, []rich.Line{rich.L(rich.Accent.Bold(true), "›")})
	c.area.SetRect(inside.x+2, inside.y, width, inside.height)
	c.area.Draw(screen)
	row, _, _, _ := c.area.GetCursor()
	if top, _ := c.area.GetOffset(); top != keepInView(top, row, rows, inside.height) {
		c.area.SetOffset(keepInView(top, row, rows, inside.height), 0).Draw(screen)
	}
}

// keepInView returns the first row to show of a list, so that one row is in the window and no space is wasted.
func keepInView(top, row, rows, height int) int {
	return max(0, row-height+1, min(top, row, rows-height))
}
