package model

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/palyra/palyra/pkg/store/config"
)

// responses is OpenAI's Responses API, used without storage on the server.
type responses struct{}

func (responses) path() string { return "responses" }

type responsesRequest struct {
	Model           string            `json:"model"`
	Stream          bool              `json:"stream"`
	Store           bool              `json:"store"`
	MaxOutputTokens int               `json:"max_output_tokens,omitempty"`
	Reasoning       map[string]string `json:"reasoning,omitempty"`
	PromptCacheKey  string            `json:"prompt_cache_key,omitempty"`
	Tools           []responsesTool   `json:"tools,omitempty"`
	Instructions    string            `json:"instructions,omitempty"`
	Input           []responsesItem   `json:"input"`
}

type responsesTool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name,omitempty"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	// Strict is sent as false: left out, optional arguments get filled with empty values.
	Strict *bool `json:"strict,omitempty"`
}

type responsesItem struct {
	Type             string          `json:"type"`
	ID               string          `json:"id,omitempty"`
	Role             Role            `json:"role,omitempty"`
	Status           string          `json:"status,omitempty"`
	Phase            string          `json:"phase,omitempty"`
	Content          json.RawMessage `json:"content,omitempty"`
	CallID           string          `json:"call_id,omitempty"`
	Name             string          `json:"name,omitempty"`
	Arguments        string          `json:"arguments,omitempty"`
	Output           json.RawMessage `json:"output,omitempty"`
	Operation        json.RawMessage `json:"operation,omitempty"`
	Summary          json.RawMessage `json:"summary,omitempty"`
	EncryptedContent string          `json:"encrypted_content,omitempty"`
}

type responsesPart struct {
	Type        string          `json:"type"`
	Text        string          `json:"text,omitempty"`
	ImageURL    string          `json:"image_url,omitempty"`
	Detail      string          `json:"detail,omitempty"`
	Annotations json.RawMessage `json:"annotations,omitempty"`
}

func (responses) encode(p *prompt) (json.RawMessage, origins) {
	r := responsesRequest{Model: p.model, Stream: true, MaxOutputTokens: p.maxOutput, PromptCacheKey: p.cacheKey(), Instructions: p.system}
	r.Reasoning = map[string]string{}
	level := p.effort.level
	if level != "" {
		r.Reasoning["effort"] = level
	}
	thinks := level != "none" && (level != "" || p.info.Thinks.byDefault())
	if thinks && !p.has(config.NoReasoningSummary) {
		r.Reasoning["summary"] = "auto"
	}
	for _, t := range p.tools {
		wire := responsesTool{Type: "function", Name: t.Name, Description: t.Description, Parameters: t.Schema, Strict: new(false)}
		if t.Name == patchTool && p.patchType {
			wire = responsesTool{Type: patchTool}
		}
		r.Tools = append(r.Tools, wire)
	}
	patches := map[string]bool{}
	var from origins
	for _, t := range p.turns {
		reasoned := false
		for _, it := range t.items {
			// An id ties an item to the reasoning before it, and is refused without that.
			reasoned = reasoned || it.Kind == ThinkingPart
			id := ""
			if reasoned {
				id = replayField(it.Part, "id").Str
			}
			wire := responsesItemOf(t.role, it.Part, id != "")
			wire.ID = id
			if !p.noPatchType {
				wire = asPatchItem(wire, it.Part, patches)
			} else if isPatchCall(it.Part) {
				wire.ID = ""
			}
			r.Input, from = append(r.Input, wire), append(from, []*ItemRef{it.from})
		}
	}
	return rawJSON(r), from
}

func responsesItemOf(role Role, p Part, hasID bool) responsesItem {
	switch {
	case p.Kind == ThinkingPart:
		summary := cmp.Or(replayField(p, "summary").Raw, "[]")
		return responsesItem{Type: "reasoning", Summary: json.RawMessage(summary), EncryptedContent: replayField(p, "encrypted_content").Str}
	case p.Kind == CallPart:
		return responsesItem{Type: "function_call", CallID: p.Call.WireID, Name: p.Call.Name, Arguments: string(p.Call.Input)}
	case p.Kind == ResultPart:
		return responsesItem{Type: "function_call_output", CallID: p.Result.CallID, Output: responsesOutput(p.Result)}
	case p.Kind == ImagePart:
		return responsesItem{Type: "message", Role: role, Content: rawJSON([]responsesPart{responsesImage(*p.Image)})}
	case role == Assistant && !hasID: // the form below is only for a message with an id
		return responsesItem{Type: "message", Role: role, Phase: replayField(p, "phase").Str, Content: rawJSON(p.Text)}
	case role == Assistant:
		return responsesItem{
			Type: "message", Role: role, Status: "completed", Phase: replayField(p, "phase").Str,
			Content: rawJSON([]responsesPart{{Type: "output_text", Text: p.Text, Annotations: json.RawMessage("[]")}}),
		}
	}
	said := []responsesPart{{Type: "input_text", Text: p.Text}}
	return responsesItem{Type: "message", Role: role, Content: rawJSON(said)}
}

