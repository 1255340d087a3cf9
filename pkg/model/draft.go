package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/palyra/palyra/pkg/base/ids"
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
	// failure is an end that is not a success. The stream is read on, for the usage that follows it.
	failure *Error

	// quiet says that the model is at work on something that the server does not stream.
	quiet bool
	// doing and unseen tell of output that is not shown as it comes.
	doing  activity
	unseen int
}

const cutCallText = "The output limit cut a tool call short, so it was not run."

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
	d.doing = map[PartKind]activity{TextPart: starting, ThinkingPart: pondering, CallPart: writingCall}[kind]
	d.unseen = 0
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
	default:
		d.unseen = b.text.Len()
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

// endWith takes the reason that a server gave for ending. One that is not known here is never a success.
func (d *draft) endWith(reason string) {
	switch strings.ToLower(reason) {
	case "":
	case "stop", "end_turn", "stop_sequence", "eos", "eos_token",
		"tool_calls", "tool_call", "tool_use", "function_call":
		if d.stop != StopRefusal {
			d.stop = StopEnd
		}
	case "length", "model_length", "max_tokens", "max_output_tokens":
		if d.stop != StopRefusal {
			d.stop = StopMaxTokens
		}
	case "pause_turn":
		d.stop = StopPause
	case "refusal", "content_filter", "safety", "recitation", "prohibited_content", "blocklist", "spii", "sensitive":
		d.stop = StopRefusal
	case "model_context_window_exceeded":
		d.failure = permanent(Overflow, "the context window filled up during the answer")
	default:
		d.failure = transient("the answer was cut off, for the reason %.100q", reason)
	}
}

// emptyAnswerTokens is the most that a server counts for a turn in which the model chose to say nothing.
const emptyAnswerTokens = 8

// checkAnswered fails a turn in which the model wrote something, and yet neither text nor a call came of it.
// That is how it looks when a server cannot parse a call and drops it, or takes it for thinking.
func (d *draft) checkAnswered() *Error {
	wrote := d.usage.Output > emptyAnswerTokens
	for _, b := range d.blocks {
		written := !blank(b.text.String())
		if b.kind == TextPart && written || b.name != "" {
			return nil
		}
		wrote = wrote || written
	}
	if wrote && d.stop == StopEnd {
		return transient("the model ended its turn with neither an answer nor a tool call")
	}
	return nil
}

// estimateUsage fills in what the server did not count, since an answer that broke off is billed too.
func (d *draft) estimateUsage(req Request, whole bool) {
	if d.size == 0 {
		return
	}
	counted := d.usage.Input > 0 || d.usage.Output > 0
	if !counted {
		d.usage.Input = int64(EstimateTokens(req))
	}
	if !counted || !whole && !d.ended {
		d.usage.Estimated = true
		written := 0
		for _, b := range d.blocks {
			written += textTokens(b.text.String())
		}
		d.usage.Output = max(d.usage.Output, int64(written))
	}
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
			d.emit(Event{Kind: NoticeEvent, Text: cutCallText})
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
	var schema gjson.Result
	for _, t := range tools {
		if wireName(t.Name) == b.name {
			c.Name = t.Name
			schema = gjson.ParseBytes(repairSchema(t.Schema))
		}
	}
	args := strings.TrimSpace(b.text.String())
	if strings.HasPrefix(args, `"`) && validJSON(args) { // encoded twice
		args = gjson.Parse(args).Str
	}
	switch {
	case isObject(args):
		c.Input = json.RawMessage(strings.ToValidUTF8(unquote(gjson.Parse(args), schema, 0), "\uFFFD"))
	case args != "" && args != "null":
		c.Malformed = fmt.Sprintf("the arguments are not a JSON object: %.200q", args)
	}
	return c
}

// openAIUsage reads either of OpenAI's usage objects, which differ only in their names.
func openAIUsage(u gjson.Result, in, out string) Usage {
	usage := Usage{
		Input:      u.Get(in).Int(),
		CacheRead:  cmp.Or(u.Get(in+"_details.cached_tokens").Int(), u.Get("prompt_cache_hit_tokens").Int()),
		CacheWrite: u.Get(in + "_details.cache_write_tokens").Int(),
		Output:     u.Get(out).Int(),
		Thinking:   u.Get(out + "_details.reasoning_tokens").Int(),
	}
	// xAI and Gemini bill thinking as output, but count it only in the total.
	if hidden := u.Get("total_tokens").Int() - usage.Input - usage.Output; hidden > 0 && usage.Input > 0 {
		usage.Output += hidden
		usage.Thinking = max(usage.Thinking, hidden)
	}
	const ticksPerUSD = 1e10
	if cost := u.Get("cost"); cost.Type == gjson.Number {
		usage.CostUSD = new(cost.Num)
	} else if ticks := u.Get("cost_in_usd_ticks"); ticks.Type == gjson.Number {
		usage.CostUSD = new(ticks.Num / ticksPerUSD)
	}
	return usage
}
