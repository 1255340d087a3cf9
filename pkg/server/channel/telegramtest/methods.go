package telegramtest

import (
	"bytes"
	"fmt"
	"image"
	_ "image/jpeg" // for photos
	_ "image/png"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf16"
)

// A chat exists once somebody has written in it.
type chat struct {
	sent   []*Sent
	drafts []string
	// recent are the times of its latest messages.
	recent []time.Time
}

// toChat runs the methods that have a chat_id.
func (s *Server) toChat(method string, args Object) (any, error) {
	id := number(args["chat_id"])
	c := s.chats[id]
	if c == nil {
		return nil, refusal{status: http.StatusForbidden, description: "Forbidden: bot can't initiate conversation with a user"}
	}
	m := &Sent{Chat: id, Topic: number(args["message_thread_id"]), Arrived: time.Now(), id: len(c.sent) + 1}
	m.Text, _ = args["text"].(string)
	var err error
	if m.Styled, err = checkText(m.Text, args["entities"]); err != nil {
		return nil, err
	}
	if m.Buttons, err = checkButtons(args["reply_markup"]); err != nil {
		return nil, err
	}
	switch method {
	case "sendChatAction":
		return true, need(slices.Contains([]any{"typing", "upload_photo", "upload_document"}, args["action"]), "wrong parameter action in request")
	case "sendMessageDraft":
		c.drafts = append(c.drafts, m.Text)
		return true, need(id > 0 && number(args["draft_id"]) != 0, "a draft needs a private chat, and a draft_id that is not zero")
	case "editMessageReplyMarkup":
		return true, c.edit(number(args["message_id"]), m.Buttons)
	case "sendMessage":
		options, _ := args["link_preview_options"].(Object)
		m.Previewed = options["is_disabled"] != true
		err = need(strings.TrimSpace(m.Text) != "", "message text is empty")
	case "sendPhoto":
		err = m.takePhoto(args["photo"].(upload))
	case "sendDocument":
		err = m.takeFile(args["document"].(upload), 50<<20)
	}
	if err == nil {
		err = c.pace(id < 0)
	}
	if err != nil {
		return nil, err
	}
	c.sent = append(c.sent, m)
	return m.object(), nil
}

func need(holds bool, otherwise string) error {
	if !holds {
		return mistake("%s", otherwise)
	}
	return nil
}

// pace refuses a flood: well over a message a second, or in a group over twenty a minute.
func (c *chat) pace(group bool) error {
	most, window := 8, 4*time.Second
	if group {
		most, window = 20, time.Minute
	}
	c.recent = slices.DeleteFunc(c.recent, func(t time.Time) bool { return time.Since(t) > window })
	if len(c.recent) >= most {
		return refusal{status: http.StatusTooManyRequests, description: "Too Many Requests: retry after 1", retryAfter: 1}
	}
	c.recent = append(c.recent, time.Now())
	return nil
}

func (c *chat) edit(id int64, buttons []Button) error {
	if id < 1 || id > int64(len(c.sent)) {
		return mistake("message to edit not found")
	}
	if slices.Equal(c.sent[id-1].Buttons, buttons) {
		return badRequest("message is not modified")
	}
	c.sent[id-1].Buttons = buttons
	return nil
}

// checkText returns each entity as TYPE:TEXT.
func checkText(text string, entities any) (styled []string, _ error) {
	units := utf16.Encode([]rune(text))
	if len(units) > 4096 {
		return nil, mistake("message is too long")
	}
	splits := func(at int64) bool { return at < int64(len(units)) && units[at]&0xfc00 == 0xdc00 }
	covered := make([]string, len(units))
	all, _ := entities.([]any)
	for _, item := range all {
		e := item.(Object)
		kind, start := e["type"].(string), number(e["offset"])
		end := start + number(e["length"])
		switch {
		case !slices.Contains([]string{"bold", "italic", "underline", "strikethrough", "spoiler", "code", "pre", "text_link"}, kind):
			return nil, mistake("can't parse entity: unsupported type %q", kind)
		case start < 0 || end <= start || end > int64(len(units)) || splits(start) || splits(end):
			return nil, mistake("an entity from %d to %d is not in the text, or splits a character", start, end)
		case e["language"] != nil && kind != "pre":
			return nil, mistake("only pre has a language")
		}
		for i := start; i < end; i++ {
			if under := covered[i]; under != "" && (isCode(under) || isCode(kind)) {
				return nil, mistake("%s cannot be nested with %s", kind, under)
			}
			covered[i] = kind
		}
		styled = append(styled, kind+":"+string(utf16.Decode(units[start:end])))
	}
	return styled, nil
}

func isCode(kind string) bool { return kind == "code" || kind == "pre" }

func checkButtons(markup any) (buttons []Button, _ error) {
	keyboard, _ := markup.(Object)
	rows, _ := keyboard["inline_keyboard"].([]any)
	for _, row := range rows {
		for _, item := range row.([]any) {
			b := Button{Label: item.(Object)["text"].(string)}
			b.Data, _ = item.(Object)["callback_data"].(string)
			if b.Label == "" || len(b.Data) < 1 || len(b.Data) > 64 {
				return nil, mistake("BUTTON_DATA_INVALID")
			}
			buttons = append(buttons, b)
		}
	}
	return buttons, nil
}

func (m *Sent) takeFile(file upload, most int) error {
	m.FileName = file.name
	m.File = file.data
	return need(len(file.data) > 0 && len(file.data) <= most, "file must be non-empty, and not too big")
}

func (m *Sent) takePhoto(file upload) error {
	size, _, err := image.DecodeConfig(bytes.NewReader(file.data))
	if err != nil {
		return badRequest("IMAGE_PROCESS_FAILED")
	}
	if size.Width+size.Height > 10000 || max(size.Width, size.Height) > 20*min(size.Width, size.Height) {
		return badRequest("PHOTO_INVALID_DIMENSIONS")
	}
	m.Photo = true
	return m.takeFile(file, 10<<20)
}

func (s *Server) getFile(args Object) (Object, error) {
	id := args["file_id"].(string)
	data, known := s.files[id]
	if !known {
		return nil, mistake("invalid file_id")
	}
	if len(data) > 20<<20 {
		return nil, badRequest("file is too big")
	}
	return Object{"file_id": id, "file_unique_id": id, "file_size": len(data), "file_path": "documents/" + id}, nil
}

func (s *Server) setMenu(args Object) error {
	commands := args["commands"].([]any)
	s.menu = nil
	for _, item := range commands {
		name, about := item.(Object)["command"].(string), []rune(item.(Object)["description"].(string))
		if !regexp.MustCompile(`^[a-z0-9_]{1,32}$`).MatchString(name) || len(about) < 1 || len(about) > 256 {
			return mistake("BOT_COMMAND_INVALID: %q", name)
		}
		s.menu = append(s.menu, name)
	}
	return need(len(commands) <= 100, "BOT_COMMANDS_TOO_MUCH")
}

func (s *Server) answerPress(args Object) error {
	id := args["callback_query_id"].(string)
	if earlier, known := s.presses[id]; !known || earlier != nil {
		return badRequest("query is too old and response timeout expired or query ID is invalid")
	}
	note, _ := args["text"].(string)
	s.presses[id] = &note
	return need(len([]rune(note)) <= 200, fmt.Sprintf("MESSAGE_TOO_LONG: %q", note))
}
