package tui

import (
	"context"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gdamore/tcell/v2"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/ui/chat"
)

func TestMain(m *testing.M) { palyratest.Main(m) }

// echo answers a prompt with its text. "write X" writes X to notes.txt first, and "run X" runs X.
func echo(r modeltest.Request) modeltest.Turn {
	prompt, _, _ := strings.Cut(r.LastUserText, "\n")
	if content, ok := strings.CutPrefix(prompt, "write "); ok && r.Step == 0 {
		return palyratest.Call("write_file", "path", "notes.txt", "content", content+"\n")
	}
	if command, ok := strings.CutPrefix(prompt, "run "); ok && r.Step == 0 {
		return palyratest.Shell(command)
	}
	return palyratest.Say("Heard: " + prompt)
}

// user is a person at a simulated screen, in front of a real daemon.
type user struct {
	t      *testing.T
	app    *app
	screen tcell.SimulationScreen
	leave  func() Exit
}

func optionsFor(h *palyratest.Home, mode v1.ApprovalMode) Options {
	return Options{Chat: chat.Chat{Client: h.Client(), Channel: v1.Channel_CHANNEL_TUI, Workspace: h.Workspace, Mode: mode}, Files: Files{Dir: filepath.Join(h.Dir, "tui")}}
}

func sit(t *testing.T, o Options) *user {
	t.Helper()
	u := &user{t: t, screen: tcell.NewSimulationScreen("")}
	o.Screen = u.screen
	var err error
	if u.app, err = open(context.Background(), o); err != nil {
		t.Fatal(err)
	}
	u.screen.SetSize(100, 40)
	left := make(chan Exit, 1)
	go func() {
		exit, err := u.app.run()
		if err != nil {
			t.Error(err)
		}
		left <- exit
	}()
	u.leave = sync.OnceValue(func() Exit { u.app.quit(); return <-left })
	t.Cleanup(func() { u.leave() })
	return u
}

func begin(t *testing.T, script modeltest.Script, mode v1.ApprovalMode) (*user, *palyratest.Home, *modeltest.Server) {
	t.Helper()
	t.Parallel()
	h, model := palyratest.WithModel(t, script)
	return sit(t, optionsFor(h, mode)), h, model
}

// press gives the keys one after another, with nothing in between, as a fast typist does.
func (u *user) press(keys ...*tcell.EventKey) {
	u.app.loop.QueueUpdateDraw(func() {
		for _, e := range keys {
			u.app.key(e)
		}
	})
}

func key(k tcell.Key) *tcell.EventKey { return tcell.NewEventKey(k, 0, 0) }

func keysOf(text string) (keys []*tcell.EventKey) {
	for _, r := range text {
		keys = append(keys, tcell.NewEventKey(tcell.KeyRune, r, 0))
	}
	return keys
}

func (u *user) hit(k tcell.Key)   { u.press(key(k)) }
func (u *user) write(text string) { u.press(keysOf(text)...) }

func (u *user) enter(text string) {
	u.write(text)
	u.hit(tcell.KeyEnter)
}

// ask sends a prompt to echo, and waits for the end of its run.
func (u *user) ask(prompt string) {
	u.t.Helper()
	u.enter(prompt)
	u.sees("Heard: "+prompt, "ctrl+j")
}

func textOf(screen tcell.Screen) string {
	var b strings.Builder
	width, height := screen.Size()
	for y := range height {
		for x := 0; x < width; {
			content, _, columns := screen.Get(x, y)
			b.WriteString(content)
			x += max(columns, 1)
		}
		b.WriteByte('\n')
	}
	return b.String()
}

func (u *user) text() (shown string) {
	u.app.loop.QueueUpdate(func() { shown = textOf(u.screen) })
	return shown
}

func (u *user) until(what string, holds func(string) bool) {
	u.t.Helper()
	for began := time.Now(); !holds(u.text()); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > palyratest.Patience {
			u.t.Fatalf("gave up waiting for %s on:\n%s", what, u.text())
		}
	}
}

func (u *user) sees(texts ...string) {
	u.t.Helper()
	for _, want := range texts {
		u.until(want, func(shown string) bool { return strings.Contains(shown, want) })
	}
}

func (u *user) seesNo(text string) {
	u.t.Helper()
	u.until("the end of "+text, func(shown string) bool { return !strings.Contains(shown, text) })
}

func (u *user) session() (id string) {
	u.app.loop.QueueUpdate(func() { id = u.app.Chat.Session })
	return id
}

// still is a screen with no daemon and no event loop, for what needs neither.
type still struct {
	*app
	cursor uint64
}

func newStill(tb testing.TB, width, height int) *still {
	tb.Helper()
	screen := tcell.NewSimulationScreen("")
	a, err := open(context.Background(), Options{Screen: screen, Files: Files{Dir: tb.TempDir()}, Chat: chat.Chat{Session: "S"}})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { a.quit(); a.saver.flush() })
	screen.SetSize(width, height)
	a.show(newConversation())
	a.palette.sources.fresh = true
	s := &still{app: a}
	s.frame()
	return s
}

func (s *still) frame() string {
	s.loop.ForceDraw()
	return textOf(s.Screen)
}

func (s *still) tell(e *v1.RunStreamEvent) {
	s.cursor++
	e.Cursor = s.cursor
	s.talk.apply(e)
}

func piece(message string, attempt int32, text string) *v1.RunStreamEvent {
	return &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Text{Text: &v1.TextPiece{MessageId: &v1.CanonicalId{Ulid: message}, Attempt: attempt, Text: text}}}
}

func (s *still) press(keys ...*tcell.EventKey) string {
	for _, e := range keys {
		s.key(e)
		s.loop.ForceDraw()
	}
	return s.frame()
}

func holds(t *testing.T, shown string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if absent, ok := strings.CutPrefix(want, "!"); ok && strings.Contains(shown, absent) || !ok && !strings.Contains(shown, want) {
			t.Errorf("want %q on:\n%s", want, shown)
		}
	}
}
