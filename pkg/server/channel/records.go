package channel

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/store"
)

func readChannels(ctx context.Context, q store.Querier) ([]*v1.StoredChannel, error) {
	return store.All(ctx, q, store.Record[v1.StoredChannel], "SELECT record FROM channels ORDER BY name")
}

func findChannel(ctx context.Context, q store.Querier, name string) (*v1.StoredChannel, error) {
	stored, err := store.Record[v1.StoredChannel](q.QueryRow(ctx, "SELECT record FROM channels WHERE name = ?", strings.ToLower(name)))
	if errors.Is(err, sql.ErrNoRows) {
		return nil, fault.NotFound("there is no channel %.70q; `palyra channels list` shows them, and `palyra channels add` adds one", name)
	}
	return stored, err
}

func saveChannel(tx *store.Tx, stored *v1.StoredChannel) error {
	record, err := proto.Marshal(stored)
	if err != nil {
		return err
	}
	_, err = tx.Exec("INSERT INTO channels (name, record) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET record = ?2", stored.Channel.Name, record)
	return err
}

// change applies fn to a channel, and saves it.
func (c *Config) change(ctx context.Context, name string, fn func(*store.Tx, *v1.StoredChannel) error) (stored *v1.StoredChannel, _ error) {
	err := c.DB.Write(ctx, store.Synced, func(tx *store.Tx) (err error) {
		if stored, err = findChannel(ctx, tx, name); err != nil {
			return err
		}
		if err := fn(tx, stored); err != nil {
			return err
		}
		return saveChannel(tx, stored)
	})
	return stored, err
}

func holds(peers []*v1.ChannelPeer, key string) bool {
	return slices.ContainsFunc(peers, func(p *v1.ChannelPeer) bool { return p.Key == key })
}

// All returns the channels, with how each is doing. It needs no daemon.
func All(ctx context.Context, q store.Querier) ([]*v1.ChatChannel, error) {
	stored, err := readChannels(ctx, q)
	all := make([]*v1.ChatChannel, len(stored))
	for i, s := range stored {
		all[i] = s.Channel
		err = errors.Join(err, addHealth(ctx, q, s.Channel))
	}
	return all, err
}

func addHealth(ctx context.Context, q store.Querier, c *v1.ChatChannel) error {
	var sent int64
	var givenUp int
	var listening, sending, lost string
	err := q.QueryRow(ctx, `SELECT sent, listen_error,
			(SELECT count(*) FROM channel_outbox WHERE channel = name AND due IS NOT NULL),
			(SELECT coalesce(max(error), '') FROM channel_outbox WHERE channel = name AND due IS NOT NULL),
			(SELECT count(*) FROM channel_outbox WHERE channel = name AND due IS NULL AND error != ''),
			coalesce((SELECT error FROM channel_outbox WHERE channel = name AND due IS NULL AND error != '' ORDER BY position DESC), '')
		FROM channels WHERE name = ?`, c.Name).Scan(&sent, &listening, &c.Waiting, &sending, &givenUp, &lost)
	if sent != 0 {
		c.SendTime = timestamppb.New(time.UnixMilli(sent))
	}
	switch {
	case c.Paused:
	case sending != "":
		c.Problem = "it cannot send, and tries again: " + sending
	case listening != "":
		c.Problem = "it cannot listen, and tries again: " + listening
	case givenUp > 0:
		c.Problem = fmt.Sprintf("it gave up %d of its messages: %s", givenUp, lost)
	case c.Kind == telegramKind && len(c.People) == 0:
		c.Problem = nobodyPaired(c)
	}
	return err
}

func nobodyPaired(c *v1.ChatChannel) string {
	return fmt.Sprintf("nobody is paired yet: write to %s in Telegram, and confirm its code with `palyra channels pair CODE`", c.Address)
}

// AfterRestore pauses the channels of a restored database and empties their queues, and returns how many it paused.
// The daemon that made the backup may have sent what waits here, and people may have been unpaired since.
func AfterRestore(ctx context.Context, db *store.DB) (count int, _ error) {
	err := db.Write(ctx, store.Synced, func(tx *store.Tx) error {
		all, err := readChannels(ctx, tx)
		for _, stored := range all {
			if !stored.Channel.Paused {
				count++
			}
			stored.Channel.Paused = true
			stored.Codes = nil
			err = errors.Join(err, saveChannel(tx, stored))
		}
		for _, table := range []string{"channel_outbox", "channel_inbox", "notices"} {
			_, failure := tx.Exec("DELETE FROM " + table)
			err = errors.Join(err, failure)
		}
		return err
	})
	return count, err
}
