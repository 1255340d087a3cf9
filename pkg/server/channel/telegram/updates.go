package telegram

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/text"
)

// These types have the fields of the Bot API's that Palyra reads.

type update struct {
	ID      int64    `json:"update_id"`
	Message *message `json:"message"`
	Press   *press   `json:"callback_query"`
}

type press struct {
	ID      string   `json:"id"`
	From    user     `json:"from"`
	Message *message `json:"message"`
	Data    string   `json:"data"`
}

type user struct {
	ID        int64  `json:"id"`
	IsBot     bool   `json:"is_bot"`
	FirstName string `json:"first_name"`
	Username  string `json:"username"`
}

type file struct {
	ID    string `json:"file_id"`
	Name  string `json:"file_name"`
	Bytes int64  `json:"file_size"`
}

type message struct {
	ID   int64 `json:"message_id"`
	From *user `json:"from"`
	Chat struct {
		ID    int64  `json:"id"`
		Type  string `json:"type"`
		Title string `json:"title"`
	} `json:"chat"`
	Thread  int64  `json:"message_thread_id"`
	InTopic bool   `json:"is_topic_message"`
	Date    int64  `json:"date"`
	Album   string `json:"media_group_id"`

	Text            string   `json:"text"`
	Entities        []entity `json:"entities"`
	Caption         string   `json:"caption"`
	CaptionEntities []entity `json:"caption_entities"`
	Photo           []file   `json:"photo"`
	Document        *file    `json:"document"`
	Location        *struct {
		Latitude  float64 `json:"latitude"`
		Longitude float64 `json:"longitude"`
	} `json:"location"`
	Buttons struct {
		Rows [][]struct {
			Data string `json:"callback_data"`
		} `json:"inline_keyboard"`
	} `json:"reply_markup"`

	// SenderChat is set when the sender hides behind a group or a channel.
	SenderChat json.RawMessage `json:"sender_chat"`
	Forwarded  json.RawMessage `json:"forward_origin"`
	ViaBot     *user           `json:"via_bot"`
	RepliesTo  *message        `json:"reply_to_message"`
	Quote      *message        `json:"quote"`

	Voice     json.RawMessage `json:"voice"`
	Audio     json.RawMessage `json:"audio"`
	Video     json.RawMessage `json:"video"`
	VideoNote json.RawMessage `json:"video_note"`
	Sticker   json.RawMessage `json:"sticker"`
	Contact   json.RawMessage `json:"contact"`
	Poll      json.RawMessage `json:"poll"`
	Rich      json.RawMessage `json:"rich_message"`
	Checklist json.RawMessage `json:"checklist"`
	Story     json.RawMessage `json:"story"`
}

// nameRunes bounds a name, which its owner chooses.
const nameRunes = 60

func (u user) peer() *v1.ChannelPeer {
	name := u.FirstName
	if u.Username != "" {
		name = "@" + u.Username
	}
	return &v1.ChannelPeer{Key: strconv.FormatInt(u.ID, 10), Name: text.Line(text.Inert(name), nameRunes)}
}

func (m *message) chatName() string {
	if m.InTopic {
		return fmt.Sprintf("%d/%d", m.Chat.ID, m.Thread)
	}
	return strconv.FormatInt(m.Chat.ID, 10)
}

