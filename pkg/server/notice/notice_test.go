package notice

import (
	"context"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/safety/approval"
	"github.com/palyra/palyra/pkg/store"
)

// world is a board on a real database, with one run, a clock and a watcher that the test moves.
type world struct {
	*Board
	t       *testing.T
	now     time.Time
	watched bool
	run     *v1.Run
	told    []string
}

func (w *world) Get(context.Context, ids.ID) (*v1.Run, error) { return w.run, nil }

func (w *world) Outcome(context.Context, *v1.Run) (string, *v1.ToolApprovalRequest, error) {
	return "It is hunter2.", nil, nil
}

func newWorld(t *testing.T) *world {
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	w := &world{t: t, now: time.Now(), run: &v1.Run{Id: ids.New().Proto(), SessionId: ids.New().Proto()}}
	w.Board = New(Config{
		DB: db, Watched: func(ids.ID) bool { return w.watched }, Clean: strings.NewReplacer("hunter2", "***").Replace,
		Log: slog.New(slog.DiscardHandler), Now: func() time.Time { return w.now },
	})
	w.Subscribe(Sink{Wanted: func() bool { return true }, Take: func(_ *store.Tx, n *v1.Notice) error {
		w.told = append(w.told, n.Title+": "+n.Text)
		return nil
	}})
	w.write(func(tx *store.Tx) error { return session.Insert(tx, &v1.Session{Id: w.run.SessionId, Key: "k"}) })
	return w
}

func (w *world) write(fn func(*store.Tx) error) {
	w.t.Helper()
	if err := w.cfg.DB.Write(w.t.Context(), store.Lazy, fn); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) become(state v1.RunState) {
	w.run.State = state
	w.write(func(tx *store.Tx) error { return w.OnChange(tx, w.run) })
}

func (w *world) ask(state v1.ApprovalState) {
	if w.run.ApprovalId == nil {
		w.run.ApprovalId = ids.New().Proto()
	}
	w.write(func(tx *store.Tx) error {
		return approval.New(w.cfg.DB).Save(tx, &v1.ApprovalRecord{
			Id: w.run.ApprovalId, SessionId: w.run.SessionId, State: state,
			Request: &v1.ToolApprovalRequest{Question: &v1.Question{Text: "Red?"}},
		})
	})
	w.become(v1.RunState_RUN_STATE_WAITING_APPROVAL)
}

// after moves the clock, and checks all that has been told so far.
func (w *world) after(d time.Duration, want string) {
	w.t.Helper()
	w.now = w.now.Add(d)
	if _, err := w.step(w.t.Context(), w); err != nil {
		w.t.Fatal(err)
	}
	if got := strings.Join(w.told, "\n"); got != want {
		w.t.Fatalf("told %q, want %q", got, want)
	}
}

const (
	done     = v1.RunState_RUN_STATE_DONE
	pending  = v1.ApprovalState_APPROVAL_STATE_PENDING
	answer   = "Session “k” is done: It is ***."
	question = "Session “k” needs your answer: Red?"
)

func TestOnlyWhatNobodySawIsTold(t *testing.T) {
	for name, try := range map[string]func(*world){
		"an end that nobody watches, once": func(w *world) {
			w.become(done)
			w.after(arrival, answer)
			w.after(time.Hour, answer)
		},
		"no end that is watched": func(w *world) {
			w.watched = true
			w.become(done)
			w.watched = false
			w.after(time.Hour, "")
		},
		"no end that came before its watcher": func(w *world) {
			w.become(done)
			w.after(0, "")
			w.OnWatch(ids.Of(w.run.SessionId))
			w.after(time.Hour, "")
		},
		"an end that was asked for, at once": func(w *world) {
			w.watched, w.run.Notify = true, "phone"
			w.become(v1.RunState_RUN_STATE_PARKED)
			w.become(done)
			w.after(0, answer)
		},
		"nothing of a quiet run": func(w *world) {
			w.run.Notify = Nobody
			w.ask(pending)
			w.after(time.Hour, "")
		},
		"a question that nobody watches, once": func(w *world) {
			w.ask(pending)
			w.after(arrival, question)
			w.ask(pending) // as the parent of a sub-task does
			w.after(time.Hour, question)
		},
		"a question that a screen has left unanswered": func(w *world) {
			w.watched = true
			w.ask(pending)
			w.after(ScreenPatience/2, "")
			w.after(ScreenPatience/2, question)
		},
		"no question that was answered": func(w *world) {
			w.ask(pending)
			w.ask(v1.ApprovalState_APPROVAL_STATE_ALLOWED)
			w.after(time.Hour, "")
		},
	} {
		t.Run(name, func(t *testing.T) { try(newWorld(t)) })
	}
}

func TestAnAnswerInSeveralMessagesIsNotToldTwice(t *testing.T) {
	if got := withoutAnswer([]string{"Done.", "Looking.", "Do", "ne."}, "Done."); strings.Join(got, "|") != "Done.|Looking." {
		t.Errorf("got %q", got)
	}
}
