package tui

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/gdamore/tcell/v2"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

const (
	asking   = v1.ApprovalMode_APPROVAL_MODE_ASK
	allowing = v1.ApprovalMode_APPROVAL_MODE_ALLOW
)

func TestATurnFillsTheFourAreas(t *testing.T) {
	u, h, _ := begin(t, echo, allowing)
	u.sees("What shall we work on?", "● 127.0.0.1:", "scripted ✓", "allow")
	if got := h.OK("sessions", "list", "--output", "json"); got != "[]" {
		t.Errorf("opening made a session: %s", got)
	}
	u.ask("write first")
	u.sees("palyra  write first", "┃ write first", "✓ write_file  notes.txt  +1 −0", "│ +first", " in  ", "cost unknown", "latency", "context")
	palyratest.Eventually(t, "the history", func() bool { return len(u.app.Files.owners(historySuffix)) == 1 })
	u.enter("run echo live$((1+1)); until [ -e go ]; do sleep 0.02; done; exit 3")
	u.sees("● shell", "│ live2", "Working")
	h.Write("go", "")
	u.sees("✗ shell", "exit 3")
}

// Pitfall 23.
func TestAPasteArrivesWholeAndNeverSubmits(t *testing.T) {
	u, _, model := begin(t, echo, 0)
	const pasted = "一行目\r\nsecond 🙂\n\tthird\r"
	u.screen.PostEventWait(tcell.NewEventPaste(true)) //nolint:staticcheck // the queue is short, and no key may be dropped
	for _, e := range keysOf(pasted) {
		u.screen.PostEventWait(e) //nolint:staticcheck // as above
	}
	u.screen.PostEventWait(tcell.NewEventPaste(false)) //nolint:staticcheck // as above
	u.sees("› 一行目", "third")
	u.hit(tcell.KeyEnter)
	u.sees("Heard: 一行目")
	if got := model.Requests(); len(got) != 1 || !strings.Contains(got[0].LastUserText, "一行目\nsecond 🙂\n\tthird") {
		t.Errorf("the model got %d requests, the first with %q", len(got), got[0].LastUserText)
	}
}

func TestTypingCannotAnswerAnApproval(t *testing.T) {
	u, h, _ := begin(t, echo, asking)
	u.enter("write guarded")
	u.sees("Allow write_file?", "+guarded", "Rule ", "y once")
	u.write("yes and")
	u.sees("› yes and", "tab to answer")
	u.write("y")

	o := optionsFor(h, 0)
	o.Chat.Session, o.Files.Dir = u.session(), t.TempDir()
	other := sit(t, o)
	other.sees("┃ write guarded", "Allow write_file?", "y once")
	if h.Read("notes.txt") != "" {
		t.Fatal("typing answered the approval")
	}
	other.write("y")
	u.sees("Heard: write guarded", "› yes andy")
	u.seesNo("Allow")

	other.enter("run touch never")
	u.sees("$ touch never")
	u.press(key(tcell.KeyTab), keysOf("n")[0])
	other.sees("✗ shell", "Heard: run touch never")
	other.seesNo("Allow")
}

func TestASubtasksApprovalIsShown(t *testing.T) {
	u, h, _ := begin(t, func(r modeltest.Request) modeltest.Turn {
		if r.LastUserText == "hand it over" && r.Step == 0 {
			return palyratest.Call("delegate", "prompt", "write below")
		}
		return echo(r)
	}, asking)
	u.enter("hand it over")
	u.sees("Allow write_file?", "+below")
	u.press(key(tcell.KeyTab), keysOf("s")[0])
	if u.sees("Heard: hand it over", "✓ delegate"); h.Read("notes.txt") != "below\n" {
		t.Error("the call did not run")
	}
}

func TestTypingDuringARunQueuesOrSteersAndEscInterrupts(t *testing.T) {
	u, h, _ := begin(t, echo, allowing)
	u.enter("run until [ -e go ]; do sleep 0.02; done")
	u.sees("● shell")
	u.enter("later")
	u.sees("↳ queued  later")
	u.enter("/queue clear")
	u.sees("Removed: later")
	u.seesNo("↳")
	u.write("now")
	u.hit(tcell.KeyCtrlS)
	u.sees("↳ steering  now")
	h.Write("go", "")
	u.sees("Heard: now", "ctrl+j", "┃ now")
	u.enter("run sleep 600")
	u.sees("● shell  sleep")
	u.hit(tcell.KeyEscape)
	u.sees("Interrupted.", "ctrl+j")
}

