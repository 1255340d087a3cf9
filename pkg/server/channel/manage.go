package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/vault"
	"github.com/palyra/palyra/pkg/server/channel/carrier"
	"github.com/palyra/palyra/pkg/server/channel/webhook"
	"github.com/palyra/palyra/pkg/store"
)

// checkTimeout is how long a person waits for a service that is being tried.
const checkTimeout = 20 * time.Second

// Create adds a channel, once its service has accepted the settings.
func (h *Hub) Create(ctx context.Context, req *v1.CreateChannelRequest) (*v1.CreateChannelResponse, error) {
	c, err := draft(req.Channel)
	if err != nil {
		return nil, err
	}
	if err := h.cfg.Vet(c); err != nil {
		return nil, err
	}
	settings, err := settingsOf(req)
	if err != nil {
		return nil, err
	}
	res := &v1.CreateChannelResponse{Channel: c}
	if c.Kind == webhookKind && settings.Token == "" {
		settings.Token = webhook.NewSecret()
		res.Secret = settings.Token
	}
	facts, err := check(ctx, h.cfg.connect(c.Kind, settings))
	if err != nil {
		return nil, fault.Invalid("the channel was not added: %s", without(err.Error(), settings.Token))
	}
	c.Address = facts.Address
	c.CreateTime = timestamppb.New(h.cfg.Now())
	res.Notes = facts.Notes

	stored := &v1.StoredChannel{Channel: c}
	secrets := map[string]string{urlSecret: settings.URL, tokenSecret: settings.Token}
	if c.Kind == telegramKind { // its server is no secret, and must not be masked as one
		stored.Server = settings.URL
		delete(secrets, urlSecret)
	}
	h.changing.Lock()
	defer h.changing.Unlock()
	err = h.cfg.Vault.Write(ctx, scopeOf(c.Name), secrets, func(tx *store.Tx) error { return insert(ctx, tx, stored, req.Replace) })
	if err != nil {
		return nil, err
	}
	h.open(c)
	return res, nil
}

// without keeps a token that the vault does not know yet out of an error.
func without(message, token string) string {
	if token == "" {
		return message
	}
	return strings.ReplaceAll(message, token, "[the token]")
}

func check(ctx context.Context, c carrier.Carrier) (carrier.Facts, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	return c.Check(ctx)
}

func insert(ctx context.Context, tx *store.Tx, stored *v1.StoredChannel, replace bool) error {
	all, err := readChannels(ctx, tx)
	if err != nil {
		return err
	}
	c := stored.Channel
	others := 0
	for _, old := range all {
		switch old := old.Channel; {
		case old.Name != c.Name && c.Kind == telegramKind && old.Address == c.Address:
			return fault.Exists("the channel %s has the bot %s already, and a bot can have only one reader", old.Name, c.Address)
		case old.Name != c.Name:
			others++
		case !replace || old.Kind != c.Kind:
			return fault.Exists("a channel is named %s already; choose another --name, or give the same kind of channel new settings with --replace", c.Name)
		default:
			c.People = joined(old.People, c.People)
			c.Groups = joined(old.Groups, c.Groups)
		}
	}
	if others >= MaxChannels {
		return fault.Limit("there are %d channels already (channel.MaxChannels); remove one", MaxChannels)
	}
	return errors.Join(saveChannel(tx, stored), hurry(tx, c.Name))
}

func joined(peers, more []*v1.ChannelPeer) []*v1.ChannelPeer {
	for _, p := range more {
		if !holds(peers, p.Key) {
			peers = append(peers, p)
		}
	}
	return peers
}

// hurry has what waits for a channel tried at once, and forgets what went wrong before.
func hurry(tx *store.Tx, name string) error {
	_, err := tx.Exec("UPDATE channel_outbox SET error = '', attempts = 0, due = iif(due IS NULL, NULL, 0) WHERE channel = ?", name)
	return err
}

// List returns the channels.
func (h *Hub) List(ctx context.Context) ([]*v1.ChatChannel, error) { return All(ctx, h.cfg.DB) }

// Test sends a message past the outbox, so that its caller learns what became of it.
func (h *Hub) Test(ctx context.Context, name string) (notes []string, _ error) {
	stored, err := findChannel(ctx, h.cfg.DB, name)
	if err != nil {
		return nil, err
	}
	c := stored.Channel
	l := h.line(c.Name)
	if l == nil {
		return nil, fault.State("the channel is paused; run `palyra channels resume %s`", c.Name)
	}
	notes, err = l.test(ctx, c)
	if err != nil {
		return nil, fault.State("the channel %s does not work: %v", c.Name, err)
	}
	err = h.cfg.DB.Write(ctx, store.Lazy, func(tx *store.Tx) error {
		tx.OnCommit(l.outgoing.ring)
		return errors.Join(hurry(tx, c.Name), l.recordSent(tx))
	})
	if err = cmp.Or(err, addHealth(ctx, h.cfg.DB, c)); err == nil && c.Problem != "" {
		return nil, fault.State("the channel %s has sent its test, but %s", c.Name, c.Problem)
	}
	return notes, err
}

func (l *line) test(ctx context.Context, c *v1.ChatChannel) ([]string, error) {
	service, err := l.carrier(ctx)
	if err != nil {
		return nil, err
	}
	facts, err := check(ctx, service)
	if err != nil {
		return nil, err
	}
	m, reachable := homeOf(c)
	if !reachable {
		return nil, errors.New(nobodyPaired(c))
	}
	m.Content = &v1.Notice{
		Id: ids.New().Proto(), Kind: v1.NoticeKind_NOTICE_KIND_TEST, CreateTime: timestamppb.New(l.cfg.Now()),
		Title: "Palyra reaches you here", Text: fmt.Sprintf("This is a test of the channel `%s`.", c.Name),
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	return facts.Notes, service.Parts(m)[0](ctx)
}

// Update pauses a channel, or resumes it.
func (h *Hub) Update(ctx context.Context, req *v1.UpdateChannelRequest) (*v1.ChatChannel, error) {
	if req.Paused == nil {
		return nil, fault.Invalid("say what to change: paused")
	}
	h.changing.Lock()
	defer h.changing.Unlock()
	stored, err := h.cfg.change(ctx, req.Channel, func(_ *store.Tx, stored *v1.StoredChannel) error {
		stored.Channel.Paused = *req.Paused
		return nil
	})
	if err != nil {
		return nil, err
	}
	h.open(stored.Channel)
	return stored.Channel, nil
}

// Delete removes a channel, even while the vault is locked.
func (h *Hub) Delete(ctx context.Context, name string) error {
	h.changing.Lock()
	defer h.changing.Unlock()
	stored, err := findChannel(ctx, h.cfg.DB, name)
	if err != nil {
		return err
	}
	c := stored.Channel
	h.close(c.Name)
	err = h.cfg.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		_, err := tx.Exec("DELETE FROM channels WHERE name = ?", c.Name)
		return errors.Join(err, vault.Clear(tx, scopeOf(c.Name)))
	})
	if err != nil {
		h.open(c)
	}
	return err
}
