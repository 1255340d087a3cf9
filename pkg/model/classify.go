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
	labels  string // its type, code, status and param
	status  int    // the HTTP status that the body states or implies, or zero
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
	for _, label := range []string{"type", "code", "status", "param"} {
		c.labels += " " + e.Get(label).String()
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
	e.wait = retryAfter(header)
	if should, err := strconv.ParseBool(header.Get("X-Should-Retry")); err == nil && e.Kind != Overflow {
		e.retry = should
	}
	return e
}

func (c complaint) classify(status int) *Error {
	e := &Error{Kind: Unavailable, said: strings.ToLower(c.labels + " " + c.message)}
	switch {
	case status == http.StatusPaymentRequired,
		containsAny(e.said, "insufficient_quota", "spend limit", "credit balance", "billing_error"):
		e.Kind = Quota
	case status == http.StatusTooManyRequests:
		e.retry, e.limited = true, true
	case saysOverflow(e.said), status == http.StatusRequestEntityTooLarge:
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
		"reduce the length of the messages", "greater than the context length", "no user query found in messages") ||
		strings.Contains(said, "input token count") && strings.Contains(said, "exceeds the maximum")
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
