package channel

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/safety/approval"
	"github.com/palyra/palyra/pkg/server/channel/carrier"
	"github.com/palyra/palyra/pkg/store"
)

const (
	// rememberedFor is longer than a service keeps a message, and shorter than it takes to use a key again.
	rememberedFor = 3 * 24 * time.Hour
	// hearTimeout bounds the work on one message, such as a download or a /compact.
	hearTimeout   = 5 * time.Minute
	downloadTries = 3
)

// Message stores what a paired person wrote, with the id of the run that it will start.
func (e *ear) Message(ctx context.Context, in *v1.IncomingMessage) error {
	stored, err := findChannel(ctx, e.cfg.DB, e.name)
	if err != nil {
		return err
	}
	if !hears(stored.Channel, in.Chat, in.Person.Key) {
		return e.turnAway(ctx, stored, in)
	}
	in.RunId = ids.New().Proto()
	in.Text = e.cfg.Clean(in.Text)
	for _, quote := range in.Quotes {
		quote.Data = []byte(e.cfg.Clean(string(quote.Data)))
	}
	record, err := proto.Marshal(in)
	if err != nil {
		return err
	}
	now := e.cfg.Now()
	return e.cfg.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		tx.OnCommit(e.incoming.ring)
		_, pruneErr := tx.Exec("DELETE FROM channel_inbox WHERE channel = ? AND state = 2 AND created < ?", e.name, now.Add(-rememberedFor).UnixMilli())
		_, insertErr := tx.Exec("INSERT OR IGNORE INTO channel_inbox VALUES (NULL, ?, ?, 0, ?, ?)", e.name, in.Key, now.UnixMilli(), record)
		return errors.Join(pruneErr, insertErr)
	})
}

// A heard message is a row of channel_inbox, with the place of its chat.
type heard struct {
	*v1.IncomingMessage
	position, created int64
	// pieces are the positions of the later messages that have been added to it.
	pieces []int64
	// begun says that an earlier daemon began to deal with it.
	begun bool
	place *v1.ChatPlace
}

func (m *heard) isCommand() bool { return strings.HasPrefix(m.Text, "/") }

// hearNext takes up the oldest message whose turn has come in its chat, and returns
// when to look again, or the zero time for when the bell rings. No chat waits for another's message.
func (l *line) hearNext(ctx context.Context) (next time.Time, _ error) {
	passed, room := l.incoming.atWork()
	for after := int64(0); room; {
		page, err := l.heardAfter(ctx, after)
		if err != nil || len(page) == 0 {
			return next, err
		}
		after = page[len(page)-1].position
		for _, m := range page {
			if passed[m.Chat] {
				continue
			}
			passed[m.Chat] = true
			wait, err := l.gather(ctx, m)
			if err != nil {
				return next, err
			}
			if wait <= 0 {
				l.assign(ctx, l.incoming, m.Chat, func() error { return l.dealWith(ctx, m) })
				return l.cfg.Now(), nil
			}
			next = sooner(next, l.cfg.Now().Add(wait))
		}
	}
	return next, nil
}

// dealWith takes a message from its beginning to its end. After an error it is still in the inbox.
func (l *line) dealWith(ctx context.Context, m *heard) error {
	stored, err := findChannel(ctx, l.cfg.DB, l.name)
	if err != nil {
		return err
	}
	if m.place, err = l.placeOf(ctx, stored.Channel, m.Chat); err != nil {
		return err
	}
	var reply string
	if hears(stored.Channel, m.Chat, m.Person.Key) {
		if err := l.begin(ctx, m); err != nil {
			return err
		}
		reply, err = l.hear(ctx, m)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		reply = "That did not work:\n\n" + text.Fenced("", err.Error())
	}
	return l.cfg.DB.Write(ctx, store.Lazy, func(tx *store.Tx) error { return l.end(tx, m, reply) })
}

// placeOf returns where a chat is. If its session or its folder is gone, it begins as a new chat does.
func (l *line) placeOf(ctx context.Context, c *v1.ChatChannel, chat string) (*v1.ChatPlace, error) {
	fresh := &v1.ChatPlace{Agent: c.Agent, Model: c.Model, Workspace: c.Workspace}
	place, err := store.Record[v1.ChatPlace](l.cfg.DB.QueryRow(ctx, "SELECT record FROM channel_chats WHERE channel = ? AND chat = ?", l.name, chat))
	if err == nil && place.SessionId != nil {
		_, err = session.Get(ctx, l.cfg.DB, ids.Of(place.SessionId))
	}
	if errors.Is(err, sql.ErrNoRows) || errors.Is(err, fault.ErrNotFound) {
		return fresh, nil
	}
	if err == nil && place.SessionId == nil && !isFolder(place.Workspace) {
		place.Workspace = fresh.Workspace
	}
	return place, err
}

