package model

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// answerOpening is how a reply begins when it is an answer, up to the first character of its text.
var answerOpening = sync.OnceValue(func() *regexp.Regexp {
	tokens := strings.Fields(`^ \{ "name" : "` + answerTool + `" , "arguments" : \{ "text" : "`)
	return regexp.MustCompile(strings.Join(tokens, `\s*`))
})

// openingBytes is far more than answerOpening takes, with any white space that a grammar allows.
const openingBytes = 512

// replyReader reads the reply of a model whose tools were described in the prompt. An answer is shown as it comes.
type replyReader struct {
	*draft
	tools []ToolSpec
	raw   strings.Builder
	// answer is set once the reply is known to be one, and shown is how far into raw its text has been read.
	answer *block
	shown  int
}

func (r *replyReader) feed(t string) {
	before := r.raw.Len()
	r.raw.WriteString(t)
	r.size += len(t)
	raw := r.raw.String()
	if r.answer == nil && before < openingBytes {
		if opening := answerOpening().FindString(raw[:min(len(raw), openingBytes)]); opening != "" {
			r.answer = r.open(TextPart)
			r.shown = len(opening)
		}
	}
	if r.answer == nil {
		r.doing = writingCall
		r.unseen = len(raw)
		return
	}
	whole := raw[r.shown:]
	whole = whole[:wholeCharacters(whole)]
	r.shown += len(whole)
	r.write(r.answer, gjson.Parse(`"`+whole+`"`).Str)
}

// wholeCharacters returns how much of the inside of a JSON string can be decoded now: up to its closing quote, or
// to an escape that is not complete yet.
func wholeCharacters(s string) int {
	for at := 0; at < len(s); {
		length := 1
		switch rest := strings.ToLower(s[at:min(len(s), at+4)]); {
		case s[at] == '"':
			return at
		case len(rest) == 4 && strings.HasPrefix(rest, `\ud`) && strings.Contains("89ab", rest[3:]):
			length = len(`\ud83d\ude00`) // the two halves of one character
		case strings.HasPrefix(rest, `\u`):
			length = len(`\u00e9`)
		case s[at] == '\\':
			length = len(`\n`)
		}
		if at+length > len(s) {
			return at
		}
		at += length
	}
	return len(s)
}

// finish fails on anything but a call or an answer. Free text would mean that the server ignored the schema, and a
// model that merely talks of doing the job must not pass for one that did it.
func (r *replyReader) finish() *Error {
	raw := r.raw.String()
	if r.stop == StopMaxTokens && !isObject(raw) {
		if r.answer == nil {
			r.emit(Event{Kind: NoticeEvent, Text: cutCallText})
		}
		return nil
	}
	var name string
	var arguments gjson.Result
	if isObject(raw) {
		name, arguments = gjson.Get(raw, "name").Str, gjson.Get(raw, "arguments")
	}
	switch {
	case name == answerTool && arguments.Get("text").Type == gjson.String:
		if r.answer == nil {
			r.answer = r.open(TextPart)
		}
		r.complete(r.answer, arguments.Get("text").Str)
	case slices.ContainsFunc(r.tools, func(t ToolSpec) bool { return t.Name == name }):
		call := r.open(CallPart)
		call.name = name
		r.write(call, arguments.Raw)
	case r.stop != StopRefusal:
		const problem = "the reply is neither a tool call nor an answer, so the server ignored the schema: %.80q"
		return permanent(Unavailable, problem, raw).advise("Update the server, or choose a model that has tools")
	}
	return nil
}
