package run

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/core/loop"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/journal"
)

const (
	// Streamed text is committed at most this often, and at first almost at
	// once, so that a row holds many deltas and the first is not kept waiting.
	pieceInterval = 40 * time.Millisecond
	firstDelay    = 2 * time.Millisecond
	// With many runs the interval grows, so that all of them together commit no
	// more than a piece in this time, and the one writer stays free for prompts.
	pieceSpacing = 2 * time.Millisecond
	// A writer that gets this far ahead of the journal commits before it goes on.
	pieceBytes = 64 << 10
)

// recorder queues a run's events, and commits them in groups.
type recorder struct {
	cfg          *Config
	session, run ids.ID
	agent        string
	// delegated says that runs above it show what it does.
	delegated bool
	// active says how many runs share the database's writer.
	active func() int
	// view is the conversation. It is nil until Reload, and only the worker's own goroutine uses it.
	view *history.View

	commits sync.Mutex  // held throughout a commit, which keeps them in order
	refused atomic.Bool // the database has refused what was queued

	mu      sync.Mutex // guards the rest
	entries []*v1.JournalEvent
	updates []func(*store.Tx) error // run before the entries are appended
	piece   pieceKey                // the piece that text is being added to
	text    strings.Builder
	timer   *time.Timer
	ticked  time.Time
	kept    []*v1.JournalEvent // committed entries that the view has not taken
	closed  bool
}

func newRecorder(cfg *Config, r *record, active func() int) *recorder {
	return &recorder{cfg: cfg, session: r.session(), run: r.id(), agent: r.Agent, delegated: r.ParentId != nil, active: active}
}

type pieceKind int

const (
	textPiece pieceKind = iota
	thinkingPiece
	outputPiece
)

type pieceKey struct {
	kind    pieceKind
	id      ids.ID
	attempt int32
}

// Add queues events.
func (r *recorder) Add(events ...*v1.RunStreamEvent) {
	entries := make([]*v1.JournalEvent, len(events))
	var show func(*store.Tx) error
	for i, e := range events {
		entries[i] = entry(r.run, e)
		if call := e.GetToolProposal(); call != nil && r.delegated {
			show = func(tx *store.Tx) error { return showActivity(tx, r.cfg, r.run, call) }
		}
	}
	r.queue(show, entries...)
}

func (r *recorder) taint(tx *store.Tx) error {
	_, err := session.Update(tx, r.session, func(s *v1.Session) { s.Tainted = true })
	return err
}

// queue adds entries and an update, which may be nil, to the same commit.
func (r *recorder) queue(update func(*store.Tx) error, entries ...*v1.JournalEvent) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endPiece()
	r.entries = append(r.entries, entries...)
	if update != nil {
		r.updates = append(r.updates, update)
	}
	r.arm()
}

// Result queues a call's result.
func (r *recorder) Result(e *v1.JournalEvent) {
	var update func(*store.Tx) error
	if e.Event.GetToolResult().GetUntrusted() {
		update = r.taint
	}
	e.Event.RunId = r.run.Proto()
	r.queue(update, e)
}

// End queues a message of the model.
func (r *recorder) End(message *v1.JournalEvent) {
	message.Event.RunId = r.run.Proto()
	r.queue(nil, message)
}

// Stream queues more of a message that is being written.
func (r *recorder) Stream(piece loop.Piece, text string) {
	key := pieceKey{kind: textPiece, id: piece.Message, attempt: piece.Attempt}
	if piece.Thinking {
		key.kind = thinkingPiece
	}
	r.stream(key, text)
}

// Output queues live output of a call.
func (r *recorder) Output(call ids.ID, text string) {
	r.stream(pieceKey{kind: outputPiece, id: call}, text)
}

func (r *recorder) stream(key pieceKey, text string) {
	if text == "" {
		return
	}
	r.mu.Lock()
	if key != r.piece {
		r.endPiece()
		r.piece = key
	}
	r.text.WriteString(text)
	full := r.text.Len() >= pieceBytes
	r.arm()
	r.mu.Unlock()
	if full {
		_ = r.Commit(store.Lazy) // a failure leaves it queued, for a commit that is checked
	}
}

