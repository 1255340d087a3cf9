package channel

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/approval"
	"github.com/palyra/palyra/pkg/server/channel/carrier"
	"github.com/palyra/palyra/pkg/store"
)

const (
	sendTimeout = 30 * time.Second
	fileTimeout = 5 * time.Minute
	// lastWords is how long a message that is on its way may still take when its line stops.
	lastWords = 2 * time.Second
	// keptFor is how long a message that was given up is reported, and a settled question's buttons are known.
	keptFor = 7 * 24 * time.Hour
)

// A letter is a row of channel_outbox, where its fields are explained.
type letter struct {
	position, created, due int64
	chat                   string
	parts, attempts        int
}

func (c *Config) enqueue(tx *store.Tx, channel string, m *v1.OutgoingMessage) error {
	record, err := proto.Marshal(m)
	if err != nil {
		return err
	}
	now := c.Now()
	_, insertErr := tx.Exec("INSERT INTO channel_outbox (channel, id, chat, approval, created, due, record) VALUES (?1, ?2, ?3, ?4, ?5, ?5, ?6)",
		channel, ids.Of(m.Content.Id), m.Chat, ids.Of(m.Content.Approval.GetApprovalId()), now.UnixMilli(), record)
	_, boundErr := tx.Exec(`UPDATE channel_outbox SET due = NULL, record = x'', error = ?3 WHERE position IN
		(SELECT position FROM channel_outbox WHERE channel = ?1 AND due IS NOT NULL ORDER BY position DESC LIMIT -1 OFFSET ?2)`,
		channel, MaxWaiting, fmt.Sprintf("more than %d were waiting (channel.MaxWaiting)", MaxWaiting))
	_, pruneErr := tx.Exec(`DELETE FROM channel_outbox WHERE channel = ? AND due IS NULL AND created < ?
		AND NOT EXISTS (SELECT 1 FROM approvals WHERE id = approval AND state = ?)`,
		channel, now.Add(-keptFor).UnixMilli(), v1.ApprovalState_APPROVAL_STATE_PENDING)
	return errors.Join(insertErr, boundErr, pruneErr)
}

// say has a line tell a chat something of its own. With no person, it is for a stranger.
func (l *line) say(tx *store.Tx, chat, person, markdown string) error {
	tx.OnCommit(l.outgoing.ring)
	content := &v1.Notice{Id: ids.New().Proto(), Text: l.cfg.Clean(markdown), Reply: true, CreateTime: timestamppb.New(l.cfg.Now())}
	return l.cfg.enqueue(tx, l.name, &v1.OutgoingMessage{Chat: chat, Person: person, Content: content})
}

// sendNext sends one part of one message, and returns when there is more to send. Each chat
// gets its messages in order, and one that is held up holds up no other chat. A file may take minutes, so the crew sends it.
func (l *line) sendNext(ctx context.Context) (next time.Time, _ error) {
	uploading, room := l.outgoing.atWork()
	firsts, err := store.All(ctx, l.cfg.DB, func(row store.Scanner) (m letter, err error) {
		err = row.Scan(&m.position, &m.created, &m.due, &m.chat, &m.parts, &m.attempts)
		return m, err
	}, `SELECT position, created, due, chat, parts, attempts FROM channel_outbox WHERE position IN
		(SELECT min(position) FROM channel_outbox WHERE channel = ? AND due IS NOT NULL GROUP BY chat) ORDER BY position`, l.name)
	now := l.cfg.Now()
	for _, row := range firsts {
		if uploading[row.chat] {
			continue
		}
		if at := later(time.UnixMilli(row.due), l.pacer.earliest(row.chat)); at.After(now) {
			next = sooner(next, at)
			continue
		}
		m, err := store.Record[v1.OutgoingMessage](l.cfg.DB.QueryRow(ctx, "SELECT record FROM channel_outbox WHERE position = ?", row.position))
		switch {
		case err != nil:
			return now, err
		case m.File == nil:
			return now, l.send(ctx, row, m)
		case room:
			l.assign(ctx, l.outgoing, row.chat, func() error { return l.send(ctx, row, m) })
			return now, nil
		}
	}
	return next, err
}

// send tries a letter's next part, and records what came of it.
func (l *line) send(ctx context.Context, row letter, m *v1.OutgoingMessage) error {
	wanted, err := l.stillWanted(ctx, m)
	if err != nil {
		return err
	}
	var more bool
	var failure error
	if wanted {
		more, failure = l.sendPart(ctx, m, row.parts)
	}
	if failure != nil && ctx.Err() != nil {
		return nil // the next line tries again
	}
	return l.cfg.DB.Write(context.WithoutCancel(ctx), store.Lazy, func(tx *store.Tx) error {
		switch {
		case !wanted:
			return finish(tx, row, m)
		case failure != nil:
			return l.recordFailure(tx, row, m, failure)
		case more:
			_, err := tx.Exec("UPDATE channel_outbox SET parts = parts + 1, attempts = 0, error = '' WHERE position = ?", row.position)
			return err
		}
		return errors.Join(finish(tx, row, m), l.recordSent(tx))
	})
}