func responsesImage(image Image) responsesPart {
	return responsesPart{Type: "input_image", ImageURL: dataURL(image), Detail: "auto"}
}

func responsesOutput(r *ToolResult) json.RawMessage {
	if len(r.Images) == 0 {
		return rawJSON(failureText(r))
	}
	parts := []responsesPart{{Type: "input_text", Text: failureText(r)}}
	for _, image := range r.Images {
		parts = append(parts, responsesImage(image))
	}
	return rawJSON(parts)
}

type responsesDecoder struct {
	*draft
	byIndex map[int64]*block
}

func (responses) decoder(_ *prompt, d *draft) decoder {
	return &responsesDecoder{draft: d, byIndex: map[int64]*block{}}
}

func (r *responsesDecoder) event(data gjson.Result) (bool, *Error) {
	var kind, delta string
	var index int64
	data.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "type":
			kind = strings.TrimPrefix(value.Str, "response.")
		case "delta":
			delta = value.Str
		case "output_index":
			index = value.Int()
		}
		return true
	})
	switch kind {
	case "output_text.delta":
		r.write(r.at(index, TextPart), delta)
	case "refusal.delta":
		r.stop = StopRefusal
		r.write(r.at(index, TextPart), delta)
	case "reasoning_summary_text.delta", "reasoning_text.delta":
		r.write(r.at(index, ThinkingPart), delta)
	case "reasoning_summary_part.added":
		if b := r.at(index, ThinkingPart); b.text.Len() > 0 {
			r.write(b, "\n\n")
		}
	case "function_call_arguments.delta":
		r.write(r.at(index, CallPart), delta)
	case "apply_patch_call_operation_diff.delta":
		r.size += len(delta) // it is progress, but the finished item has the whole
	case "output_item.added", "output_item.done":
		r.item(index, data.Get("item"), kind == "output_item.done")
	case "completed", "incomplete", "failed":
		return true, r.end(kind, data.Get("response"))
	case "error", "":
		if kind == "error" || data.Get("error").IsObject() {
			return true, streamError(data.Raw)
		}
	}
	return false, nil
}

func (r *responsesDecoder) at(index int64, kind PartKind) *block {
	if b := r.byIndex[index]; b == nil || b.kind != kind {
		r.byIndex[index] = r.open(kind)
	}
	return r.byIndex[index]
}

// item reads an output item. Only the finished copy is kept for replay.
func (r *responsesDecoder) item(index int64, it gjson.Result, done bool) {
	replay := responsesItem{Type: it.Get("type").Str, ID: it.Get("id").Str, Phase: it.Get("phase").Str}
	var b *block
	var whole string
	switch replay.Type {
	case "message":
		b, whole = r.at(index, TextPart), joinTexts(it.Get("content"), "")
	case "function_call":
		b, whole = r.at(index, CallPart), it.Get("arguments").String()
		b.wireID, b.name = it.Get("call_id").Str, it.Get("name").Str
		r.size += len(b.wireID) + len(b.name)
	case "apply_patch_call":
		b, whole = r.at(index, CallPart), patchArguments(it.Get("operation"))
		b.wireID, b.name = it.Get("call_id").Str, patchTool
	case "reasoning":
		b, whole = r.at(index, ThinkingPart), joinTexts(it.Get("summary"), "\n\n")
		replay.Summary, replay.EncryptedContent = json.RawMessage(it.Get("summary").Raw), it.Get("encrypted_content").Str
	}
	r.quiet = (replay.Type == "reasoning" || replay.Type == "apply_patch_call") && !done
	if b == nil || !done {
		return
	}
	r.complete(b, whole)
	if b.kind != ThinkingPart || replay.EncryptedContent != "" {
		r.keep(b, rawJSON(replay))
	}
}

func joinTexts(parts gjson.Result, separator string) string {
	var texts []string
	for _, part := range parts.Array() {
		texts = append(texts, part.Get("text").Str+part.Get("refusal").Str)
	}
	return strings.Join(texts, separator)
}

func (r *responsesDecoder) end(kind string, response gjson.Result) *Error {
	r.usage = openAIUsage(response.Get("usage"), "input_tokens", "output_tokens")
	kind = cmp.Or(response.Get("status").Str, kind)
	if kind == "failed" {
		return streamError(cmp.Or(response.Get("error").String(), "the response failed"))
	}
	if len(r.blocks) == 0 {
		for i, it := range response.Get("output").Array() {
			r.item(int64(i), it, true)
		}
	}
	r.ended = true
	if kind != "completed" {
		r.endWith(cmp.Or(response.Get("incomplete_details.reason").Str, kind))
	}
	return nil
}

func (r *responsesDecoder) finish() *Error {
	if !r.ended {
		return errCut()
	}
	return nil
}