// begin settles on disk what belongs to a message, and whether it is a prompt or an answer, so that it is the same after a crash.
func (l *line) begin(ctx context.Context, m *heard) error {
	if m.begun {
		return nil
	}
	l.readAsAnswer(ctx, m)
	record, err := proto.Marshal(m.IncomingMessage)
	if err != nil {
		return err
	}
	return l.cfg.DB.Write(ctx, store.Lazy, func(tx *store.Tx) error {
		_, err := tx.Exec("UPDATE channel_inbox SET state = 1, record = ? WHERE position = ?", record, m.position)
		for _, piece := range m.pieces {
			err = errors.Join(err, dealtWith(tx, piece))
		}
		return err
	})
}

// hear acts on a message, and returns what to say to it. A run's answer comes later, as a notice.
func (l *line) hear(ctx context.Context, m *heard) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, hearTimeout)
	defer cancel()
	if m.Problem != "" {
		return m.Problem, nil
	}
	if m.Response != nil {
		_, err := l.cfg.Runs.Decide(ctx, m.Response)
		if m.begun && errors.Is(err, approval.ErrSettled) {
			err = nil
		}
		return "", err
	}
	if m.begun {
		if r, err := l.cfg.Runs.Get(ctx, ids.Of(m.RunId)); err == nil {
			if !r.Background {
				m.place.SessionId = r.SessionId
				m.place.Workspace = r.Workspace
				m.place.Agent = "" // the session has it now
			}
			return "", nil
		}
		if m.isCommand() { // a second /undo would take back a second turn
			return "Palyra stopped during this command, and does not repeat it unasked:\n\n" + text.Fenced("", m.Text), nil
		}
	}
	message := &v1.MessageEnvelope{Text: m.Text, Attachments: m.Quotes, Untrusted: m.attachments() > 0}
	room := MaxFilesBytes
	for _, file := range m.Files {
		data, err := l.download(ctx, file.Artifact)
		if err != nil {
			return "", fmt.Errorf("the file could not be fetched, so send it again: %w", err)
		}
		if room -= len(data); room < 0 {
			return "", fault.Limit("these files are over %d MiB together (channel.MaxFilesBytes); send fewer at a time", MaxFilesBytes>>20)
		}
		message.Attachments = append(message.Attachments, &v1.Attachment{Name: file.Name, Data: data})
	}
	req := &v1.RunRequest{Message: message, RunId: m.RunId, Notify: addressOf(l.name, m.IncomingMessage)}
	return l.cfg.Messenger.Hear(ctx, l.cfg.API, m.place, req)
}

func (l *line) chatter(ctx context.Context) (carrier.Chatter, error) {
	service, err := l.carrier(ctx)
	if err != nil {
		return nil, err
	}
	chatter, chats := service.(carrier.Chatter)
	if !chats {
		return nil, fault.State("the channel %s has no chats", l.name)
	}
	return chatter, nil
}

func (l *line) download(ctx context.Context, file string) ([]byte, error) {
	chatter, err := l.chatter(ctx)
	if err != nil {
		return nil, err
	}
	for try := 1; ; try++ {
		data, err := chatter.Download(ctx, file)
		if err == nil || isFinal(err) || try == downloadTries {
			return data, err
		}
		sleep(ctx, restAfter(try-1, err))
	}
}

// end records in one step that a message is dealt with, where its chat now is, and the reply.
func (l *line) end(tx *store.Tx, m *heard, reply string) error {
	place, err := proto.Marshal(m.place)
	if err != nil {
		return err
	}
	_, placeErr := tx.Exec("INSERT OR REPLACE INTO channel_chats VALUES (?, ?, coalesce(?, x''))", l.name, m.Chat, place)
	if reply != "" {
		err = l.say(tx, m.Chat, m.Person.Key, reply)
	}
	return errors.Join(err, placeErr, dealtWith(tx, m.position))
}

func dealtWith(tx *store.Tx, position int64) error {
	_, err := tx.Exec("UPDATE channel_inbox SET state = 2, record = x'' WHERE position = ?", position)
	return err
}
