package model

import (
	"cmp"
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/palyra/palyra/pkg/store/config"
)

// The protocol demands an output limit. These apply when nobody chose one.
const (
	anthropicUnknownOutput = 8192
	anthropicUsualOutput   = 64000
)

const anthropicLeastBudget = 1024

// anthropic is Anthropic's Messages API.
type anthropic struct{}

func (anthropic) path() string { return "v1/messages" }

type anthropicRequest struct {
	Model        string             `json:"model"`
	Stream       bool               `json:"stream"`
	MaxTokens    int                `json:"max_tokens"`
	Thinking     *anthropicThinking `json:"thinking,omitempty"`
	OutputConfig map[string]string  `json:"output_config,omitempty"`
	Tools        []anthropicTool    `json:"tools,omitempty"`
	System       []anthropicBlock   `json:"system,omitempty"`
	Messages     []anthropicMessage `json:"messages"`
}

type anthropicThinking struct {
	Type    string `json:"type"`
	Budget  int    `json:"budget_tokens,omitempty"`
	Display string `json:"display,omitempty"`
}

type anthropicTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema"`
	// Eager streams an argument as it is written. Without it, a long one is minutes of silence.
	Eager bool `json:"eager_input_streaming,omitempty"`
}

type anthropicMessage struct {
	Role    Role             `json:"role"`
	Content []anthropicBlock `json:"content"`
}

type anthropicBlock struct {
	Type         string           `json:"type"`
	Text         string           `json:"text,omitempty"`
	Thinking     *string          `json:"thinking,omitempty"`
	Signature    string           `json:"signature,omitempty"`
	Data         string           `json:"data,omitempty"`
	Source       *anthropicImage  `json:"source,omitempty"`
	ID           string           `json:"id,omitempty"`
	Name         string           `json:"name,omitempty"`
	Input        json.RawMessage  `json:"input,omitempty"`
	ToolUseID    string           `json:"tool_use_id,omitempty"`
	Content      []anthropicBlock `json:"content,omitempty"`
	IsError      bool             `json:"is_error,omitempty"`
	CacheControl *cacheControl    `json:"cache_control,omitempty"`
}

type anthropicImage struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

func (anthropic) encode(p *prompt) (json.RawMessage, origins) {
	r := anthropicRequest{Model: p.model, Stream: true}
	usual := min(p.info.MaxOutput, anthropicUsualOutput)
	r.MaxTokens = cmp.Or(p.maxOutput, usual, anthropicUnknownOutput+p.effort.budget)
	r.setThinking(p)
	for _, t := range p.tools {
		r.Tools = append(r.Tools, anthropicTool{t.Name, t.Description, t.Schema, !p.has(config.NoEagerInput)})
	}
	if p.system != "" {
		r.System = []anthropicBlock{{Type: "text", Text: p.system, CacheControl: cacheMark()}}
	}
	from := make(origins, len(p.turns))
	for i, t := range p.turns {
		m := anthropicMessage{Role: t.role}
		for _, it := range t.items {
			m.Content, from[i] = append(m.Content, anthropicBlockOf(it.Part)), append(from[i], it.from)
		}
		// The last user turn writes the cache. The one before it finds the previous
		// request's entry, which may lie more than the 20 searched blocks back.
		if t.role == User && i >= len(p.turns)-3 {
			m.Content[len(m.Content)-1].CacheControl = cacheMark()
		}
		r.Messages = append(r.Messages, m)
	}
	return rawJSON(r), from
}

// setThinking asks for a summary whenever the model will think, since by default it shows nothing.
func (r *anthropicRequest) setThinking(p *prompt) {
	adaptive := &anthropicThinking{Type: "adaptive", Display: "summarized"}
	if p.has(config.NoReasoningSummary) {
		adaptive.Display = ""
	}
	budget := p.effort.budget
	if budget >= r.MaxTokens {
		budget = r.MaxTokens / 2 // the answer needs room too
	}
	switch level := p.effort.level; {
	case budget >= anthropicLeastBudget:
		r.Thinking = &anthropicThinking{Type: "enabled", Budget: budget}
	case level == "none" && p.info.Thinks == ThinksIfAsked:
	case level == "none" && p.info.Thinks == ThinksUnasked:
		r.Thinking = &anthropicThinking{Type: "disabled"}
	case level == "none", level == "minimal": // a model that we don't know may refuse to have thinking turned off
		r.OutputConfig = map[string]string{"effort": "low"}
	case level != "":
		r.Thinking = adaptive
		r.OutputConfig = map[string]string{"effort": level}
	case p.info.Thinks.byDefault():
		r.Thinking = adaptive
	}
}

