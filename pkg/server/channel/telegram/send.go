package telegram

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"mime/multipart"
	"net/http"
	"unicode/utf16"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/server/channel/carrier"
	"github.com/palyra/palyra/pkg/server/channel/markup"
)

// Telegram's limits. It measures text in UTF-16 code units.
const (
	messageUnits = 4096
	photoBytes   = 10 << 20
)

// Parts puts the buttons under the last part, so that they come after all that they are about.
func (b Bot) Parts(m *v1.OutgoingMessage) (parts []carrier.Part) {
	title := m.Content.Title
	if m.Content.Reply {
		title = ""
	}
	pieces, whole := markup.Render(title, m.Content.Text).Split(messageUnits, MaxParts, utf16.RuneLen)
	file := m.File
	if !whole {
		file = &v1.Attachment{Name: "whole-message.md", Data: []byte(m.Content.Text)}
	}
	if len(pieces) == 0 && file == nil {
		pieces = []markup.Text{{Plain: "…"}}
	}
	for i, piece := range pieces {
		p := to(m.Chat)
		if i == len(pieces)-1 && file == nil {
			addButtons(p, m.Buttons)
		}
		parts = append(parts, func(ctx context.Context) error { return b.sendText(ctx, p, piece) })
	}
	if file != nil {
		p := to(m.Chat)
		addButtons(p, m.Buttons)
		parts = append(parts, func(ctx context.Context) error { return b.sendFile(ctx, p, file) })
	}
	return parts
}

// addButtons gives each a row, since a phone cuts labels that share one.
func addButtons(p params, buttons []*v1.ChannelButton) {
	var rows [][]params
	for _, b := range buttons {
		rows = append(rows, []params{{"text": b.Label, "callback_data": b.Key}})
	}
	if rows != nil {
		p["reply_markup"] = params{"inline_keyboard": rows}
	}
}

func (b Bot) sendText(ctx context.Context, p params, t markup.Text) error {
	p["text"] = t.Plain
	p["entities"] = entitiesOf(t)
	// For a preview, Telegram would fetch an address that a page may have talked the model into writing.
	p["link_preview_options"] = params{"is_disabled": true}
	err := b.call(ctx, "sendMessage", p, nil)
	if isBadRequest(err) && len(t.Spans) > 0 {
		delete(p, "entities")
		return b.call(ctx, "sendMessage", p, nil)
	}
	return err
}

type entity struct {
	Type     string `json:"type"`
	Offset   int    `json:"offset"`
	Length   int    `json:"length"`
	Language string `json:"language,omitempty"`
	URL      string `json:"url,omitempty"`
}

var entityTypes = []struct {
	style markup.Style
	name  string
}{{markup.Bold, "bold"}, {markup.Italic, "italic"}, {markup.Code, "code"}, {markup.Block, "pre"}}

func units(s string) (n int) {
	for _, r := range s {
		n += utf16.RuneLen(r)
	}
	return n
}

func entitiesOf(t markup.Text) []entity {
	all := []entity{}
	offset, counted := 0, 0
	for _, span := range t.Spans {
		offset += units(t.Plain[counted:span.Start])
		counted = span.Start
		for _, kind := range entityTypes {
			if span.Style&kind.style != 0 {
				all = append(all, entity{Type: kind.name, Offset: offset, Length: units(t.Plain[span.Start:span.End]), Language: span.Language})
			}
		}
	}
	return all
}

// sendFile shows a picture as a photo, unless Telegram finds it too large or too narrow for one.
func (b Bot) sendFile(ctx context.Context, p params, file *v1.Attachment) error {
	kind := http.DetectContentType(file.Data)
	if (kind == "image/png" || kind == "image/jpeg") && len(file.Data) <= photoBytes {
		if err := b.upload(ctx, "sendPhoto", "photo", p, file); !isBadRequest(err) {
			return err
		}
	}
	return b.upload(ctx, "sendDocument", "document", p, file)
}

func (b Bot) upload(ctx context.Context, method, field string, p params, file *v1.Attachment) error {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	// Nothing here can fail: the values are numbers and strings, and a buffer takes everything.
	for name, value := range p {
		encoded, _ := json.Marshal(value)
		_ = form.WriteField(name, string(encoded))
	}
	content, _ := form.CreateFormFile(field, text.Line(text.Inert(file.Name), 200))
	_, _ = content.Write(file.Data)
	_ = form.Close()
	return b.post(ctx, method, form.FormDataContentType(), body.Bytes(), nil)
}

// Preview streams into a draft. A group has none, so it sees that the bot is typing.
func (b Bot) Preview(ctx context.Context, chat string, number int32, markdown string) error {
	if !isGroup(chat) {
		// Of an answer that has outgrown a message, the end is what is new.
		shown := markup.Render("", text.Tail(markdown, 4*messageUnits))
		pieces, _ := shown.Split(messageUnits, MaxParts, utf16.RuneLen)
		p := to(chat)
		p["draft_id"] = number
		if len(pieces) > 0 {
			p["text"] = pieces[len(pieces)-1].Plain
			p["entities"] = entitiesOf(pieces[len(pieces)-1])
		}
		if err := b.call(ctx, "sendMessageDraft", p, nil); !isBadRequest(err) {
			return err
		}
	}
	p := to(chat)
	p["action"] = "typing"
	if err := b.call(ctx, "sendChatAction", p, nil); err != nil {
		return fmt.Errorf("show that the bot is typing: %w", err)
	}
	return nil
}
