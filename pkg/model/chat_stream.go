package model

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/palyra/palyra/pkg/config"
)

// truncationFloor is under the smallest window that a server cuts prompts to.
const truncationFloor = 1000

type chatDecoder struct {
	*draft
	prompt  *prompt
	content contentSplitter
	byIndex map[int64]*block
	last    *block // the latest call
	details []map[string]json.RawMessage
}

func (chat) decoder(p *prompt, d *draft) decoder {
	return &chatDecoder{draft: d, prompt: p, content: contentSplitter{draft: d, tools: p.tools}, byIndex: map[int64]*block{}}
}

func (c *chatDecoder) event(data gjson.Result) (_ bool, err *Error) {
	var counted, chose bool
	data.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "choices":
			value.ForEach(func(_, choice gjson.Result) bool {
				chose, err = true, c.choice(choice)
				return false
			})
		case "usage":
			if counted = value.IsObject(); counted {
				c.usage = openAIUsage(value, "prompt_tokens", "completion_tokens")
				if cost := value.Get("cost"); cost.Type == gjson.Number {
					c.usage.CostUSD = new(cost.Num)
				}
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

func (c *chatDecoder) choice(choice gjson.Result) (err *Error) {
	choice.ForEach(func(key, value gjson.Result) bool {
		switch {
		case key.Str == "delta", key.Str == "message" && len(c.blocks) == 0:
			c.delta(value)
		case key.Str == "finish_reason" && value.Str == "error":
			err = transient("the provider ended the stream with an error")
		case key.Str == "finish_reason" && value.Str != "":
			c.stop, c.ended = chatStop(value.Str, c.stop), true
		}
		return true
	})
	return err
}

func chatStop(reason string, before Stop) Stop {
	switch {
	case reason == "content_filter", before == StopRefusal:
		return StopRefusal
	case reason == "length", reason == "model_length":
		return StopMaxTokens
	}
	return StopEnd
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
	c.content.finish()
	if len(c.details) > 0 {
		c.content.thinkingBlock().replay = json.RawMessage(`{"reasoning_details":` + string(rawJSON(joinDetails(c.details))) + `}`)
	}
	if read := int(c.usage.Input); read >= truncationFloor {
		if sent := EstimateTokens(p.request); read < sent/2 {
			c.emit(Event{Kind: NoticeEvent, Text: fmt.Sprintf("The server read %d of about %d tokens, so the model missed part of the conversation. "+
				"Raise the server's context length (for Ollama, OLLAMA_CONTEXT_LENGTH), and set context_window for the model to match.", read, sent)})
		}
	}
	return nil
}