// stillWanted reports false for a question that has been answered, and for a person who is no longer heard.
func (l *line) stillWanted(ctx context.Context, m *v1.OutgoingMessage) (bool, error) {
	if m.Content == nil { // it has just been given up
		return false, nil
	}
	if m.Person != "" {
		stored, err := findChannel(ctx, l.cfg.DB, l.name)
		if err != nil || !hears(stored.Channel, m.Chat, m.Person) {
			return false, err
		}
	}
	if m.Content.Approval == nil {
		return true, nil
	}
	a, err := approval.Find(l.cfg.DB, ids.Of(m.Content.Approval.ApprovalId))
	if errors.Is(err, fault.ErrNotFound) {
		return false, nil
	}
	return a.GetState() == v1.ApprovalState_APPROVAL_STATE_PENDING, err
}

func (l *line) sendPart(ctx context.Context, m *v1.OutgoingMessage, sent int) (more bool, _ error) {
	service, err := l.carrier(ctx)
	if err != nil {
		return false, err
	}
	timeout := sendTimeout
	if m.File != nil {
		timeout = fileTimeout
		if m.File.Data, err = l.cfg.Artifacts.Read(ids.Of(m.Content.SessionId), m.File.Artifact); err != nil {
			m.Content.Text = "A file could not be sent, since it has been deleted with its session."
			m.File = nil
		}
	}
	parts := service.Parts(m)
	if sent >= len(parts) {
		return false, nil
	}
	// A request that is cut off may have arrived, and would then be repeated. So it gets a moment to end.
	request, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWords, cancel) })()
	l.pacer.spend(m.Chat, service.Pace(m.Chat), l.cfg.Now())
	return sent+1 < len(parts), parts[sent](request)
}

// finish takes a letter out of the outbox. Of a question, what its buttons need stays.
func finish(tx *store.Tx, row letter, m *v1.OutgoingMessage) error {
	if len(m.Buttons) == 0 {
		_, err := tx.Exec("DELETE FROM channel_outbox WHERE position = ? AND due IS NOT NULL", row.position)
		return err
	}
	record, err := proto.Marshal(&v1.OutgoingMessage{Chat: m.Chat, Person: m.Person, Buttons: m.Buttons})
	if err == nil {
		_, err = tx.Exec("UPDATE channel_outbox SET due = NULL, error = '', record = ? WHERE position = ?", record, row.position)
	}
	return err
}

func (l *line) recordSent(tx *store.Tx) error {
	_, err := tx.Exec("UPDATE channels SET sent = ? WHERE name = ?", l.cfg.Now().UnixMilli(), l.name)
	return err
}

func (l *line) recordFailure(tx *store.Tx, row letter, m *v1.OutgoingMessage, failure error) (err error) {
	now := l.cfg.Now()
	why := l.cfg.Clean(failure.Error())
	hopeless := isFinal(failure) || now.Sub(time.UnixMilli(row.created)) > MaxDeliveryTime
	if forStranger := m.Chat != "" && m.Person == ""; hopeless && forStranger {
		return finish(tx, row, m)
	}
	if hopeless || row.attempts == 0 {
		l.cfg.Log.Warn("a channel cannot send", "channel", l.name, "error", why, "given_up", hopeless)
	}
	if hopeless {
		_, err = tx.Exec("UPDATE channel_outbox SET due = NULL, record = x'', error = ? WHERE position = ?", why, row.position)
		return err
	}
	l.pacer.hold(now.Add(heldFor(failure)))
	_, err = tx.Exec("UPDATE channel_outbox SET due = ?, attempts = attempts + 1, error = ? WHERE position = ? AND due IS NOT NULL",
		now.Add(restAfter(row.attempts, failure)).UnixMilli(), why, row.position)
	return err
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// sooner takes the zero time in a for never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}

// A pacer keeps a channel inside its service's rate limits.
type pacer struct {
	mu sync.Mutex // guards the rest
	// held is when the service wants to hear from the channel again.
	held time.Time
	// chats are those that have been sent to lately.
	chats map[string]allowance
}

// An allowance is full again at rested, and has room for one more message from free on.
type allowance struct{ free, rested time.Time }

func (p *pacer) hold(until time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held = later(p.held, until)
}

func (p *pacer) earliest(chat string) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return later(p.held, p.chats[chat].free)
}

func (p *pacer) spend(chat string, pace carrier.Pace, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.chats == nil {
		p.chats = map[string]allowance{}
	}
	maps.DeleteFunc(p.chats, func(_ string, a allowance) bool { return a.rested.Before(now) })
	rested := later(p.chats[chat].rested, now).Add(pace.Interval)
	p.chats[chat] = allowance{rested: rested, free: rested.Add(-time.Duration(pace.Burst-1) * pace.Interval)}
}