// incoming returns nil for what is not a person's message to this bot.
func (m *message) incoming(me user) *v1.IncomingMessage {
	if m == nil || m.From == nil || m.From.IsBot || m.SenderChat != nil {
		return nil
	}
	in := &v1.IncomingMessage{Chat: m.chatName(), Person: m.From.peer(), Album: m.Album, SendTime: &timestamppb.Timestamp{Seconds: m.Date}}
	addressed := m.RepliesTo != nil && m.RepliesTo.From != nil && m.RepliesTo.From.ID == me.ID
	if addressed {
		in.ReplyKey = m.RepliesTo.firstButton()
	}
	if in.Forwarded = m.Forwarded != nil || m.ViaBot != nil; in.Forwarded {
		in.Quotes = quote("forwarded message", m.words())
	} else {
		words, named := withoutName(m.words(), me.Username)
		in.Text = words
		addressed = addressed || named
	}
	if m.Chat.Type != "private" {
		if !addressed {
			return nil
		}
		in.Group = &v1.ChannelPeer{Key: strconv.FormatInt(m.Chat.ID, 10), Name: text.Line(text.Inert(m.Chat.Title), nameRunes)}
	}
	if quoted := m.quoted(me); quoted != "" {
		in.Quotes = append(in.Quotes, quote("the message that this replies to", quoted)...)
	}
	m.addFiles(in)
	if in.Text == "" && in.Problem == "" && len(in.Quotes)+len(in.Files) == 0 {
		return nil // such as a pin, or somebody joining
	}
	return in
}

func (m *message) firstButton() string {
	if rows := m.Buttons.Rows; len(rows) > 0 && len(rows[0]) > 0 {
		return rows[0][0].Data
	}
	return ""
}

// words returns a message's text, with the addresses that its links hide.
func (m *message) words() string {
	words := cmp.Or(m.Text, m.Caption)
	for _, e := range append(m.Entities, m.CaptionEntities...) {
		if e.URL != "" {
			words += "\n" + e.URL
		}
	}
	if m.Location != nil {
		words = fmt.Sprintf("Location: %.5f, %.5f", m.Location.Latitude, m.Location.Longitude)
	}
	return words
}

// quoted returns what a message replies to. In a group, replying is just the way to go on talking to the bot.
func (m *message) quoted(me user) string {
	switch to := m.RepliesTo; {
	case m.Quote != nil:
		return m.Quote.Text
	case to == nil, m.Chat.Type != "private" && to.From != nil && to.From.ID == me.ID:
		return ""
	}
	return m.RepliesTo.words()
}

func quote(name, words string) []*v1.Attachment {
	if words == "" {
		return nil
	}
	return []*v1.Attachment{{Name: name, Data: []byte(words)}}
}

// withoutName takes the bot's name off a command, or off the start of a text. It reports whether the text is
// meant for this bot: it mentions it, or is a command that names no other.
func withoutName(words, name string) (string, bool) {
	first := words
	if end := strings.IndexFunc(words, unicode.IsSpace); end >= 0 {
		first = words[:end]
	}
	rest := words[len(first):]
	command, bot, named := strings.Cut(first, "@")
	ours := strings.EqualFold(strings.TrimRight(bot, ",:"), name)
	switch {
	case strings.HasPrefix(first, "/") && ours:
		return command + rest, true
	case strings.HasPrefix(first, "/"):
		return words, !named
	case command == "" && ours:
		return strings.TrimSpace(rest), true
	}
	inName := func(r rune) bool {
		return r == '@' || r == '_' || r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
	}
	names := strings.FieldsFunc(words, func(r rune) bool { return !inName(r) })
	return words, slices.ContainsFunc(names, func(word string) bool { return strings.EqualFold(word, "@"+name) })
}

func (m *message) addFiles(in *v1.IncomingMessage) {
	f := m.Document
	if len(m.Photo) > 0 {
		f = &m.Photo[len(m.Photo)-1] // the largest of its sizes
		f.Name = "photo.jpg"
	}
	switch {
	case m.Voice != nil, m.Audio != nil, m.Video != nil, m.VideoNote != nil, m.Sticker != nil, m.Contact != nil, m.Poll != nil,
		m.Rich != nil, m.Checklist != nil, m.Story != nil:
		in.Problem = "Palyra takes text, photos and documents, and this is none of those."
	case f == nil:
	case f.Bytes > MaxDownloadBytes:
		in.Problem = tooLarge
	default:
		in.Files = []*v1.Attachment{{Name: cmp.Or(f.Name, "file"), Artifact: f.ID}}
	}
}
