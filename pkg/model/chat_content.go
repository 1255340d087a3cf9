package model

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	thinkOpen    = "<think>"
	thinkClose   = "</think>"
	callOpen     = "<tool_call>"
	functionOpen = "<function="
	jsonCallOpen = `{"name"`
)

type contentState int

const (
	atStart contentState = iota
	inThinking
	inText
	inCall
)

// contentSplitter takes apart the content of Chat Completions, into which
// local models also write their thinking and their calls. It holds back only
// what may turn out to be a tag or a call.
type contentSplitter struct {
	*draft
	tools          []ToolSpec
	state          contentState
	held           string
	callText       strings.Builder
	text, thinking *block
	// reply takes all the content instead, when that is held to a schema.
	reply *replyReader
}

func newSplitter(p *prompt, d *draft) *contentSplitter {
	s := &contentSplitter{draft: d, tools: p.tools}
	if p.replySchema != nil {
		s.reply = &replyReader{draft: d, tools: p.described}
	}
	return s
}

func (s *contentSplitter) thinkingBlock() *block {
	if s.thinking == nil {
		s.thinking = &block{kind: ThinkingPart}
		s.blocks = slices.Insert(s.blocks, 0, s.thinking)
	}
	return s.thinking
}

func (s *contentSplitter) think(t string) {
	if t != "" {
		s.write(s.thinkingBlock(), t)
	}
}

func (s *contentSplitter) say(t string) {
	if t == "" {
		return
	}
	if s.text == nil {
		s.text = s.open(TextPart)
	}
	s.write(s.text, t)
}

func (s *contentSplitter) feed(t string) {
	if t == "" {
		return
	}
	if s.reply != nil {
		s.reply.feed(t)
		return
	}
	t, s.held = s.held+t, ""
	switch s.state {
	case atStart:
		s.start(t)
	case inThinking:
		before, from, found := s.upTo(t, thinkClose)
		if s.think(before); found {
			s.state = atStart
			s.feed(from[len(thinkClose):])
		}
	case inText:
		before, from, found := t, "", false
		if len(s.tools) > 0 {
			before, from, found = s.upTo(t, callOpen, functionOpen)
		}
		if s.say(before); found {
			s.state = inCall
			s.feed(from)
		}
	case inCall:
		s.callText.WriteString(t)
		s.size += len(t)
		s.doing = writingCall
		s.unseen = s.callText.Len()
	}
}

// start waits until it is clear how the content begins.
func (s *contentSplitter) start(t string) {
	const patience = 64
	lead := strings.TrimLeft(t, " \t\r\n")
	if s.thinking != nil {
		t = lead // the gap between thinking and the answer
	}
	packed := strings.Join(strings.Fields(lead[:min(len(lead), patience)]), "")
	switch {
	case strings.HasPrefix(lead, thinkOpen) && s.thinking == nil:
		s.thinkingBlock()
		s.state, t = inThinking, lead[len(thinkOpen):]
	case len(s.tools) > 0 && strings.HasPrefix(packed, jsonCallOpen):
		s.state = inCall
	case len(t) < patience && (strings.HasPrefix(thinkOpen, lead) || strings.HasPrefix(jsonCallOpen, packed)):
		s.held = t
		return
	default:
		s.state = inText
	}
	s.feed(t)
}

// upTo splits t before the first of the tags. Failing that, it holds back an
// end of t that could be the start of one.
func (s *contentSplitter) upTo(t string, tags ...string) (before, from string, found bool) {
	for i := range len(t) {
		if t[i] != '<' {
			continue
		}
		for _, tag := range tags {
			if strings.HasPrefix(t[i:], tag) {
				return t[:i], t[i:], true
			}
			if strings.HasPrefix(tag, t[i:]) {
				s.held = t[i:]
				return t[:i], "", false
			}
		}
	}
	return t, "", false
}

