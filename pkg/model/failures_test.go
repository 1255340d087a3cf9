package model

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/store/config"
)

func TestABrokenStreamIsRetriedAndItsCallNeverReturned(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p modeltest.Protocol) {
		for _, fault := range []modeltest.Fault{modeltest.Cut, modeltest.Reset, modeltest.Garbage, modeltest.StreamError} {
			f := serve(t, p, scripted{Text: "void", Calls: []call{{Name: "read", Input: "{}  "}}, Fault: fault}, scripted{Text: "whole"})
			equal(t, "answer", outline(f.ask(request())), "whole")
			equal(t, "shown", f.shown(TextEvent), "whole")
			contains(t, f.events[1].Text, "Retry 1 of 4")
			equal(t, "the void attempt is charged", f.events[1].Spent.Input > 0 && f.events[1].Spent.Output > 0, true)
		}
	})
}

// Pitfall 4.
func TestAStalledProviderDoesNotHangTheRun(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p modeltest.Protocol) {
		short := config.Duration{Duration: 60 * time.Millisecond}
		for setting, c := range map[string]struct {
			provider config.Provider
			turn     scripted
		}{
			"header_timeout":       {config.Provider{HeaderTimeout: short}, scripted{Hold: make(chan struct{})}},
			"first_output_timeout": {config.Provider{FirstOutputTimeout: short}, scripted{Fault: modeltest.Stall}},
			"progress_timeout":     {config.Provider{ProgressTimeout: short}, scripted{Text: "a", Fault: modeltest.Stall}},
		} {
			c.provider.Retries, c.provider.RetryDelay = new(1), quick().RetryDelay
			serveWith(t, p, c.provider, c.turn, c.turn).fail(request(), Unavailable, setting, "tried 2 times")
		}
	})
}

func TestASlowButLiveStreamOutlastsItsDeadlines(t *testing.T) {
	t.Parallel()
	second := config.Duration{Duration: time.Second}
	f := serveWith(t, modeltest.Chat, config.Provider{FirstOutputTimeout: second, ProgressTimeout: second, Retries: new(0)},
		scripted{Text: strings.Repeat("a", 120), Deltas: 120, Drip: 10 * time.Millisecond})
	equal(t, "length", len(outline(f.ask(request()))), 120)
}

// Pitfall 4.
func TestTheServersWaitIsObeyedShownAndCanBeAborted(t *testing.T) {
	f := serve(t, modeltest.Chat, scripted{Status: 429, Header: http.Header{"Retry-After": {"300"}}})
	ctx, cancel := context.WithCancel(t.Context())
	_, err := f.route.Generate(ctx, request(), func(e Event) { f.record(e); time.AfterFunc(50*time.Millisecond, cancel) })
	contains(t, f.shown(RetryEvent), "HTTP 429", "in 5m0s")
	equal(t, "cancelled", errors.Is(err, context.Canceled), true)
	equal(t, "requests", len(f.server.Requests()), 1)
}

func TestRetryAfterForms(t *testing.T) {
	equal(t, "ms first", retryAfter(http.Header{"Retry-After-Ms": {"250"}, "Retry-After": {"9"}}), 250*time.Millisecond)
	equal(t, "fraction", retryAfter(http.Header{"Retry-After": {"1.5"}}), 1500*time.Millisecond)
	equal(t, "nonsense", retryAfter(http.Header{"Retry-After": {"NaN"}}), 0)
	date := time.Now().Add(10 * time.Hour).UTC().Format(http.TimeFormat)
	equal(t, "date", retryAfter(http.Header{"Retry-After": {date}}).Round(time.Hour), 10*time.Hour)
}

