package model

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

const (
	errorBodyBytes = 64 << 10
	errorTextBytes = 600
)

// complaint is the content of an error body, in any of the shapes that servers use.
type complaint struct {
	message string
	labels  string        // its type, code, status and param
	status  int           // the HTTP status that the body states or implies, or zero
	wait    time.Duration // the wait that it asks for, or zero
}

func readComplaint(body string) complaint {
	if !validJSON(body) {
		return complaint{message: body}
	}
	e := gjson.Parse(body)
	if e.IsArray() {
		e = e.Get("0")
	}
	if inner := e.Get("error"); inner.Type == gjson.String {
		return complaint{message: strings.TrimSpace(inner.Str + " " + e.Get("message").Str)}
	} else if inner.IsObject() {
		e = inner
	}
	c := complaint{message: cmp.Or(e.Get("message").String(), e.Get("detail").String(), e.String())}
	if upstream := e.Get("metadata.raw").String(); upstream != "" {
		c.message += ": " + upstream
	}
	for _, label := range []string{"type", "code", "status", "param", "details.error_code"} {
		c.labels += " " + e.Get(label).String()
	}
	for _, detail := range e.Get("details").Array() {
		if delay, err := time.ParseDuration(detail.Get("retryDelay").Str); err == nil {
			c.wait = max(0, delay)
		}
	}
	switch code := int(e.Get("code").Int()); {
	case code >= 400 && code < 600:
		c.status = code
	case containsAny(c.labels, "rate_limit"):
		c.status = http.StatusTooManyRequests
	case containsAny(c.labels, "authentication_error", "permission_error", "invalid_api_key"):
		c.status = http.StatusUnauthorized
	case containsAny(c.labels, "invalid_", "_image", "image_"):
		c.status = http.StatusBadRequest
	}
	return c
}

// streamError classifies an error that came after HTTP 200.
func streamError(body string) *Error {
	c := readComplaint(body)
	e := c.classify(cmp.Or(c.status, http.StatusInternalServerError))
	e.Message = "the stream reported an error: " + c.message
	return e
}

// statusError classifies a response other than 200.
func statusError(status int, header http.Header, body string) *Error {
	c := readComplaint(body)
	e := c.classify(status)
	e.Message = fmt.Sprintf("HTTP %d: %s", status, cmp.Or(strings.TrimSpace(c.message), http.StatusText(status), "no reason given"))
	e.wait = cmp.Or(retryAfter(header), e.wait)
	if should, err := strconv.ParseBool(header.Get("X-Should-Retry")); err == nil && e.Kind != Overflow {
		e.retry = should
	}
	return e
}

func (c complaint) classify(status int) *Error {
	e := &Error{Kind: Unavailable, said: strings.ToLower(c.labels + " " + c.message)}
	e.wait = cmp.Or(c.wait, waitInWords(e.said))
	switch {
	case status == http.StatusPaymentRequired,
		status == http.StatusBadRequest && containsAny(e.said, "usage limit"),
		containsAny(e.said, "insufficient_quota", "spend limit", "spend_limit", "spending limit", "credit balance", "billing_error",
			"insufficient balance"):
		e.Kind = Quota
	case containsAny(c.labels, "bio_policy", "cyber_policy", "misalignment_policy"):
		e.Kind = Declined
	case containsAny(c.labels, "data_residency"):
		e.advice = "Use the base URL of your project's region"
	case containsAny(e.said, "does not support tools"): // Ollama
		e.server, e.noTools = ollamaServer, true
		e.advice = "Choose a model that has tools"
	case status == http.StatusTooManyRequests:
		e.retry, e.limited = true, true
	case saysOverflow(e.said), status == http.StatusRequestEntityTooLarge,
		(status == http.StatusBadRequest || status == http.StatusUnprocessableEntity) && soundsLikeOverflow(e.said):
		e.Kind = Overflow
	case status == http.StatusUnauthorized, status == http.StatusForbidden,
		containsAny(e.said, "api key not valid", "incorrect api key"):
		e.Kind = Auth
	case containsAny(e.said, "tool_use_failed"): // the model's slip, not the request's
		e.retry = true
	case containsAny(e.said, "image input is not supported"): // llama.cpp, as a 500
		e.Kind, e.Image = Rejected, true
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status >= 500:
		e.retry = true
	case status == http.StatusNotFound && containsAny(e.said, "support image"): // OpenRouter
		e.Kind, e.Image = Rejected, true
	case status < 400, status == http.StatusNotFound, status == http.StatusMethodNotAllowed, containsAny(e.said, "model_not_found"):
		e.advice = `Check the base URL, and the model's name against "palyra models list"`
	default:
		e.Kind, e.Image = Rejected, containsAny(e.said, "image", "multimodal")
	}
	return e
}

