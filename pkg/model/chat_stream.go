package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/palyra/palyra/pkg/store/config"
)

// truncationFloor is under the smallest window that a server cuts prompts to.
const truncationFloor = 1000

type chatDecoder struct {
	*draft
	prompt  *prompt
	content *contentSplitter
	byIndex map[int64]*block
	last    *block // the latest call
	details []map[string]json.RawMessage
}

func (chat) decoder(p *prompt, d *draft) decoder {
	return &chatDecoder{draft: d, prompt: p, content: newSplitter(p, d), byIndex: map[int64]*block{}}
}

func (c *chatDecoder) event(data gjson.Result) (_ bool, err *Error) {
	var counted, chose bool
	data.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "choices":
			value.ForEach(func(_, choice gjson.Result) bool {
				chose = true
				c.choice(choice)
				return false
			})
		case "usage":
			if counted = value.IsObject(); counted {
				c.usage = openAIUsage(value, "prompt_tokens", "completion_tokens")
			}
		case "system_fingerprint", "timings":
			if kind := signOf(key.Str, value); kind != "" && c.prompt.server == "" {
				err = recognized(kind)
				return false
			}
		case "object":
			if value.Str == "error" {
				err = streamError(data.Raw)
			}
		case "error":
			if value.IsObject() || value.Str != "" {
				err = streamError(data.Raw)
				return false
			}
		}
		return true
	})
	// Some servers give no finish reason, but the chunk with only usage comes last.
	c.ended = c.ended || counted && !chose && c.usage.Output > 0
	return false, err
}

// signOf says which server puts such a field in its chunks, if only one does.
func signOf(field string, value gjson.Result) serverKind {
	switch {
	case field == "timings" && value.Get("prompt_n").Exists():
		return llamaCpp
	case field == "system_fingerprint" && value.Str == "fp_ollama":
		return ollamaServer
	}
	return ""
}

func (c *chatDecoder) choice(choice gjson.Result) {
	choice.ForEach(func(key, value gjson.Result) bool {
		switch {
		case key.Str == "delta", key.Str == "message" && len(c.blocks) == 0:
			c.delta(value)
		case key.Str == "finish_reason" && value.Str != "":
			c.ended = true
			c.endWith(value.Str)
		case key.Str == "native_finish_reason" && containsAny(value.Str, "MALFORMED_", "UNEXPECTED_TOOL_CALL"):
			c.endWith(value.Str) // OpenRouter may call these a plain stop
		}
		return true
	})
}

func (c *chatDecoder) delta(delta gjson.Result) {
	var thinking, text string // some servers send the same thinking under both names
	var parts, calls gjson.Result
	delta.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "content":
			if text += value.Str; value.Type == gjson.JSON {
				parts = value
			}
		case "reasoning_content", "reasoning":
			if value.Str != "" {
				thinking = value.Str
			}
		case "refusal":
			if value.Str != "" {
				text, c.stop = text+value.Str, StopRefusal
			}
		case "reasoning_details":
			c.addDetails(value)
		case "tool_calls":
			calls = value
		case "function_call":
			calls = gjson.Parse(`[{"function":` + value.Raw + `}]`)
		}
		return true
	})
	c.content.think(thinking)
	c.content.feed(text)
	for _, part := range parts.Array() {
		for _, thought := range part.Get("thinking").Array() {
			c.content.think(thought.Str + thought.Get("text").Str)
		}
		c.content.feed(part.Get("text").Str)
	}
	for _, fragment := range calls.Array() {
		c.callFragment(fragment)
	}
}

