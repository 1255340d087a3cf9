package tui

import (
	"context"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/tview"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/ui/chat"
)

const wheelRows = 3

const keysHelp = `| Key | What it does |
|---|---|
| enter | Send; during a run, queue |
| ctrl+s | Steer the run at its next step |
| esc | Interrupt the run, or close what is open |
| esc esc | Change an earlier prompt |
| shift+tab | Switch between auto, ask and plan mode, during a run too |
| !command | Run a command yourself |
| ctrl+j, alt+enter | New line |
| ↑ ↓ | Earlier prompts |
| ctrl+g | Write in $EDITOR |
| pgup, pgdn, wheel | Scroll; with nothing typed, home and end too |
| ctrl+f | Find in this session |
| ctrl+t, ctrl+o | Unfold thinking, or tool output; a click unfolds one |
| ctrl+y | Copy the last answer |
| ctrl+c | Interrupt the run; with none, quit |
| ctrl+q, ctrl+d | Quit, and leave the run going |`

// key gives a key to whatever is in front.
func (a *app) key(e *tcell.EventKey) {
	a.flash = flash{}
	again := a.escaped
	a.escaped = false
	switch {
	case e.Key() == tcell.KeyCtrlQ:
		a.quit()
	case e.Key() == tcell.KeyEscape && a.idle():
		a.escape(again)
	case a.dialog != nil:
		a.releaseKey()
		a.dialog.key(a, e)
	case a.find != nil:
		a.releaseKey()
		a.find.key(a, e)
	case a.paletteKey(e):
		a.releaseKey()
	case a.questionKey(e), a.scrollKey(e):
	default:
		a.chatKey(e)
	}
	a.typed()
}

// idle reports that there is a conversation, and nothing in it for Esc to stop or close.
func (a *app) idle() bool {
	open := a.dialog != nil || a.find != nil || !a.composer.empty()
	return a.Chat.Session != "" && a.talk.Active == nil && len(a.jobs.waiting) == 0 && !open
}

// escape offers the earlier prompts, at the second press.
func (a *app) escape(again bool) {
	if !again {
		a.escaped = true
		a.say("Press esc again to change an earlier prompt.")
		return
	}
	cmd, _, _ := chat.Parse("/edit")
	a.choose(cmd)
}

func (a *app) typed() {
	a.updatePalette()
	a.saveDraft()
}

func (a *app) scrollKey(e *tcell.EventKey) bool {
	page, whole := max(1, a.view.area.height-2), a.composer.empty() || e.Modifiers()&tcell.ModCtrl != 0
	switch key := e.Key(); {
	case key == tcell.KeyPgUp:
		a.scroll(-page)
	case key == tcell.KeyPgDn:
		a.scroll(page)
	case key == tcell.KeyHome && whole:
		a.scrollTo(place{})
	case key == tcell.KeyEnd && (whole || a.view.scrolled):
		a.view.scrolled = false
	default:
		return false
	}
	return true
}

func (a *app) chatKey(e *tcell.EventKey) {
	switch key := e.Key(); {
	case key == tcell.KeyEnter && e.Modifiers() != 0, key == tcell.KeyCtrlJ, key == tcell.KeyLF:
		a.composer.insert("\n")
	case key == tcell.KeyEnter:
		a.submit(a.settings.Steer)
	case key == tcell.KeyCtrlS:
		a.submit(!a.settings.Steer)
	case key == tcell.KeyEscape, key == tcell.KeyCtrlC && a.talk.Active != nil:
		a.interrupt()
	case key == tcell.KeyCtrlC, key == tcell.KeyCtrlD && a.composer.empty():
		a.quit()
	case key == tcell.KeyBacktab:
		a.cycleMode()
	case key == tcell.KeyCtrlG:
		a.fail(a.edit())
	case key == tcell.KeyCtrlF:
		a.openFinder()
	case key == tcell.KeyCtrlT:
		a.toggle(&a.settings.Thinking)
	case key == tcell.KeyCtrlO:
		a.toggle(&a.settings.Details)
	case key == tcell.KeyCtrlY:
		a.copyAnswer()
	case key == tcell.KeyCtrlL:
		a.Screen.Sync()
	default:
		a.composer.key(e)
	}
}

// interrupt stops the run, or else the command that is being waited for.
func (a *app) interrupt() {
	if run := a.talk.Active; run != nil {
		a.ask(func(ctx context.Context, c *chat.Chat) (func(), error) {
			_, err := c.Client.Gateway().AbortRun(ctx, &v1.AbortRunRequest{RunId: run.Id})
			return nil, err
		})
	} else if len(a.jobs.waiting) > 0 {
		a.jobs.cancel()
	}
}

// PasteHandler takes a paste as text: it never sends, answers or confirms.
func (a *app) PasteHandler() func(string, func(tview.Primitive)) {
	return func(pasted string, _ func(tview.Primitive)) {
		a.releaseKey()
		if p, ok := a.dialog.(*picker); ok {
			p.fill(p.query+text.Line(pasted, 200), p.all)
		} else if a.find != nil {
			a.find.seek(a, a.find.query+text.Line(pasted, 200))
		} else {
			a.dialog = nil
			if a.composer.isCommand() || !a.attachDropped(pasted) {
				a.composer.paste(pasted)
			}
			a.typed()
		}
	}
}

// MouseHandler scrolls whatever is under the pointer, and folds a block at a click.
func (a *app) MouseHandler() func(tview.MouseAction, *tcell.EventMouse, func(tview.Primitive)) (bool, tview.Primitive) {
	return func(action tview.MouseAction, e *tcell.EventMouse, _ func(tview.Primitive)) (bool, tview.Primitive) {
		_, y := e.Position()
		rows := map[tview.MouseAction]int{tview.MouseScrollUp: -wheelRows, tview.MouseScrollDown: wheelRows}[action]
		switch over := a.view.area.holds(y); {
		case (action == tview.MouseLeftClick || action == tview.MouseLeftDoubleClick) && over && a.dialog == nil && !a.palette.open():
			a.click(y)
		case rows == 0:
			return false, nil
		case a.dialog != nil:
			a.dialog.scroll(rows)
		case a.palette.open():
			a.palette.step(rows)
		case !over && a.pending() != nil:
			a.question.scroll(rows)
		default:
			a.scroll(rows)
		}
		return true, nil
	}
}