func TestWhatIsRetried(t *testing.T) {
	t.Parallel()
	const all = DefaultRetries + 1
	for _, c := range []struct {
		turn     scripted
		kind     ErrorKind
		requests int
		words    string
	}{
		{scripted{Status: 408}, Unavailable, all, "fallback"},
		{scripted{Status: 409}, Unavailable, all, "409"},
		{scripted{Status: 429}, Unavailable, all, "429"},
		{scripted{Status: 529}, Unavailable, all, "529"},
		{scripted{Status: 500, Header: http.Header{"X-Should-Retry": {"false"}}}, Unavailable, 1, "500"},
		{scripted{Status: 400, Header: http.Header{"X-Should-Retry": {"true"}}}, Rejected, all, "400"},
		{scripted{Status: 429, Header: http.Header{"Retry-After": {"601"}}}, Unavailable, 1, "MaxRetryWait"},
		{scripted{Status: 401, Message: "bad key " + modeltest.Key + "\x1b[2J"}, Auth, 1, "bad key [key] [2J. Check ANTHROPIC_API_KEY."},
		{scripted{Status: 404}, Unavailable, 1, "models list"},
		{scripted{Status: 307, Header: http.Header{"Location": {"/v1/messages"}}}, Unavailable, 1, "base URL"},
		{scripted{Status: 429, Body: `{"error":{"code":"insufficient_quota"}}`}, Quota, 1, "Add credit"},
		{scripted{Status: 429, Message: "You have reached your spend limit"}, Quota, 1, "spend limit"},
		{scripted{Status: 400, Message: "Your credit balance is too low"}, Quota, 1, "credit"},
		{scripted{Overflow: true}, Overflow, 1, "too long"},
		{scripted{Status: 413}, Overflow, 1, "Shorten"},
		{scripted{Status: 400, Body: `{"error":{"code":"context_length_exceeded"}}`}, Overflow, 1, ""},
		{scripted{Status: 400, Body: `{"error":{"type":"exceed_context_size_error","n_ctx":9}}`}, Overflow, 1, ""},
		{scripted{Status: 500, Message: "Context size has been exceeded"}, Overflow, 1, ""},
		{scripted{Status: 400, Message: "This endpoint's maximum context length is 9 tokens"}, Overflow, 1, ""},
		{scripted{Status: 400, Message: "The input token count (9) exceeds the maximum"}, Overflow, 1, ""},
		{scripted{Status: 400, Message: "Please reduce the length of the messages"}, Overflow, 1, ""},
		{scripted{Status: 400, Body: `{"error":"n_keep is greater than the context length"}`}, Overflow, 1, ""},
	} {
		f := serve(t, modeltest.Anthropic, repeated(c.turn)...)
		failure := f.fail(request(), c.kind, c.words)
		equal(t, "requests for "+failure.Message, len(f.server.Requests()), c.requests)
	}
}

func TestLimitsOnAnAnswer(t *testing.T) {
	t.Parallel()
	piece := content(strings.Repeat("a", MaxAnswerBytes/2))
	calls := make([]call, MaxAnswerParts+1)
	for i := range calls {
		calls[i].Name = "list"
	}
	serve(t, modeltest.Chat, scripted{Body: "data: " + strings.Repeat("a", MaxEventBytes+1)}).fail(request(), Unavailable, "MaxEventBytes")
	serve(t, modeltest.Chat, whole(piece, piece, content("a"))).fail(Request{}, Unavailable, "MaxAnswerBytes")
	serve(t, modeltest.Chat, scripted{Calls: calls}).fail(request(), Unavailable, "MaxAnswerParts")
	var req Request
	for i := range MaxChatTools + 1 {
		req.Tools = append(req.Tools, ToolSpec{Name: fmt.Sprint("t", i)})
	}
	serve(t, modeltest.Chat).fail(req, Rejected, "MaxChatTools")
}

func TestAProfileFallsBackAndStaysThere(t *testing.T) {
	first := modeltest.New(t, scripted{Status: 402})
	second := modeltest.New(t, scripted{Text: "one"}, scripted{Text: "two"}, scripted{Overflow: true})
	cfg := &config.Config{
		Providers: map[string]config.Provider{"a": {BaseURL: first.URL}, "b": {BaseURL: second.URL, Protocol: "anthropic"}},
		Profiles:  map[string]config.Profile{"main": {Model: "a/m", Fallbacks: []string{"groq/m", "spare"}}, "spare": {Model: "b/m", Fallbacks: []string{"main"}}},
	}
	f := &fixture{tb: t, route: resolve(t, newRouter(t, cfg, nil), "main", nil)}
	equal(t, "writer", f.ask(request()).Message.Model, "b/m")
	equal(t, "next answer", outline(f.ask(request())), "two")
	f.fail(request(), Overflow)
	equal(t, "route", f.route.Profile()+" "+f.route.Name(), "main b/m")
	equal(t, "requests to the first", len(first.Requests()), 1)
	contains(t, f.shown(RetryEvent), "Falling back to b/m")
	contains(t, f.shown(NoticeEvent), "GROQ_API_KEY")
}
