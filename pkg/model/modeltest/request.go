package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// Request is what a client sent, in the same terms for every protocol.
type Request struct {
	// Index counts the server's requests, from 0.
	Index    int
	Protocol Protocol
	Header   http.Header
	Body     []byte
	// Arrived is when the body had been read, before the server checked it.
	Arrived time.Time
	// Refused is why the request was answered with a 400, or "".
	Refused string

	Key      string
	Model    string
	System   string
	Tools    []string
	Messages []Message
	// LastUserText is the latest text that the user wrote.
	LastUserText string
	// Notes are Palyra's own notes to the model, in order. The texts of prompts and results leave them out.
	Notes []string
	// Results are all the tool results so far, in order.
	Results []Result
	// Step counts the assistant messages since LastUserText: 0 for a fresh prompt.
	Step int
}

// Message is all that one side said before the other spoke. Results belong to the user's side.
type Message struct {
	Role     string // "user" or "assistant"
	Text     string
	Thinking string
	Images   int // those in results too
	Calls    []Call
	Results  []Result
}

// Result is the answer to a call.
type Result struct {
	CallID string
	Name   string // of the tool that was called
	Text   string
	// IsError is Anthropic's flag. In the other protocols, it says that Text starts with "Error: ".
	IsError bool
}

// Get reads a field of the body by its gjson path, such as "messages.0.role".
func (r Request) Get(path string) gjson.Result { return gjson.GetBytes(r.Body, path) }

var validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z0-9_-]+$`) })

// reader decodes a request and notes the first rule that it breaks.
type reader struct {
	Request
	at      string // the path being read
	pending []Call // not yet answered
	seen    map[string]bool
}

func decode(p Protocol, header http.Header, body []byte) Request {
	r := &reader{Request: Request{Protocol: p, Header: header.Clone(), Body: body}, at: "body", seen: map[string]bool{}}
	r.Key = cmp.Or(header.Get("X-Api-Key"), strings.TrimPrefix(header.Get("Authorization"), "Bearer "))
	if r.need(json.Valid(body), "not JSON"); r.Refused != "" {
		return r.Request
	}
	root := gjson.ParseBytes(body)
	r.Model = root.Get("model").Str
	r.need(r.Model != "" && root.Get("stream").Bool(), "model and stream:true are required")
	switch p {
	case Anthropic:
		r.anthropic(root)
	case Responses:
		r.responses(root)
	default:
		r.chat(root)
	}
	r.need(len(r.Messages) > 0, "at least one message is required")
	r.needAnswers()
	return r.Request
}

func (r *reader) need(ok bool, rule string) {
	if !ok && r.Refused == "" {
		r.Refused = r.at + ": " + rule
	}
}

func (r *reader) needAnswers() {
	if len(r.pending) > 0 {
		r.need(false, fmt.Sprintf("the call %q must be followed at once by its result", r.pending[0].ID))
	}
}

// side returns the message that role is writing.
func (r *reader) side(role string) *Message {
	if n := len(r.Messages); n == 0 || r.Messages[n-1].Role != role {
		if role == "assistant" {
			r.needAnswers()
			r.Step++
		}
		r.Messages = append(r.Messages, Message{Role: role})
	}
	return &r.Messages[len(r.Messages)-1]
}

// content reads a string or a list of text and image blocks.
func (r *reader) content(c gjson.Result) (text string, images int) {
	var texts []string
	for _, block := range c.Array() {
		kind := block.Get("type").Str
		if strings.Contains(kind, "image") {
			data := cmp.Or(block.Get("source.data").Str, block.Get("image_url.url").Str, block.Get("image_url").Str)
			r.need(data != "" && !strings.HasSuffix(data, ","), "image is empty")
			r.need(r.Protocol != Anthropic || len(data) <= 5<<20, "image exceeds 5 MB maximum")
			images++
			continue
		}
		piece := block.Str + block.Get("text").Str
		r.need(block.Type == gjson.String || strings.HasSuffix(kind, "text"), "unknown block type "+kind)
		r.need(r.Protocol != Anthropic || strings.TrimSpace(piece) != "", "text content blocks must contain non-whitespace text")
		texts = append(texts, piece)
	}
	return r.withoutNotes(strings.Join(texts, "\n\n")), images
}

// withoutNotes moves the notes in a text to r.Notes.
func (r *reader) withoutNotes(text string) string {
	before, rest, opened := strings.Cut(text, "<palyra>\n")
	note, after, closed := strings.Cut(rest, "\n</palyra>")
	if !opened || !closed {
		return text
	}
	r.Notes = append(r.Notes, note)
	if after == "" {
		before = strings.TrimSuffix(before, "\n\n")
	}
	return before + r.withoutNotes(strings.TrimPrefix(after, "\n\n"))
}

func (r *reader) say(role string, content gjson.Result) {
	text, images := r.content(content)
	m := r.side(role)
	if m.Images += images; m.Text != "" && text != "" {
		m.Text += "\n\n"
	}
	if m.Text += text; role == "user" {
		if r.needAnswers(); text != "" {
			r.LastUserText, r.Step = m.Text, 0
		}
	}
}

func (r *reader) call(c Call, maxID int) {
	m := r.side("assistant")
	r.need(c.ID != "" && len(c.ID) <= maxID, "a call's id is empty or too long")
	r.need(validName().MatchString(c.Name), "a call's name must match ^[a-zA-Z0-9_-]+$")
	r.need(gjson.Valid(c.Input) && gjson.Parse(c.Input).IsObject(), "a call's input must be an object")
	r.need(!slices.ContainsFunc(r.pending, func(p Call) bool { return p.ID == c.ID }) && (r.Protocol == Chat || !r.seen[c.ID]), "call ids must be unique")
	r.seen[c.ID], r.pending, m.Calls = true, append(r.pending, c), append(m.Calls, c)
}

func (r *reader) result(id string, content gjson.Result, isError bool) {
	text, images := r.content(content)
	result := Result{CallID: id, Text: text, IsError: isError || r.Protocol != Anthropic && strings.HasPrefix(text, "Error: ")}
	i := slices.IndexFunc(r.pending, func(c Call) bool { return c.ID == id })
	if r.need(i >= 0, fmt.Sprintf("the result for %q has no call just before it", id)); i >= 0 {
		result.Name = r.pending[i].Name
		r.pending = slices.Delete(r.pending, i, i+1)
	}
	m := r.side("user")
	m.Images, m.Results, r.Results = m.Images+images, append(m.Results, result), append(r.Results, result)
}

func (r *reader) tool(name string, schema gjson.Result) {
	r.at = fmt.Sprintf("tools.%d", len(r.Tools))
	longest, forbidden := 64, []string{"oneOf", "anyOf", "allOf", "enum", "not"}
	if r.Protocol == Anthropic {
		longest, forbidden = 128, forbidden[:3]
	}
	r.need(validName().MatchString(name) && len(name) <= longest && !slices.Contains(r.Tools, name), "a tool's name must be plain, short and unique")
	r.need(schema.Get("type").Str == "object", `the schema's type must be "object"`)
	for _, keyword := range forbidden {
		r.need(!schema.Get(keyword).Exists(), "the schema may not have "+keyword+" at the top level")
	}
	r.Tools = append(r.Tools, name)
}
