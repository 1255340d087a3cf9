package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/palyra/palyra/pkg/ids"
)

// draft is an answer while it streams in. Each adapter fills one.
type draft struct {
	emit   func(Event)
	blocks []*block
	usage  Usage
	stop   Stop // empty until the server gives a reason
	// ended says that the answer is whole, even if the connection now fails.
	ended bool
	// size grows with every piece of output, so it also measures progress.
	size int
}

// block is a Part while it streams in. A call's text is its arguments.
type block struct {
	kind         PartKind
	text         strings.Builder
	wireID, name string
	replay       json.RawMessage
}

func (d *draft) open(kind PartKind) *block {
	b := &block{kind: kind}
	d.blocks = append(d.blocks, b)
	d.size++
	return b
}

func (d *draft) write(b *block, s string) {
	if s == "" {
		return
	}
	b.text.WriteString(s)
	d.size += len(s)
	switch b.kind {
	case TextPart:
		d.emit(Event{Kind: TextEvent, Text: s})
	case ThinkingPart:
		d.emit(Event{Kind: ThinkingEvent, Text: s})
	}
}

// complete gives a block the whole of its text, for servers that skip the deltas.
func (d *draft) complete(b *block, whole string) {
	if rest, ok := strings.CutPrefix(whole, b.text.String()); ok {
		d.write(b, rest)
	} else if b.kind == CallPart && whole != "" {
		b.text.Reset()
		d.write(b, whole)
	}
}

func (d *draft) keep(b *block, replay json.RawMessage) {
	b.replay = replay
	d.size += len(replay)
}

func (d *draft) checkSize() *Error {
	switch {
	case d.size > MaxAnswerBytes:
		return permanent(Unavailable, "the answer passed the limit of %d MiB (MaxAnswerBytes)", MaxAnswerBytes>>20)
	case len(d.blocks) > MaxAnswerParts:
		return permanent(Unavailable, "the answer passed the limit of %d parts (MaxAnswerParts)", MaxAnswerParts)
	}
	return nil
}

// response finishes the draft. Whether there are calls to run is decided by
// the calls that came, whatever reason the server gave for stopping.
func (d *draft) response(model string, tools []ToolSpec) *Response {
	resp := &Response{Message: Message{Role: Assistant, Model: model}, Stop: cmp.Or(d.stop, StopEnd), Usage: d.usage}
	for i, b := range d.blocks {
		part := Part{Kind: b.kind, Text: b.text.String(), Replay: b.replay}
		switch {
		case b.kind != CallPart:
			if part.Text == "" && (b.kind == TextPart || b.replay == nil) {
				continue
			}
		case b.name == "", d.stop == StopRefusal:
			continue
		case d.stop == StopMaxTokens && i == len(d.blocks)-1 && !isObject(part.Text):
			d.emit(Event{Kind: NoticeEvent, Text: "The output limit cut a tool call short, so it was not run."})
			continue
		default:
			part.Text, part.Call, resp.Stop = "", b.call(tools), StopTools
		}
		resp.Message.Parts = append(resp.Message.Parts, part)
	}
	return resp
}

func (b *block) call(tools []ToolSpec) *ToolCall {
	c := &ToolCall{ID: string(ids.New()), WireID: b.wireID, Name: b.name, Input: json.RawMessage("{}")}
	for _, t := range tools {
		if wireName(t.Name) == b.name {
			c.Name = t.Name
		}
	}
	args := strings.TrimSpace(b.text.String())
	if strings.HasPrefix(args, `"`) && validJSON(args) { // encoded twice
		args = gjson.Parse(args).Str
	}
	switch {
	case isObject(args):
		c.Input = json.RawMessage(strings.ToValidUTF8(args, "\uFFFD"))
	case args != "" && args != "null":
		c.Malformed = fmt.Sprintf("the arguments are not a JSON object: %.200q", args)
	}
	return c
}

// openAIUsage reads either of OpenAI's usage objects, which differ only in their names.
func openAIUsage(u gjson.Result, in, out string) Usage {
	return Usage{
		Input:      u.Get(in).Int(),
		CacheRead:  cmp.Or(u.Get(in+"_details.cached_tokens").Int(), u.Get("prompt_cache_hit_tokens").Int()),
		CacheWrite: u.Get(in + "_details.cache_write_tokens").Int(),
		Output:     u.Get(out).Int(),
		Thinking:   u.Get(out + "_details.reasoning_tokens").Int(),
	}
}