// callFragment adds to a call, or starts one. Neither index nor id can be
// trusted alone to say which, so a name after whole arguments starts one too.
func (c *chatDecoder) callFragment(f gjson.Result) {
	index, id, name, args := f.Get("index"), f.Get("id").Str, f.Get("function.name").Str, f.Get("function.arguments").String()
	if id == "" && name == "" && args == "" && !f.Get("extra_content").IsObject() {
		return
	}
	b := c.last
	if index.Type == gjson.Number {
		b = c.byIndex[index.Int()]
	}
	if b == nil || id != "" && b.wireID != "" && id != b.wireID ||
		name != "" && b.name != "" && (name != b.name || !blank(args) && isObject(b.text.String())) {
		b = c.open(CallPart)
	}
	c.last, c.byIndex[index.Int()] = b, b
	if b.wireID == "" {
		b.wireID, c.size = id, c.size+len(id)
	}
	if b.name == "" {
		b.name, c.size = name, c.size+len(name)
	}
	c.write(b, args)
	if extra := f.Get("extra_content"); extra.IsObject() {
		c.keep(b, json.RawMessage(`{"extra_content":`+extra.Raw+`}`))
	}
}

// addDetails collects OpenRouter's reasoning_details, whose texts arrive in pieces.
func (c *chatDecoder) addDetails(list gjson.Result) {
	var pieces []map[string]json.RawMessage
	if json.Unmarshal([]byte(list.Raw), &pieces) == nil && len(pieces) > 0 {
		c.details, c.size = append(c.details, pieces...), c.size+len(list.Raw)
	}
}

func joinDetails(pieces []map[string]json.RawMessage) (whole []map[string]json.RawMessage) {
	for _, piece := range pieces {
		last := len(whole) - 1
		if last < 0 || piece["data"] != nil || whole[last]["data"] != nil ||
			!slices.Equal(piece["type"], whole[last]["type"]) || !slices.Equal(piece["index"], whole[last]["index"]) {
			if piece != nil {
				whole = append(whole, piece)
			}
			continue
		}
		for field, value := range piece {
			old := whole[last][field]
			switch {
			case string(value) == "null", string(value) == `""`:
			case (field == "text" || field == "summary") && len(old) > 0 && old[0] == '"' && value[0] == '"':
				whole[last][field] = append(old[:len(old)-1], value[1:]...)
			default:
				whole[last][field] = value
			}
		}
	}
	return whole
}

func (c *chatDecoder) finish() *Error {
	p := c.prompt
	if c.size == 0 && c.stop != StopRefusal && c.usage.Output <= 1 {
		tooLong := p.info.ContextWindow > 0 && EstimateTokens(p.request) > p.info.ContextWindow
		if c.ended && (p.has(config.EmptyIsOverflow) || tooLong || c.stop == StopMaxTokens) {
			return permanent(Overflow, "the server answered with nothing, as it does when the prompt does not fit")
		}
		if c.stop == "" {
			return transient("the server answered with nothing")
		}
	}
	if !c.ended {
		return errCut()
	}
	if failure := c.content.finish(); failure != nil {
		return failure
	}
	if len(c.details) > 0 {
		c.content.thinkingBlock().replay = json.RawMessage(`{"reasoning_details":` + string(rawJSON(joinDetails(c.details))) + `}`)
	}
	return cmp.Or(c.checkWhatWasRead(), c.checkAnswered())
}

// checkWhatWasRead looks for what a server left out of the prompt, by its count of tokens.
func (c *chatDecoder) checkWhatWasRead() *Error {
	p, read := c.prompt, int(c.usage.Input)
	if p.server == llamaCpp && !p.inspected && read > 0 && len(p.tools) > 0 {
		sent, tools := leastTokens(p.request), EstimateTokens(Request{Tools: p.tools})
		if read < sent-tools/2 && read < sent/2 {
			failure := permanent(Unavailable, "the server left the tools out of the prompt")
			failure.noTools = true
			return failure
		}
	}
	if read < truncationFloor {
		return nil
	}
	if sent := leastTokens(p.request); read < sent/2 {
		const notice = "The server read %d of about %d tokens, so the model missed part of the conversation. " +
			"Raise the server's context length (for Ollama, OLLAMA_CONTEXT_LENGTH), " +
			"and set context_window for the model to match."
		c.emit(Event{Kind: NoticeEvent, Text: fmt.Sprintf(notice, read, sent)})
	}
	return nil
}
