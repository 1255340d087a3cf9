package model

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// ollama is Ollama's own chat API. Unlike its copy of Chat Completions, this can set the size of the window.
type ollama struct{}

func (ollama) path() string { return "/api/chat" }

type ollamaRequest struct {
	Model  string `json:"model"`
	Stream bool   `json:"stream"`
	// With these two false, a prompt that does not fit is an error. Otherwise it loses its oldest messages.
	Truncate bool `json:"truncate"`
	Shift    bool `json:"shift"`

	Think    json.RawMessage `json:"think,omitempty"`
	Format   json.RawMessage `json:"format,omitempty"`
	Options  ollamaOptions   `json:"options"`
	Tools    []chatTool      `json:"tools,omitempty"`
	Messages []ollamaMessage `json:"messages"`
}

type ollamaOptions struct {
	Window      int      `json:"num_ctx,omitempty"`
	MaxOutput   int      `json:"num_predict,omitempty"`
	Temperature *float64 `json:"temperature,omitempty"`
}

type ollamaMessage struct {
	Role     string       `json:"role"`
	Content  string       `json:"content"`
	Thinking string       `json:"thinking,omitempty"`
	Images   [][]byte     `json:"images,omitempty"`
	Calls    []ollamaCall `json:"tool_calls,omitempty"`
	CallID   string       `json:"tool_call_id,omitempty"`
	ToolName string       `json:"tool_name,omitempty"`
}

type ollamaCall struct {
	ID       string         `json:"id"`
	Function ollamaFunction `json:"function"`
}

type ollamaFunction struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

func (ollama) encode(p *prompt) (json.RawMessage, origins) {
	r := ollamaRequest{
		Model:   p.model,
		Stream:  true,
		Format:  p.replySchema,
		Options: ollamaOptions{Window: p.info.ContextWindow, MaxOutput: p.maxOutput, Temperature: p.temperature},
		Tools:   chatTools(p.tools),
	}
	if level := p.effort.level; level != "" && len(p.info.Efforts) > 0 {
		r.Think = rawJSON(level)
	} else if level != "" {
		r.Think = rawJSON(level != "none")
	}
	if p.system != "" {
		r.Messages = append(r.Messages, ollamaMessage{Role: "system", Content: p.system})
	}
	names := map[string]string{}
	for _, t := range p.turns {
		r.Messages = append(r.Messages, ollamaMessages(t, names)...)
	}
	return rawJSON(r), nil
}

// ollamaMessages gives each result a message of its own, and the rest of the turn one more. names holds the tool of
// each call so far, by its id.
func ollamaMessages(t turn, names map[string]string) (messages []ollamaMessage) {
	rest := ollamaMessage{Role: string(t.role)}
	var texts []string
	for _, it := range t.items {
		switch it.Kind {
		case TextPart:
			texts = append(texts, it.Text)
		case ThinkingPart:
			rest.Thinking += it.Text
		case ImagePart:
			rest.Images = append(rest.Images, it.Image.Data)
		case CallPart:
			names[it.Call.WireID] = it.Call.Name
			rest.Calls = append(rest.Calls, ollamaCall{it.Call.WireID, ollamaFunction{it.Call.Name, it.Call.Input}})
		case ResultPart:
			id := it.Result.CallID
			result := ollamaMessage{Role: "tool", Content: failureText(it.Result), CallID: id, ToolName: names[id]}
			messages = append(messages, result)
			for _, image := range it.Result.Images { // templates show only those of a user's message
				rest.Images = append(rest.Images, image.Data)
			}
		}
	}
	rest.Content = strings.Join(texts, "\n\n")
	if rest.Content != "" || len(rest.Images)+len(rest.Calls) > 0 {
		messages = append(messages, rest)
	}
	return messages
}

type ollamaDecoder struct {
	*draft
	content *contentSplitter
}

func (ollama) decoder(p *prompt, d *draft) decoder {
	d.quiet = len(p.tools) > 0 // Ollama holds a call back until it is whole
	return &ollamaDecoder{draft: d, content: newSplitter(p, d)}
}

func (o *ollamaDecoder) event(data gjson.Result) (bool, *Error) {
	if data.Get("error").Exists() {
		return true, streamError(data.Raw)
	}
	message := data.Get("message")
	o.content.think(message.Get("thinking").Str)
	o.content.feed(message.Get("content").Str)
	for _, call := range message.Get("tool_calls").Array() {
		b := o.open(CallPart)
		b.wireID = call.Get("id").Str
		b.name = call.Get("function.name").Str
		o.write(b, call.Get("function.arguments").Raw)
	}
	if !data.Get("done").Bool() {
		return false, nil
	}
	o.ended = true
	o.usage = Usage{Input: data.Get("prompt_eval_count").Int(), Output: data.Get("eval_count").Int()}
	o.endWith(data.Get("done_reason").Str)
	return true, nil
}

func (o *ollamaDecoder) finish() *Error {
	switch {
	case !o.ended:
		return errCut()
	case o.stop == "" && o.failure == nil: // as when it gives up on a model that repeats itself
		return transient("the answer ended without a reason")
	}
	return cmp.Or(o.content.finish(), o.checkAnswered())
}