func TestQuittingAndRestartingLeaveNoGapOrRepeat(t *testing.T) {
	hold := make(chan struct{})
	u, h, _ := begin(t, modeltest.ByStep(modeltest.Turn{Text: "said just once. ", HoldEnd: hold}), 0)
	u.enter("speak")
	u.sees("said just once")
	u.write("half a thought")
	left := u.leave()
	if !left.Working {
		t.Error("the run did not go on")
	}
	o := optionsFor(h, 0)
	o.Chat.Session = left.Session
	u = sit(t, o)
	u.sees("said just once", "› half a thought", "Working")
	h.Kill()
	u.sees("reconnecting")
	close(hold)
	h.OK("daemon", "token")
	u.sees("● 127.0.0.1:", "ctrl+j")
	if shown := u.text(); strings.Count(shown, "said just once") != 1 || strings.Count(shown, "┃ speak") != 1 {
		t.Errorf("want the turn once on:\n%s", shown)
	}
	u.leave()

	o.Chat.Session = ""
	u = sit(t, o)
	palyratest.Eventually(t, "the history", func() bool { u.hit(tcell.KeyUp); return strings.Contains(u.text(), "› speak") })
	u.leave()
	if _, err := o.Chat.Client.Sessions().DeleteSession(t.Context(), &v1.DeleteSessionRequest{Session: left.Session}); err != nil {
		t.Fatal(err)
	}
	sit(t, o)
	palyratest.Eventually(t, "the deleted session's files to go", func() bool {
		return len(o.Files.owners(draftSuffix))+len(o.Files.owners(historySuffix)) == 0
	})
}

func TestFindLoadsOlderPages(t *testing.T) {
	t.Parallel()
	h, _ := palyratest.WithModel(t, func(r modeltest.Request) modeltest.Turn {
		if r.Step > 0 {
			return palyratest.Say("all listed")
		}
		var turn modeltest.Turn
		for i := range transcriptPage / 3 {
			turn.Calls = append(turn.Calls, modeltest.Call{Name: "search_files", Input: fmt.Sprintf(`{"pattern":"p%d"}`, i)})
		}
		return turn
	})
	o := optionsFor(h, 0)
	done, err := o.Chat.Client.Gateway().Run(t.Context(), &v1.RunRequest{Prompt: "label it needle", Workspace: h.Workspace})
	if err != nil {
		t.Fatal(err)
	}
	o.Chat.Session = done.SessionId.Ulid
	u := sit(t, o)
	u.sees("all listed")
	u.app.loop.QueueUpdate(func() {
		if u.app.talk.older == "" {
			t.Error("the first page holds it all")
		}
	})
	u.hit(tcell.KeyCtrlF)
	u.write("needle")
	u.sees("┃ label it needle")
	u.hit(tcell.KeyEscape)
	u.app.loop.QueueUpdate(func() {
		calls := 0
		for _, b := range u.app.talk.blocks {
			if b.isCall() && b.Call.Proposal != nil && b.Call.Result != nil {
				calls++
			}
		}
		if calls != transcriptPage/3 {
			t.Errorf("%d calls are whole, want %d", calls, transcriptPage/3)
		}
	})
}

func TestWithNoModelTheSetUpOpensAndNoPromptIsLost(t *testing.T) {
	t.Parallel()
	o, causes := optionsFor(palyratest.New(t), 0), make(chan error, 2)
	o.SetUp = func(_ context.Context, cause error) error {
		causes <- cause
		return fmt.Errorf("declined %d", len(causes))
	}
	u := sit(t, o)
	u.sees("no model", "declined 1")
	u.enter("keep me")
	u.sees("› keep me")
	for range 2 {
		if cause := <-causes; client.ModelProblem(cause) == nil {
			t.Errorf("the set-up was given %v", cause)
		}
	}
}

type watchedScreen struct {
	tcell.Screen
	restored bool
}

func (w *watchedScreen) Fini() { w.restored = true; w.Screen.Fini() }

func TestAPanicRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	screen, o := &watchedScreen{Screen: tcell.NewSimulationScreen("")}, optionsFor(palyratest.New(t), 0)
	o.Screen = screen
	a, err := open(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if cause := fmt.Sprint(recover()); !strings.Contains(cause, "a bug") || !screen.restored {
			t.Errorf("after the panic %q, restored is %v", cause, screen.restored)
		}
	}()
	a.spawn(func() { panic("a bug") })
	_, _ = a.run()
}