func (s *contentSplitter) finish() *Error {
	if s.reply != nil {
		return s.reply.finish()
	}
	called := slices.ContainsFunc(s.blocks, func(b *block) bool { return b.name != "" })
	switch s.state {
	case inThinking:
		if s.think(s.held); !called && s.stop != StopMaxTokens { // never closed, so it is all the answer there is
			s.say(strings.TrimSpace(s.thinking.text.String()))
		}
		return nil
	case inCall:
		if calls := parseTextCalls(s.callText.String(), s.tools); !called && len(calls) > 0 {
			s.blocks = append(s.blocks, calls...)
		} else {
			s.say(s.callText.String())
		}
	default:
		s.say(s.held)
	}
	s.splitUnopenedThinking()
	return nil
}

// splitUnopenedThinking handles a chat template that wrote <think> itself: the
// text that has been shown was thinking, and is taken back.
func (s *contentSplitter) splitUnopenedThinking() {
	if s.text == nil || s.thinking != nil {
		return
	}
	thought, answer, found := strings.Cut(s.text.text.String(), thinkClose)
	quoted := containsAny(thought, thinkOpen) || strings.Count(thought, "`")%2 == 1 || strings.HasSuffix(thought, " ") || strings.HasSuffix(thought, `"`)
	if !found || quoted {
		return
	}
	s.emit(Event{Kind: RetryEvent, Text: "The text so far was the model's thinking. Its answer follows."})
	s.text.text.Reset()
	s.think(thought)
	s.say(strings.TrimLeft(answer, " \r\n"))
}

// parseTextCalls reads calls that a model wrote as text. It finds none unless
// the text is nothing but calls to tools on offer, so that an answer which
// quotes a call does not make one.
func parseTextCalls(text string, tools []ToolSpec) (calls []*block) {
	for {
		for _, wrapper := range []string{"</tool_call>", callOpen} {
			text = strings.TrimPrefix(strings.TrimSpace(text), wrapper)
		}
		if text = strings.TrimSpace(text); text == "" {
			return calls
		}
		parse := parseJSONCall
		if strings.HasPrefix(text, functionOpen) {
			parse = parseTaggedCall
		}
		name, args, rest := parse(text, tools)
		if !isObject(args) || len(calls) == MaxAnswerParts || !slices.ContainsFunc(tools, func(t ToolSpec) bool { return t.Name == name }) {
			return nil
		}
		call := &block{kind: CallPart, name: name}
		call.text.WriteString(args)
		calls, text = append(calls, call), rest
	}
}

func parseJSONCall(text string, _ []ToolSpec) (name, args, rest string) {
	var raw json.RawMessage
	dec := json.NewDecoder(strings.NewReader(text))
	if dec.Decode(&raw) != nil {
		return "", "", ""
	}
	call := gjson.ParseBytes(raw)
	args = call.Get("arguments").String()
	if !call.Get("description").Exists() { // with one, it is a tool's definition
		args = cmp.Or(args, call.Get("parameters").String())
	}
	return call.Get("name").Str, args, text[dec.InputOffset():]
}

// parseTaggedCall reads <function=NAME><parameter=KEY>VALUE</parameter></function>.
// The tool's schema says which values are not strings.
func parseTaggedCall(text string, tools []ToolSpec) (name, args, rest string) {
	name, rest, _ = strings.Cut(text[len(functionOpen):], ">")
	var properties map[string]gjson.Result
	if i := slices.IndexFunc(tools, func(t ToolSpec) bool { return t.Name == name }); i >= 0 {
		properties = gjson.GetBytes(tools[i].Schema, "properties").Map()
	}
	input := map[string]json.RawMessage{}
	for {
		rest = strings.TrimSpace(rest)
		if after, closed := strings.CutPrefix(rest, "</function>"); closed {
			return name, string(rawJSON(input)), after
		}
		parameter, opened := strings.CutPrefix(rest, "<parameter=")
		parameter, after, closed := strings.Cut(parameter, "</parameter>")
		if !opened || !closed {
			return "", "", ""
		}
		key, value, _ := strings.Cut(parameter, ">")
		value = strings.TrimSuffix(strings.TrimPrefix(value, "\n"), "\n")
		if kind := properties[key].Get("type").Raw; kind != "" && !strings.Contains(kind, "string") && validJSON(value) {
			input[key] = json.RawMessage(value)
		} else {
			input[key] = rawJSON(value)
		}
		rest = after
	}
}