func anthropicBlockOf(p Part) anthropicBlock {
	switch p.Kind {
	case ThinkingPart:
		if data := replayField(p, "data").Str; data != "" {
			return anthropicBlock{Type: "redacted_thinking", Data: data}
		}
		return anthropicBlock{Type: "thinking", Thinking: &p.Text, Signature: replayField(p, "signature").Str}
	case ImagePart:
		return anthropicBlock{Type: "image", Source: &anthropicImage{"base64", p.Image.MediaType, p.Image.Data}}
	case CallPart:
		return anthropicBlock{Type: "tool_use", ID: p.Call.WireID, Name: p.Call.Name, Input: p.Call.Input}
	case ResultPart:
		content := []anthropicBlock{{Type: "text", Text: p.Result.Text}}
		for _, image := range p.Result.Images {
			content = append(content, anthropicBlockOf(Part{Kind: ImagePart, Image: &image}))
		}
		return anthropicBlock{Type: "tool_result", ToolUseID: p.Result.CallID, Content: content, IsError: p.Result.IsError}
	}
	return anthropicBlock{Type: "text", Text: p.Text}
}

type anthropicDecoder struct {
	*draft
	prompt  *prompt
	byIndex map[int64]*block
	fresh   int64 // input that was neither read from the cache nor written to it
}

func (anthropic) decoder(p *prompt, d *draft) decoder {
	return &anthropicDecoder{draft: d, prompt: p, byIndex: map[int64]*block{}}
}

func (a *anthropicDecoder) event(data gjson.Result) (bool, *Error) {
	switch data.Get("type").Str {
	case "content_block_delta":
		if b := a.byIndex[data.Get("index").Int()]; b != nil {
			a.fill(b, data.Get("delta"))
		}
	case "content_block_start":
		a.start(data.Get("index").Int(), data.Get("content_block"))
	case "content_block_stop":
		a.quiet = false
	case "message_start":
		a.count(data.Get("message.usage"))
	case "message_delta":
		a.count(data.Get("usage"))
		a.endWith(data.Get("delta.stop_reason").Str)
		a.explainRefusal(data.Get("delta.stop_details"))
	case "message_stop":
		a.ended = true
		return true, nil
	case "error", "":
		if data.Get("error").Exists() {
			return true, streamError(data.Raw)
		}
	}
	return false, nil
}

func (a *anthropicDecoder) start(index int64, content gjson.Result) {
	var b *block
	switch content.Get("type").Str {
	case "text":
		b = a.open(TextPart)
	case "thinking", "redacted_thinking":
		b = a.open(ThinkingPart)
	case "tool_use":
		b = a.open(CallPart)
		b.wireID, b.name = content.Get("id").Str, content.Get("name").Str
		a.size += len(b.wireID) + len(b.name)
		if input := content.Get("input"); len(input.Map()) > 0 {
			a.write(b, input.Raw)
		}
	default:
		return
	}
	a.byIndex[index] = b
	a.quiet = b.kind == ThinkingPart || b.kind == CallPart && a.prompt.has(config.NoEagerInput)
	a.fill(b, content)
}

// fill reads a delta or a block's start, which name their fields alike.
func (a *anthropicDecoder) fill(b *block, fields gjson.Result) {
	fields.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "text", "thinking", "partial_json":
			a.write(b, value.Str)
		case "signature", "data":
			if value.Str != "" {
				a.keep(b, rawJSON(map[string]string{key.Str: gjson.GetBytes(b.replay, key.Str).Str + value.Str}))
			}
		}
		return true
	})
}

// count overwrites, because each report is a running total.
func (a *anthropicDecoder) count(u gjson.Result) {
	a.fresh = cmp.Or(u.Get("input_tokens").Int(), a.fresh)
	a.usage.CacheRead = cmp.Or(u.Get("cache_read_input_tokens").Int(), a.usage.CacheRead)
	a.usage.CacheWrite = cmp.Or(u.Get("cache_creation_input_tokens").Int(), a.usage.CacheWrite)
	a.usage.Output = cmp.Or(u.Get("output_tokens").Int(), a.usage.Output)
	a.usage.Thinking = cmp.Or(u.Get("output_tokens_details.thinking_tokens").Int(), a.usage.Thinking)
	a.usage.Input = a.fresh + a.usage.CacheRead + a.usage.CacheWrite
}

func (a *anthropicDecoder) explainRefusal(details gjson.Result) {
	why := details.Get("explanation").Str
	if category := details.Get("category").Str; category != "" {
		why += " (" + category + ")"
	}
	if a.stop == StopRefusal && why != "" {
		a.emit(Event{Kind: NoticeEvent, Text: "The provider declined: " + tidy(why, "") + "."})
	}
}

func (a *anthropicDecoder) finish() *Error {
	if !a.ended {
		return errCut()
	}
	for _, b := range a.blocks {
		if b.kind == ThinkingPart && b.replay != nil {
			b.replay = a.prompt.binding.stamp(b.replay)
		}
	}
	return nil
}
