package channel

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/store"
)

// newCode returns eight characters, none of which looks like another.
func newCode() string {
	const alphabet = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"
	code := make([]byte, 8)
	_, _ = rand.Read(code) // it never fails
	for i, b := range code {
		code[i] = alphabet[int(b)%len(alphabet)]
	}
	return string(code)
}

func (c *Config) openCodes(stored *v1.StoredChannel) []*v1.PairingCode {
	return slices.DeleteFunc(stored.Codes, func(p *v1.PairingCode) bool { return !p.ExpireTime.AsTime().After(c.Now()) })
}

// turnAway deals with a message that is not heard, of which nothing is kept. A stranger gets a code, once in its
// lifetime. In a group the bot stays silent, and a paired person gets the group's code in their own chat.
func (l *line) turnAway(ctx context.Context, stored *v1.StoredChannel, in *v1.IncomingMessage) error {
	peer, chat, person := in.Person, in.Chat, ""
	if in.Group != nil {
		if !holds(stored.Channel.People, in.Person.Key) {
			return nil
		}
		peer, chat, person = in.Group, in.Person.Key, in.Person.Key
	}
	open := l.cfg.openCodes(stored)
	has := slices.ContainsFunc(open, func(p *v1.PairingCode) bool { return p.Peer.Key == peer.Key })
	if has || len(open) >= MaxCodes && person == "" {
		return nil
	}
	code := &v1.PairingCode{Code: newCode(), Peer: peer, Group: in.Group != nil, ExpireTime: timestamppb.New(l.cfg.Now().Add(CodeLifetime))}
	why := "This bot answers only people whom its owner has paired. If that is you,"
	if code.Group {
		why = "The bot is off in this group:\n\n" + text.Fenced("", peer.Name) + "\n\nAll its members would see the answers there. To turn it on,"
	}
	_, err := l.cfg.change(ctx, l.name, func(tx *store.Tx, stored *v1.StoredChannel) error {
		stored.Codes = append(l.cfg.openCodes(stored), code)
		const how = "%s run this on Palyra's machine within %.0f minutes:\n\n```\npalyra channels pair %s\n```"
		return l.say(tx, chat, person, fmt.Sprintf(how, why, CodeLifetime.Minutes(), code.Code))
	})
	return err
}

// Pair confirms a code, which then is used up.
func (h *Hub) Pair(ctx context.Context, code string) (*v1.PairChannelResponse, error) {
	code = strings.ToUpper(strings.TrimSpace(code))
	var paired *v1.PairChannelResponse
	err := h.cfg.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		all, err := readChannels(ctx, tx)
		if err != nil {
			return err
		}
		for _, stored := range all {
			stored.Codes = h.cfg.openCodes(stored)
			at := slices.IndexFunc(stored.Codes, func(p *v1.PairingCode) bool { return p.Code == code })
			if at < 0 {
				continue
			}
			found := stored.Codes[at]
			stored.Codes = slices.Delete(stored.Codes, at, at+1)
			paired = &v1.PairChannelResponse{Channel: stored.Channel.Name, Peer: found.Peer, Group: found.Group}
			return h.admit(tx, stored, found)
		}
		const why = "no open code is %.20q. A code is good once, for %.0f minutes (channel.CodeLifetime); after that, write to the bot for a new one"
		return fault.NotFound(why, code, CodeLifetime.Minutes())
	})
	return paired, err
}

func (h *Hub) admit(tx *store.Tx, stored *v1.StoredChannel, code *v1.PairingCode) error {
	c := stored.Channel
	if code.Group {
		c.Groups = joined(c.Groups, []*v1.ChannelPeer{code.Peer})
		return saveChannel(tx, stored)
	}
	c.People = joined(c.People, []*v1.ChannelPeer{code.Peer})
	err := saveChannel(tx, stored)
	if l := h.line(c.Name); l != nil {
		err = errors.Join(err, l.say(tx, code.Peer.Key, code.Peer.Key, "You are paired. Write what you would like done, or /help."))
	}
	return err
}

// Unpair stops hearing a person or a group, by key or by name.
func (h *Hub) Unpair(ctx context.Context, req *v1.UnpairChannelRequest) (gone *v1.ChannelPeer, _ error) {
	meant := func(p *v1.ChannelPeer) bool {
		return p.Key == req.Peer || p.Name != "" && strings.EqualFold(strings.TrimPrefix(p.Name, "@"), strings.TrimPrefix(req.Peer, "@"))
	}
	_, err := h.cfg.change(ctx, req.Channel, func(_ *store.Tx, stored *v1.StoredChannel) error {
		c := stored.Channel
		found := slices.DeleteFunc(slices.Concat(c.People, c.Groups), func(p *v1.ChannelPeer) bool { return !meant(p) })
		if len(found) == 0 {
			return fault.NotFound("the channel %s has no person or group %.70q; `palyra channels list` shows them", c.Name, req.Peer)
		} else if len(found) > 1 {
			return fault.Invalid("several are named %.70q; give the number that `palyra channels list` shows", req.Peer)
		}
		gone = found[0]
		c.People = slices.DeleteFunc(c.People, meant)
		c.Groups = slices.DeleteFunc(c.Groups, meant)
		return nil
	})
	return gone, err
}
