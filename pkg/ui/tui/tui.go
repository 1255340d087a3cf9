// Package tui is the chat in the terminal. It is only a client of the daemon:
// what it shows of a session comes from that session's events.
//
// One goroutine, tview's, owns all state. Others hand it functions through post.
package tui

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/tview"

	"github.com/palyra/palyra/pkg/ui/chat"
)

const (
	// frameGap caps redraws while events stream.
	frameGap = 16 * time.Millisecond
	// mailboxSize is how many updates can wait for a frame before their senders wait too.
	mailboxSize = 1024
)

// Options say what the TUI opens.
type Options struct {
	Chat chat.Chat
	// Files is where it keeps settings, drafts and history.
	Files Files
	// SetUp helps to mend an error that has a client.ModelProblem. The terminal is its own meanwhile.
	SetUp func(context.Context, error) error
	// Status opens it at the screen of /status, and closing that quits.
	Status bool
	// Screen is the terminal, unless set.
	Screen tcell.Screen
}

// Exit is how things stood when the TUI closed.
type Exit struct {
	// Session is the open session's id, if it has been made.
	Session string
	// Working says that a run goes on there.
	Working bool
}

// app is the root of the screen.
type app struct {
	*tview.Box
	Options
	ctx     context.Context
	quit    context.CancelFunc
	loop    *tview.Application
	mailbox chan func()

	settings settings
	saver    *saver
	jobs     jobs
	link     link
	status   status
	talk     *conversation
	view     viewport
	composer *composer
	palette  palette
	question question
	find     *finder // nil unless searching
	dialog   dialog  // nil unless one is open
	flash    flash
	spinner  spinner
	// keystrokes grows with each key, so that a timer can tell whether the keyboard was still.
	keystrokes int
	// escaped says that the last key was an Esc with nothing to stop.
	escaped bool
}

// Run shows the chat until the user quits or ctx ends. It restores the terminal even after a panic.
func Run(ctx context.Context, o Options) (Exit, error) {
	a, err := open(ctx, o)
	if err != nil {
		return Exit{}, err
	}
	return a.run()
}

func open(ctx context.Context, o Options) (*app, error) {
	var err error
	if o.Screen == nil {
		o.Screen, err = tcell.NewScreen()
	}
	if err == nil {
		err = o.Screen.Init()
	}
	if err != nil {
		return nil, fmt.Errorf("this terminal cannot show the chat (%w); check TERM, or use `palyra agent run`", err)
	}
	a := &app{Box: tview.NewBox(), Options: o, loop: tview.NewApplication(), mailbox: make(chan func(), mailboxSize), composer: newComposer()}
	a.ctx, a.quit = context.WithCancel(ctx)
	a.saver = &saver{failed: func(err error) { a.post(func() { a.fail(err) }) }}
	a.loop.SetScreen(&terminal{Screen: o.Screen}).EnablePaste(true).SetRoot(a, true)
	a.loop.SetInputCapture(func(e *tcell.EventKey) *tcell.EventKey { a.key(e); return nil })
	a.settings, err = o.Files.settings()
	a.fail(err)
	a.applySettings()
	return a, nil
}

func (a *app) run() (Exit, error) {
	defer a.saver.flush()
	defer a.quit()
	a.enter()
	if a.Status {
		a.openBoard(true)
	}
	c := a.Chat.Client
	a.spawn(func() { a.loadHistory(c) })
	go a.pump()
	err := a.loop.Run()
	a.keepUnsent()
	return Exit{Session: a.Chat.Session, Working: a.talk.Active != nil}, err
}

// post has f run by the goroutine that owns the state, before its next frame.
func (a *app) post(f func()) {
	select {
	case a.mailbox <- f:
	case <-a.ctx.Done():
	}
}

// pump turns all that was posted into one frame. It sleeps while nothing happens.
func (a *app) pump() {
	for {
		select {
		case <-a.ctx.Done():
			a.loop.QueueUpdate(a.loop.Stop)
			return
		case first := <-a.mailbox:
			a.loop.QueueUpdateDraw(func() {
				first()
				for range len(a.mailbox) {
					(<-a.mailbox)()
				}
			})
			time.Sleep(frameGap)
		}
	}
}

// spawn runs f on its own. A panic moves to the main goroutine, which restores the terminal first.
func (a *app) spawn(f func()) {
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				report := fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
				a.post(func() { panic(report) })
			}
		}()
		f()
	}()
}

func (a *app) after(d time.Duration, f func()) { time.AfterFunc(d, func() { a.post(f) }) }

// terminal is a screen that has been set up already, and whose pastes keep their
// line ends. tview keeps only CR, so it would join the lines of a paste that uses LF.
type terminal struct {
	tcell.Screen
	pasting, afterCR bool
}

func (*terminal) Init() error { return nil }

func (t *terminal) PollEvent() tcell.Event {
	event := t.Screen.PollEvent()
	switch e := event.(type) {
	case *tcell.EventPaste:
		t.pasting, t.afterCR = e.Start(), false
	case *tcell.EventKey:
		if t.pasting && !t.afterCR && (e.Key() == tcell.KeyLF || e.Key() == tcell.KeyCtrlJ) {
			event = tcell.NewEventKey(tcell.KeyEnter, 0, 0)
		}
		t.afterCR = e.Key() == tcell.KeyEnter
	}
	return event
}
