package modeltest

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"time"
	"unicode/utf8"
)

const keepAliveInterval = 10 * time.Millisecond

// answer writes one Turn. It leaves a stream that must end early by panicking
// with http.ErrAbortHandler, or by setting over.
type answer struct {
	Turn
	request       Request
	w             http.ResponseWriter
	out           *bufio.Writer
	gone, closing <-chan struct{}
	over          bool
	sequence      int
}

func (a *answer) send() {
	if a.Hold != nil {
		wait(a, a.Hold)
	}
	maps.Copy(a.w.Header(), a.Header)
	a.out = bufio.NewWriterSize(a.w, 32<<10)
	defer a.out.Flush()
	if a.Overflow || a.Status != 0 {
		a.refuse()
		return
	}
	if a.w.Header().Get("Content-Type") == "" {
		a.w.Header().Set("Content-Type", "text/event-stream")
	}
	if a.Usage == nil {
		a.Usage = &Usage{Input: len(a.request.Body)/4 + 1, Output: (len(a.Text)+len(a.Thinking))/4 + 1}
	}
	switch {
	case a.Body != "":
		a.put(a.Body)
	case a.request.Protocol == Anthropic:
		a.anthropic()
	case a.request.Protocol == Responses:
		a.responses()
	default:
		a.chat()
	}
}

func (a *answer) refuse() {
	status, kind, code := cmp.Or(a.Status, http.StatusBadRequest), "invalid_request_error", "null"
	switch {
	case a.Overflow && a.request.Protocol == Anthropic:
		a.Message = "prompt is too long: 200001 tokens > 200000 maximum"
	case a.Overflow:
		a.Message, code = "Your input exceeds the context window of this model.", `"context_length_exceeded"`
	case status == http.StatusUnauthorized:
		kind = "authentication_error"
	case status == http.StatusTooManyRequests:
		kind = "rate_limit_error"
	case status >= 500:
		kind = "api_error"
	}
	a.w.Header().Set("Content-Type", "application/json")
	a.w.WriteHeader(status)
	a.put(cmp.Or(a.Body, a.errorBody(kind, code, cmp.Or(a.Message, http.StatusText(status)))))
}

func (a *answer) errorBody(kind, code, message string) string {
	if a.request.Protocol == Anthropic {
		return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%s},"request_id":"req_1"}`, kind, quote(message))
	}
	return fmt.Sprintf(`{"error":{"message":%s,"type":%q,"param":null,"code":%s}}`, quote(message), kind, code)
}

// put ignores failures: a client that has left needs no answer.
func (a *answer) put(pieces ...string) {
	for _, piece := range pieces {
		_, _ = a.out.WriteString(piece)
	}
}

func (a *answer) flush() {
	_ = a.out.Flush()
	_ = http.NewResponseController(a.w).Flush()
}

func wait[T any](a *answer, until <-chan T) {
	select {
	case <-until:
		return
	case <-a.gone:
	case <-a.closing:
	}
	panic(http.ErrAbortHandler)
}

// event sends the pieces as one event's data. Chat Completions has no names.
func (a *answer) event(name string, data ...string) {
	if a.over {
		return
	}
	if a.Drip > 0 {
		a.flush()
		wait(a, time.After(a.Drip))
	}
	if name != "" {
		a.put("event: ", name, "\n")
	}
	a.put("data: ")
	a.put(data...)
	a.put("\n\n")
}

// eachDelta hands send the pieces of the text, as JSON strings.
func (a *answer) eachDelta(send func(piece string)) {
	text, left := a.Text, utf8.RuneCountInString(a.Text)
	for pieces := min(max(a.Deltas, 1), left); pieces > 0; pieces-- {
		end := 0
		for range left / pieces {
			_, size := utf8.DecodeRuneInString(text[end:])
			end += size
		}
		if send(quote(text[:end])); a.OnText != nil && len(text) == len(a.Text) {
			a.OnText()
		}
		text, left = text[end:], left-left/pieces
	}
	if len(a.Calls) == 0 {
		a.strike()
	}
}

// eachHalf hands send the two halves of call i's arguments, as JSON strings.
func (a *answer) eachHalf(i int, send func(piece string)) {
	input := []rune(a.Calls[i].Input)
	send(quote(string(input[:len(input)/2])))
	if i == len(a.Calls)-1 {
		a.strike()
	}
	send(quote(string(input[len(input)/2:])))
}

func (a *answer) callID(i int) string {
	return cmp.Or(a.Calls[i].ID, fmt.Sprintf("call_%d_%d", a.request.Index, i))
}

func (a *answer) strike() {
	if a.HoldEnd != nil {
		a.flush()
		wait(a, a.HoldEnd)
	}
	switch a.Fault {
	case Reset:
		a.flush()
		panic(http.ErrAbortHandler)
	case Stall:
		for {
			if a.put(": keep-alive\n\n"); a.request.Protocol == Anthropic {
				a.event("ping", `{"type":"ping"}`)
			}
			a.flush()
			wait(a, time.After(keepAliveInterval))
		}
	case Garbage:
		a.event("", "{\"type\":\x00<html>")
	case StreamError:
		a.streamError(cmp.Or(a.Message, "Overloaded"))
	}
	a.over = a.Fault != 0
}

func (a *answer) streamError(message string) {
	switch a.request.Protocol {
	case Anthropic:
		a.event("error", a.errorBody("overloaded_error", "", message))
	case Responses:
		a.responsesEvent("failed", `"response":{"status":"failed","error":{"code":"server_error","message":`, quote(message), `}}`)
	default:
		a.event("", a.errorBody("server_error", "null", message))
	}
}

func quote(s string) string {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			text, _ := json.Marshal(s) // a string always encodes
			return string(text)
		}
	}
	return `"` + s + `"`
}
