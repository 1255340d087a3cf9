package telegramtest

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// This file is Telegram as its users see it.

// Sent is a message of the bot's.
type Sent struct {
	Chat, Topic int64
	Text        string
	// Styled has each entity as TYPE:TEXT.
	Styled  []string
	Buttons []Button
	// Previewed says that Telegram would fetch a link in it.
	Previewed bool
	// File is a document, or with Photo a picture.
	FileName string
	File     []byte
	Photo    bool
	// Arrived is when the server took it.
	Arrived time.Time

	id int
}

// Button is one under a message.
type Button struct{ Label, Data string }

func (m *Sent) object() Object {
	o := Object{"message_id": m.id, "date": time.Now().Unix(), "from": bot(), "chat": chatObject(m.Chat), "text": m.Text}
	if m.Topic != 0 {
		o["message_thread_id"] = m.Topic
		o["is_topic_message"] = true
	}
	var rows [][]Object
	for _, b := range m.Buttons {
		rows = append(rows, []Object{{"text": b.Label, "callback_data": b.Data}})
	}
	if rows != nil {
		o["reply_markup"] = Object{"inline_keyboard": rows}
	}
	return o
}

// AsReply returns the field that makes a message a reply to m.
func (m Sent) AsReply() Object { return Object{"reply_to_message": m.object()} }

func chatObject(id int64) Object {
	if id < 0 {
		return Object{"id": id, "type": "supergroup", "title": "Keepers"}
	}
	return Object{"id": id, "type": "private"}
}

func person(id int64) Object {
	return Object{"id": id, "is_bot": false, "first_name": "Keeper", "username": fmt.Sprint("user", id)}
}

// push is called with mu held.
func (s *Server) push(kind string, content Object) {
	if len(s.allowed) == 0 || slices.Contains(s.allowed, any(kind)) {
		s.updates = append(s.updates, Object{"update_id": s.nextID, kind: content})
		s.nextID++
		s.wake()
	}
}

// Write has a person write in a chat. Their own chat has their number, and a group's is negative.
// More fields of the Message may follow.
func (s *Server) Write(from, in int64, text string, more ...Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.chats[in] == nil {
		s.chats[in] = new(chat)
	}
	m := Object{"message_id": s.nextID % 1_000_000, "date": time.Now().Unix(), "from": person(from), "chat": chatObject(in)}
	if text != "" {
		m["text"] = text
	}
	for _, fields := range more {
		maps.Copy(m, fields)
	}
	s.push("message", m)
}

// Start opens a person's chat as if they had written long ago, so that the bot may write there.
func (s *Server) Start(person int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.chats[person] = new(chat)
}

// Upload returns a Document or a PhotoSize for a message.
func (s *Server) Upload(name string, data []byte) Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := fmt.Sprint("file", len(s.files))
	s.files[id] = data
	return Object{"file_id": id, "file_unique_id": id, "file_name": name, "file_size": len(data), "width": 1, "height": 1}
}

// Press has a person send a button's data from under a message. It returns a function that says what the bot has answered, if it has.
func (s *Server) Press(from int64, m Sent, data string) (answer func() (string, bool)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := fmt.Sprint("press", len(s.presses))
	s.presses[id] = nil
	s.push("callback_query", Object{"id": id, "from": person(from), "message": m.object(), "chat_instance": "1", "data": data})
	return func() (string, bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if note := s.presses[id]; note != nil {
			return *note, true
		}
		return "", false
	}
}

// Button returns the data of the button with a label, or "".
func (m Sent) Button(label string) string {
	for _, b := range m.Buttons {
		if b.Label == label {
			return b.Data
		}
	}
	return ""
}

// Messages returns what the bot has sent to a chat.
func (s *Server) Messages(in int64) (all []Sent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.chats[in]; c != nil {
		for _, m := range c.sent {
			all = append(all, *m)
		}
	}
	return all
}

// Drafts returns the texts that have been streamed to a chat.
func (s *Server) Drafts(in int64) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.chats[in]; c != nil {
		return slices.Clone(c.drafts)
	}
	return nil
}

// unconfirmed returns how many updates the bot would still be given.
func (s *Server) unconfirmed() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.updates)
}

// AwaitConfirmation returns once the bot has confirmed every update.
func (s *Server) AwaitConfirmation() {
	s.tb.Helper()
	for deadline := time.Now().Add(time.Minute); s.unconfirmed() > 0; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.tb.Fatal("the bot does not confirm its updates")
		}
	}
}

// LoseConfirmation has the next offset ignored, so that updates come twice, as they do after a client's crash.
func (s *Server) LoseConfirmation() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forget = true
}

// RestartNumbers has updates go on from a lower number, as they may after a quiet week.
func (s *Server) RestartNumbers() {
	s.AwaitConfirmation() // or the offset that is on its way would confirm the lower numbers too
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nextID /= 2
}
