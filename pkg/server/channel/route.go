package channel

import (
	"context"
	"errors"
	"strings"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/server/notice"
	"github.com/palyra/palyra/pkg/store"
)

// An address is a value of notify: CHANNEL, CHANNEL:CHAT, or for a group CHANNEL:CHAT:PERSON.
// The person is the one who may answer its questions.
type address struct{ channel, chat, person string }

func parseAddress(notify string) (a address) {
	var rest string
	a.channel, rest, _ = strings.Cut(strings.ToLower(notify), ":")
	a.chat, a.person, _ = strings.Cut(rest, ":")
	return a
}

// addressOf returns where the answer to a message goes.
func addressOf(channel string, in *v1.IncomingMessage) string {
	if in.Group != nil {
		return channel + ":" + in.Chat + ":" + in.Person.Key
	}
	return channel + ":" + in.Chat
}

// peerOf returns the person or the group that a chat belongs to.
func peerOf(chat string) string {
	key, _, _ := strings.Cut(chat, "/")
	return key
}

// hears reports whether a person in a chat is heard and answered.
func hears(c *v1.ChatChannel, chat, person string) bool {
	return holds(c.People, person) && (peerOf(chat) == person || holds(c.Groups, peerOf(chat)))
}

// homeOf addresses a message that is meant for no chat in particular. It reports whether anybody would get it.
func homeOf(c *v1.ChatChannel) (*v1.OutgoingMessage, bool) {
	if len(c.People) == 0 {
		return new(v1.OutgoingMessage), c.Kind != telegramKind
	}
	return &v1.OutgoingMessage{Chat: c.People[0].Key, Person: c.People[0].Key}, true
}

// in addresses a message to a, and reports whether c can take it there.
func (a address) in(c *v1.ChatChannel) (*v1.OutgoingMessage, bool) {
	m, reachable := homeOf(c)
	if c.Name != a.channel || a.chat == "" {
		return m, reachable && c.Name == a.channel
	}
	m.Chat = a.chat
	if a.person != "" {
		m.Person = a.person
	} else if holds(c.People, peerOf(a.chat)) {
		m.Person = peerOf(a.chat)
	}
	return m, hears(c, m.Chat, m.Person)
}

// A delivery is a message on its way into a channel's outbox.
type delivery struct {
	channel *v1.ChatChannel
	message *v1.OutgoingMessage
}

// route returns where a notice goes. One whose channel or chat is gone goes everywhere, so that a
// routine does not fall silent, unless it only answers somebody who is no longer heard.
func route(all []*v1.StoredChannel, n *v1.Notice) (everywhere []delivery) {
	wanted := parseAddress(n.Notify)
	if n.Principal != access.OwnerPrincipal {
		// The channels are the owner's. Of other people's work they get what may need the owner, and no chat can be chosen.
		if n.RoutineId == nil && n.Approval == nil {
			return nil
		}
		wanted.chat = ""
	}
	for _, stored := range all {
		c := stored.Channel
		if m, reachable := wanted.in(c); reachable {
			if c.Paused {
				return nil
			}
			return []delivery{{c, m}}
		}
		if m, reachable := homeOf(c); reachable && !c.Paused && !n.Reply {
			everywhere = append(everywhere, delivery{c, m})
		}
	}
	return everywhere
}

// Take puts a notice in the outbox of each channel that it is for. It is a notice.Sink's.
func (h *Hub) Take(tx *store.Tx, n *v1.Notice) error {
	all, err := readChannels(context.Background(), tx)
	for _, d := range route(all, n) {
		d.message.Content = proto.CloneOf(n)
		d.message.Content.Url = h.link(n)
		if d.channel.Kind != webhookKind {
			d.message.Buttons = buttonsFor(n)
		}
		if d.channel.Kind == telegramKind {
			d.message.Content.Text += howToReply(n.Approval.GetQuestion())
		}
		err = errors.Join(err, h.enqueue(tx, d))
	}
	return err
}

func (h *Hub) enqueue(tx *store.Tx, d delivery) error {
	tx.OnCommit(func() {
		if l := h.line(d.channel.Name); l != nil {
			l.outgoing.ring()
		}
	})
	return h.cfg.enqueue(tx, d.channel.Name, d.message)
}

func (h *Hub) link(n *v1.Notice) string {
	switch {
	case n.Approval != nil:
		return h.cfg.Console() + "#/questions/" + n.Approval.ApprovalId.GetUlid()
	case n.SessionId != nil:
		return h.cfg.Console() + "#/sessions/" + n.SessionId.Ulid
	}
	return h.cfg.Console()
}

// VetNotify refuses a value of notify that names nothing.
func VetNotify(ctx context.Context, q store.Querier, notify string) error {
	notify = strings.ToLower(strings.TrimSpace(notify))
	if notify == "" || notify == notice.Nobody {
		return nil
	}
	a := parseAddress(notify)
	stored, err := findChannel(ctx, q, a.channel)
	if errors.Is(err, fault.ErrNotFound) {
		return fault.Invalid("%v", err)
	} else if err != nil {
		return err
	}
	if _, reachable := a.in(stored.Channel); a.chat != "" && !reachable {
		return fault.Invalid("the channel %s has no paired chat %.40q; `palyra channels list` shows its people and groups", a.channel, a.chat)
	}
	return nil
}