func (r *recorder) endPiece() {
	if r.text.Len() == 0 {
		return
	}
	e, piece := new(v1.RunStreamEvent), &v1.TextPiece{MessageId: r.piece.id.Proto(), Attempt: r.piece.attempt, Text: r.text.String()}
	switch r.piece.kind {
	case textPiece:
		e.Event = &v1.RunStreamEvent_Text{Text: piece}
	case thinkingPiece:
		e.Event = &v1.RunStreamEvent_Thinking{Thinking: piece}
	case outputPiece:
		e.Event = &v1.RunStreamEvent_ToolOutput{ToolOutput: &v1.ToolOutput{CallId: piece.MessageId, Text: piece.Text}}
	}
	r.entries = append(r.entries, entry(r.run, e))
	r.text.Reset()
}

func (r *recorder) arm() {
	if r.timer != nil || r.closed {
		return
	}
	wait := max(pieceInterval, time.Duration(r.active())*pieceSpacing) - time.Since(r.ticked)
	r.timer = time.AfterFunc(max(firstDelay, wait), func() {
		r.mu.Lock()
		if r.text.Len() > 0 { // a briefing must not hold back the first words
			r.ticked = time.Now()
		}
		r.mu.Unlock()
		_ = r.Commit(store.Lazy) // as in stream
	})
}

// Commit writes all that is queued.
func (r *recorder) Commit(d store.Durability) error { return r.commit(d, nil) }

// commit writes all that is queued, and then runs last, if set, in the same
// transaction. After a failure the events are still queued.
func (r *recorder) commit(d store.Durability, last func(*store.Tx) error) error {
	r.commits.Lock()
	defer r.commits.Unlock()
	r.mu.Lock()
	r.endPiece()
	if r.timer != nil {
		r.timer.Stop()
		r.timer = nil
	}
	entries, updates, closed := r.entries, r.updates, r.closed
	r.mu.Unlock()
	empty := len(entries) == 0 && len(updates) == 0 && last == nil
	if closed || empty && d == store.Lazy {
		return nil
	} else if empty {
		// The timer got here first, and SQLite syncs nothing for a commit that changes nothing.
		last = func(tx *store.Tx) error { _, err := session.Update(tx, r.session, func(*v1.Session) {}); return err }
	}
	err := r.cfg.DB.Write(context.Background(), d, func(tx *store.Tx) error {
		for _, update := range updates {
			if err := update(tx); err != nil {
				return err
			}
		}
		if err := r.cfg.Journal.Append(tx, r.session, entries...); err != nil || last == nil {
			return err
		}
		return last(tx)
	})
	if err != nil {
		r.refused.CompareAndSwap(false, last == nil)
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.keep(entries...)
	r.entries, r.updates = r.entries[len(entries):], r.updates[len(updates):]
	return nil
}

func (r *recorder) keep(entries ...*v1.JournalEvent) {
	for _, e := range entries {
		if journal.ClassOf(e.Event) == journal.Conversation {
			r.kept = append(r.kept, e)
		}
	}
}

// Refresh commits what is queued, and brings the view up to date with it.
func (r *recorder) Refresh() error {
	err := r.Commit(store.Lazy)
	for _, e := range r.take() {
		if n := len(r.view.Events); n == 0 || r.view.Events[n-1] != e { // the loop adds its answer itself
			r.view.Events = append(r.view.Events, e)
		}
	}
	return err
}

// Reload commits what is queued, and reads the view afresh.
func (r *recorder) Reload(ctx context.Context) error {
	if err := r.Commit(store.Lazy); err != nil {
		return err
	}
	view, err := r.cfg.History.Load(ctx, r.session)
	if err != nil {
		return err
	}
	r.take() // the new view has these
	if r.view == nil {
		r.view = view
	} else {
		*r.view = *view
	}
	return nil
}

// take returns the conversation's entries that were committed since it was last called.
func (r *recorder) take() []*v1.JournalEvent {
	r.mu.Lock()
	defer r.mu.Unlock()
	kept := r.kept
	r.kept = nil
	return kept
}

// close drops whatever is still queued. Nothing is written afterwards.
func (r *recorder) close() {
	r.commits.Lock()
	defer r.commits.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
}
