// Package journal is the truth about each session: an append-only log of events,
// each hashed together with the one before it. The model's context, the
// transcript and exports are views of it. Nothing here rewrites an event.
package journal

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/store"
)

// format is the version of a stored row: a JournalEvent in the protobuf wire
// format, hashed as row.sum says.
const format = 1

// CrashGap is how many cursors to skip in a session that was active at a crash.
// A power cut can lose events that were not synced, after clients saw them.
const CrashGap = 1 << 20

// Class says which views need an event. The numbers are stored.
type Class int

// The classes. Each view reads its own class and those above.
const (
	Piece        Class = 0 // streamed text and output, which a later event repeats whole
	Transcript   Class = 1 // shown to people
	Conversation Class = 2 // needed to build the model's context, or to resume a call
)

// ClassOf returns the class of an event.
func ClassOf(e *v1.RunStreamEvent) Class {
	switch e.GetEvent().(type) {
	case *v1.RunStreamEvent_Text, *v1.RunStreamEvent_Thinking, *v1.RunStreamEvent_ToolOutput, *v1.RunStreamEvent_Discard:
		return Piece
	case *v1.RunStreamEvent_Status, *v1.RunStreamEvent_Usage, *v1.RunStreamEvent_Log, *v1.RunStreamEvent_Plan, *v1.RunStreamEvent_ToolProposal:
		return Transcript
	case *v1.RunStreamEvent_Subtask:
		if e.GetSubtask().GetActivity() != "" {
			return Piece
		}
		return Transcript
	default:
		return Conversation
	}
}

// Journal holds the logs of all sessions.
type Journal struct {
	db       *store.DB
	observe  func(*v1.RunStreamEvent) // may be nil
	redactor *redact.Redactor         // may be nil
	onWatch  func(session ids.ID)     // may be nil

	mu       sync.Mutex // guards watchers, and the fields of each
	watchers map[ids.ID]map[*watcher]struct{}
}

// New returns the journal in db.
func New(db *store.DB) *Journal {
	return &Journal{db: db, watchers: map[ids.ID]map[*watcher]struct{}{}}
}

// Observe has fn told of each new event once it is committed. fn must not
// block. Call Observe before anything is appended.
func (j *Journal) Observe(fn func(*v1.RunStreamEvent)) { j.observe = fn }

// row is an event as it is stored.
type row struct {
	session ids.ID
	cursor  uint64
	run     ids.ID
	class   Class
	format  int
	body    []byte
}

// sum hashes the stored bytes, never a message encoded again: protobuf does not
// promise the same bytes twice.
func (r row) sum(previous []byte) []byte {
	h := sha256.New()
	for _, n := range []uint64{uint64(r.format), r.cursor, uint64(r.class)} {
		h.Write(binary.BigEndian.AppendUint64(nil, n))
	}
	for _, field := range [][]byte{previous, []byte(r.session), []byte(r.run), r.body} {
		h.Write(binary.BigEndian.AppendUint64(nil, uint64(len(field))))
		h.Write(field)
	}
	return h.Sum(nil)
}

// Append adds events to a session, filling in the session, cursor and time of
// each. Watchers get the very same messages once tx commits, so the caller must
// not change them afterwards.
func (j *Journal) Append(tx *store.Tx, session ids.ID, events ...*v1.JournalEvent) error {
	if j.observe != nil {
		tx.OnCommit(func() {
			for _, e := range events {
				j.observe(e.Event)
			}
		})
	}
	return j.Copy(tx, session, events...)
}

// Copy is Append for events that are not new, because another session has them.
func (j *Journal) Copy(tx *store.Tx, session ids.ID, events ...*v1.JournalEvent) error {
	if len(events) == 0 {
		return nil
	}
	cursor, hash, err := head(context.Background(), tx, session)
	if err != nil {
		return err
	}
	size := 0
	for _, e := range events {
		cursor += 1 + e.Skipped
		e.Event.SessionId, e.Event.Cursor = session.Proto(), cursor
		if e.Event.Time == nil {
			e.Event.Time = timestamppb.Now()
		}
		r := row{session: session, cursor: cursor, run: ids.Of(e.Event.RunId), class: ClassOf(e.Event), format: format}
		if r.body, err = proto.Marshal(e); err != nil {
			return fmt.Errorf("encode an event: %w", err)
		}
		hash, size = r.sum(hash), size+len(r.body)
		if _, err := tx.Exec("INSERT INTO journal VALUES (?, ?, ?, ?, ?, ?, ?)", session, cursor, r.run, r.class, r.format, r.body, hash); err != nil {
			return fmt.Errorf("append to the journal: %w", err)
		}
	}
	if _, err := tx.Exec("INSERT OR REPLACE INTO journal_heads VALUES (?, ?, ?)", session, cursor, hash); err != nil {
		return fmt.Errorf("append to the journal: %w", err)
	}
	tx.OnCommit(func() { j.publish(session, events, size) })
	return nil
}

// Head returns the cursor of a session's last event, or zero.
func Head(ctx context.Context, q store.Querier, session ids.ID) (uint64, error) {
	cursor, _, err := head(ctx, q, session)
	return cursor, err
}

func head(ctx context.Context, q store.Querier, session ids.ID) (cursor uint64, hash []byte, err error) {
	err = q.QueryRow(ctx, "SELECT cursor, hash FROM journal_heads WHERE session = ?", session).Scan(&cursor, &hash)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, nil, nil
	}
	return cursor, hash, err
}

// Shorten removes a few events from the end of a deleted session's log, and reports whether any are left.
// What is left is a whole chain, so a check that runs meanwhile finds no fault.
func Shorten(tx *store.Tx, session ids.ID) (more bool, _ error) {
	const atOnce = 4
	var cursor uint64
	var hash []byte
	err := tx.QueryRow(context.Background(),
		"SELECT cursor, hash FROM journal WHERE session = ? ORDER BY cursor DESC LIMIT 1 OFFSET ?", session, atOnce).Scan(&cursor, &hash)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		_, err = tx.Exec("DELETE FROM journal_heads WHERE session = ?", session)
	case err == nil:
		_, err = tx.Exec("UPDATE journal_heads SET cursor = ?, hash = ? WHERE session = ?", cursor, hash, session)
	}
	if err == nil {
		_, err = tx.Exec("DELETE FROM journal WHERE session = ? AND cursor > ?", session, cursor)
	}
	return cursor > 0, err
}