func saysOverflow(said string) bool {
	return containsAny(said, "context_length_exceeded", "exceeds the context window", "prompt is too long",
		"exceed_context_size", "context size has been exceeded", "maximum context length", "exceed context limit",
		"reduce the length of the messages", "greater than the context length", "no user query found in messages",
		"maximum prompt length", "input_too_large", "maximum context limit", "longer than the model's context length",
		"exceed the configured limit", "maximum input length is", "input too long", "input is too long",
		"exceeds the context length", "exceeds the available context") ||
		strings.Contains(said, "current length is") && strings.Contains(said, "while limit is") ||
		strings.Contains(said, "input token count") && strings.Contains(said, "exceeds the maximum")
}

// soundsLikeOverflow takes a refusal in a server's own words: it names the prompt's size, and says that this is too much.
// Taken for any other refusal, it would cost the model its latest results for good.
func soundsLikeOverflow(said string) bool {
	size := containsAny(said, "context window", "context length", "context size", "context limit", "token limit",
		"input token", "input length", "`inputs` tokens", "prompt token", "prompt length", "prompt exceeds")
	excess := containsAny(said, "exceed", "too many", "too long", "too large", "must be <=", "range of input length")
	ofOutput := containsAny(said, "max_tokens", "max_completion_tokens", "max_output_tokens", "output token")
	return size && excess && !ofOutput
}

func containsAny(s string, needles ...string) bool {
	return slices.ContainsFunc(needles, func(needle string) bool { return strings.Contains(s, needle) })
}

// retryAfter is the wait that a response asks for, or zero.
func retryAfter(h http.Header) time.Duration {
	const year = float64(365 * 24 * time.Hour) // keeps an absurd number from overflowing
	if ms, err := strconv.ParseFloat(h.Get("Retry-After-Ms"), 64); err == nil && ms > 0 {
		return time.Duration(min(ms*float64(time.Millisecond), year))
	}
	if s, err := strconv.ParseFloat(h.Get("Retry-After"), 64); err == nil && s > 0 {
		return time.Duration(min(s*float64(time.Second), year))
	}
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return max(0, time.Until(at))
	}
	return 0
}

var waitPhrase = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:try again|retry) (?:in|after) ((?:[\d.]+ ?(?:ms|[hms])[a-z]*)+)`)
})

// waitInWords reads a wait such as "try again in 1m2.5s" or "retry after 20 seconds" from a message, or returns zero.
func waitInWords(said string) time.Duration {
	phrase := waitPhrase().FindStringSubmatch(said)
	if phrase == nil {
		return 0
	}
	units := strings.NewReplacer(" ", "", "milliseconds", "ms", "seconds", "s", "second", "s", "secs", "s", "sec", "s",
		"minutes", "m", "minute", "m", "hours", "h", "hour", "h")
	wait, _ := time.ParseDuration(units.Replace(phrase[1]))
	return wait
}

var itemPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:messages|input)\.?[.\[](\d+)\]?(?:\.(?:content|tool_calls)\.?[.\[](\d+))?`)
})

// origins holds, for each message or item on the wire, the parts that its blocks came from.
type origins [][]*ItemRef

// find follows a path in an error, like messages.3.content.1 or input[3], back to a part.
func (o origins) find(said string) *ItemRef {
	path := itemPath().FindStringSubmatch(said)
	if path == nil {
		return nil
	}
	i, err := strconv.Atoi(path[1])
	if err != nil || i >= len(o) {
		return nil
	}
	if j, err := strconv.Atoi(path[2]); err == nil && j < len(o[i]) {
		return o[i][j]
	}
	if len(o[i]) == 1 {
		return o[i][0]
	}
	return nil
}

// tidy makes a server's words fit to show: one line, short, and without the key.
func tidy(s, secret string) string {
	if len(secret) >= 4 { // a shorter one is a placeholder, and matches ordinary words
		s = strings.ReplaceAll(s, secret, "[key]")
	}
	s = strings.Map(func(r rune) rune {
		if r < ' ' || r >= 0x7f && r < 0xa0 {
			return ' '
		}
		return r
	}, s)
	s = strings.Join(strings.Fields(s), " ")
	if len(s) > errorTextBytes {
		s = strings.ToValidUTF8(s[:errorTextBytes], "") + "…"
	}
	return strings.TrimRight(s, ".")
}
