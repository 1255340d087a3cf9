package loop

import (
	"strings"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/base/text"
)

// draft is a message while it streams into the journal.
type draft struct {
	record   Recorder
	piece    Piece
	mask     *redact.Stream
	shown    bool            // this attempt has pieces
	answer   strings.Builder // its text so far
	began    time.Time
	firstOut time.Duration
}

func (l *Loop) newDraft() *draft {
	return &draft{
		record: l.cfg.Record,
		piece:  Piece{Message: ids.New(), Attempt: 1},
		mask:   l.cfg.Redactor.Stream(),
		began:  time.Now(),
	}
}

func (d *draft) add(delta string, thinking bool) {
	if d.firstOut == 0 {
		d.firstOut = time.Since(d.began)
	}
	if thinking != d.piece.Thinking {
		d.flush()
		d.piece.Thinking = thinking
	}
	d.show(d.mask.Push(delta))
}

func (d *draft) flush() { d.show(d.mask.Flush()) }

func (d *draft) show(masked string) {
	masked = text.Valid(masked)
	if masked == "" {
		return
	}
	d.shown = true
	if !d.piece.Thinking {
		d.answer.WriteString(masked)
	}
	d.record.Stream(d.piece, masked)
}

// discard voids the attempt, and begins the next.
func (d *draft) discard() {
	d.mask.Flush()
	if d.shown {
		d.record.Add(Discard(d.piece.Message.Proto(), d.piece.Attempt))
	}
	d.piece.Attempt++
	d.shown = false
	d.answer.Reset()
}

// Discard returns the event that voids the pieces of one attempt at a message.
func Discard(message *v1.CanonicalId, attempt int32) *v1.RunStreamEvent {
	return &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Discard{Discard: &v1.Discard{MessageId: message, Attempt: attempt}}}
}

func (d *draft) end(message *v1.ModelMessage, modelName string, interrupted bool) *v1.JournalEvent {
	end := &v1.MessageEnd{MessageId: d.piece.Message.Proto(), Attempt: d.piece.Attempt, Model: modelName, Interrupted: interrupted}
	return &v1.JournalEvent{
		Event:   &v1.RunStreamEvent{Event: &v1.RunStreamEvent_MessageEnd{MessageEnd: end}},
		Message: message,
	}
}
