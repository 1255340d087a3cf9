package channel

import (
	"context"
	"strings"
	"time"
	"unicode/utf16"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/artifact"
)

// What a person sends with one tap can arrive as several messages: an album has one for each
// photo, what is forwarded comes after the comment on it, and a long text is cut up. Such a burst is one prompt.

const (
	// commentPause is how long words wait, in case they are the comment on something forwarded.
	commentPause = 300 * time.Millisecond
	// burstPause is how long a piece of a burst waits for the next.
	burstPause = time.Second
	// burstGap is the most between two pieces by the service's clock, which counts whole seconds.
	burstGap = 2 * time.Second
	// cutUnits is the least that an app puts in a message before it cuts a text, in UTF-16: half of what Telegram takes.
	cutUnits = 2048
	// lookAhead is how many later messages are searched for pieces.
	lookAhead = 100
)

func (m *heard) continues(last *heard) bool {
	if m.Album != "" && m.Album == last.Album {
		return true
	}
	return (m.Forwarded || last.mayBeCut() && m.Text != "") && m.SendTime.AsTime().Sub(last.SendTime.AsTime()) <= burstGap
}

func (m *heard) mayBeCut() bool { return len(utf16.Encode([]rune(m.Text))) >= cutUnits }

func (m *heard) attachments() int { return len(m.Quotes) + len(m.Files) }

// gather adds to a message the later pieces of its burst, and returns how long more of them may still come.
func (l *line) gather(ctx context.Context, m *heard) (time.Duration, error) {
	if m.begun || m.isCommand() && !m.mayBeCut() || m.Problem != "" {
		return 0, nil
	}
	later, err := l.heardAfter(ctx, m.position)
	last := m
	for _, next := range later {
		if next.Chat != m.Chat || next.Person.Key != m.Person.Key {
			continue
		}
		if !next.continues(last) || m.attachments()+next.attachments() > artifact.MaxCount {
			return 0, err
		}
		if last = next; next.Problem == "" { // one that cannot be taken gets its own reply
			m.Text = strings.TrimSpace(m.Text + "\n\n" + next.Text)
			m.Quotes = append(m.Quotes, next.Quotes...)
			m.Files = append(m.Files, next.Files...)
			m.pieces = append(m.pieces, next.position)
		}
	}
	pause := commentPause
	if last.Album != "" || last.Forwarded || last.mayBeCut() {
		pause = burstPause
	}
	if waited := l.cfg.Now().Sub(time.UnixMilli(last.created)); waited >= 0 { // or else the clock was set back
		return pause - waited, err
	}
	return 0, err
}

// heardAfter returns the next messages that have not been dealt with, of all chats.
func (l *line) heardAfter(ctx context.Context, position int64) ([]*heard, error) {
	return store.All(ctx, l.cfg.DB, scanHeard, `SELECT position, created, state, record FROM channel_inbox
		WHERE channel = ? AND state < 2 AND position > ? ORDER BY position LIMIT ?`, l.name, position, lookAhead)
}

func scanHeard(row store.Scanner) (m *heard, err error) {
	m = new(heard)
	m.IncomingMessage, err = store.Record[v1.IncomingMessage](store.After(row, &m.position, &m.created, &m.begun))
	return m, err
}
