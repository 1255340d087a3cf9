package model

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/palyra/palyra/pkg/store/config"
)

// chat is OpenAI's Chat Completions, as the many servers that imitate it speak it.
type chat struct{}

func (chat) path() string { return "chat/completions" }

type chatRequest struct {
	Model               string          `json:"model"`
	Stream              bool            `json:"stream"`
	StreamOptions       json.RawMessage `json:"stream_options,omitempty"`
	MaxTokens           int             `json:"max_tokens,omitempty"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	ReasoningEffort     string          `json:"reasoning_effort,omitempty"`
	PromptCacheKey      string          `json:"prompt_cache_key,omitempty"`
	Temperature         *float64        `json:"temperature,omitempty"`
	ResponseFormat      json.RawMessage `json:"response_format,omitempty"`
	TemplateArguments   json.RawMessage `json:"chat_template_kwargs,omitempty"`
	Tools               []chatTool      `json:"tools,omitempty"`
	Messages            []chatMessage   `json:"messages"`

	origins origins
}

// chatTool is both a tool on offer and a call to one.
type chatTool struct {
	ID           string          `json:"id,omitempty"`
	Type         string          `json:"type"`
	Function     chatFunction    `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

type chatFunction struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Arguments   string          `json:"arguments,omitempty"`
}

type chatMessage struct {
	Role             string          `json:"role"`
	Content          json.RawMessage `json:"content"`
	ToolCallID       string          `json:"tool_call_id,omitempty"`
	ToolCalls        []chatTool      `json:"tool_calls,omitempty"`
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
}

type chatPart struct {
	Type         string        `json:"type"`
	Text         string        `json:"text,omitempty"`
	ImageURL     *chatImage    `json:"image_url,omitempty"`
	CacheControl *cacheControl `json:"cache_control,omitempty"`
}

type chatImage struct {
	URL string `json:"url"`
}

func (chat) encode(p *prompt) (json.RawMessage, origins) {
	r := &chatRequest{
		Model:           p.model,
		Stream:          true,
		MaxTokens:       p.maxOutput,
		ReasoningEffort: p.effort.level,
		PromptCacheKey:  p.cacheKey(),
		Temperature:     p.temperature,
		Tools:           chatTools(p.tools),
	}
	if p.replySchema != nil {
		const format = `{"type":"json_schema","json_schema":{"name":"reply","schema":%s}}`
		r.ResponseFormat = fmt.Appendf(nil, format, p.replySchema)
	}
	if level := p.effort.level; level != "" && p.server == llamaCpp { // where the template decides, by one of these
		const arguments = `{"enable_thinking":%t,"reasoning_effort":%q}`
		r.TemplateArguments = fmt.Appendf(nil, arguments, level != "none", level)
	}
	if p.has(config.MaxCompletionTokens) {
		r.MaxTokens, r.MaxCompletionTokens = 0, p.maxOutput
	}
	if !p.has(config.NoStreamOptions) {
		r.StreamOptions = json.RawMessage(`{"include_usage":true}`)
	}
	if p.system != "" {
		r.add(chatMessage{Role: "system", Content: rawJSON(p.system)})
	}
	for _, t := range p.turns {
		if t.role == Assistant {
			r.addAssistant(p, t)
		} else {
			r.addUser(p, t)
		}
	}
	if p.has(config.CacheControl) && strings.Contains(p.model, "claude") {
		r.Messages[0].markCache()
		r.Messages[len(r.Messages)-1].markCache()
	}
	return rawJSON(r), r.origins
}

func chatTools(tools []ToolSpec) (offered []chatTool) {
	for _, t := range tools {
		function := chatFunction{Name: t.Name, Description: t.Description, Parameters: t.Schema}
		offered = append(offered, chatTool{Type: "function", Function: function})
	}
	return offered
}

func (r *chatRequest) add(m chatMessage, from ...*ItemRef) {
	r.Messages, r.origins = append(r.Messages, m), append(r.origins, from)
}

func (m *chatMessage) markCache() {
	var text string
	if json.Unmarshal(m.Content, &text) == nil {
		m.Content = rawJSON([]chatPart{{Type: "text", Text: text, CacheControl: cacheMark()}})
	}
}

func (r *chatRequest) addAssistant(p *prompt, t turn) {
	m := chatMessage{Role: "assistant"}
	var texts []string
	var thinking string
	var calls []*ItemRef
	for _, it := range t.items {
		switch it.Kind {
		case TextPart:
			texts = append(texts, it.Text)
		case ThinkingPart:
			thinking += it.Text
			if details := replayField(it.Part, "reasoning_details"); details.IsArray() {
				m.ReasoningDetails = json.RawMessage(details.Raw)
			}
		case CallPart:
			m.ToolCalls, calls = append(m.ToolCalls, chatTool{
				ID: it.Call.WireID, Type: "function",
				Function:     chatFunction{Name: it.Call.Name, Arguments: string(it.Call.Input)},
				ExtraContent: json.RawMessage(replayField(it.Part, "extra_content").Raw),
			}), append(calls, it.from)
		}
	}
	if p.has(config.ThoughtSignatures) && len(calls) > 0 && len(m.ToolCalls[0].ExtraContent) == 0 {
		// Gemini's stand-in for a call that it did not make itself.
		m.ToolCalls[0].ExtraContent = json.RawMessage(`{"google":{"thought_signature":"skip_thought_signature_validator"}}`)
	}
	if p.has(config.ReplayReasoning) {
		m.ReasoningContent = &thinking
	}
	if len(texts) > 0 {
		m.Content = rawJSON(strings.Join(texts, "\n\n"))
	}
	if len(calls) == 0 {
		calls = append(calls, t.items[len(t.items)-1].from)
	}
	r.add(m, calls...)
}

// addUser sends the images of results in the user message that follows them,
// since a tool message holds only text.
func (r *chatRequest) addUser(p *prompt, t turn) {
	var parts []chatPart
	var texts []string
	var from []*ItemRef
	for _, it := range t.items {
		var images []Image
		switch it.Kind {
		case ResultPart:
			r.add(chatMessage{Role: "tool", ToolCallID: it.Result.CallID, Content: rawJSON(failureText(it.Result))}, it.from)
			images = it.Result.Images
		case ImagePart:
			images = []Image{*it.Image}
		default:
			parts, texts, from = append(parts, chatPart{Type: "text", Text: it.Text}), append(texts, it.Text), append(from, it.from)
		}
		for _, image := range images {
			parts, from = append(parts, chatPart{Type: "image_url", ImageURL: &chatImage{dataURL(image)}}), append(from, it.from)
		}
	}
	if len(parts) == 0 {
		return
	}
	if p.has(config.AssistantAfterTool) && t.items[0].Kind == ResultPart {
		r.add(chatMessage{Role: "assistant", Content: rawJSON("I have the results.")})
	}
	if len(texts) == len(parts) { // not every server takes a list of parts
		r.add(chatMessage{Role: "user", Content: rawJSON(strings.Join(texts, "\n\n"))}, from...)
	} else {
		r.add(chatMessage{Role: "user", Content: rawJSON(parts)}, from...)
	}
}
