package model

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/store/config"
)

type (
	scripted = modeltest.Turn
	call     = modeltest.Call
)

func eachProtocol(t *testing.T, test func(*testing.T, modeltest.Protocol)) {
	t.Parallel()
	for _, p := range modeltest.Protocols() {
		t.Run(string(p), func(t *testing.T) { t.Parallel(); test(t, p) })
	}
}

// quick is a provider whose retries take no time.
func quick() config.Provider {
	return config.Provider{RetryDelay: config.Duration{Duration: time.Millisecond}}
}

func newRouter(tb testing.TB, cfg *config.Config, daemon Env) *Router {
	r := NewRouter(RouterConfig{Config: func() *config.Config { return cfg }, Getenv: daemon.get, Dir: tb.TempDir()})
	tb.Cleanup(r.Close)
	return r
}

func resolve(tb testing.TB, r *Router, name string, env Env) *Route {
	tb.Helper()
	route, err := r.Resolve(tb.Context(), name, env)
	if err != nil {
		tb.Fatalf("resolve %q: %v", name, err)
	}
	return route
}

// fixture is a route to a scripted server, and the events that it has emitted.
type fixture struct {
	tb     testing.TB
	server *modeltest.Server
	route  *Route
	events []Event
}

func serve(tb testing.TB, p modeltest.Protocol, turns ...scripted) *fixture {
	return serveWith(tb, p, quick(), turns...)
}

func serveWith(tb testing.TB, p modeltest.Protocol, provider config.Provider, turns ...scripted) *fixture {
	server := modeltest.New(tb, turns...)
	cfg := &config.Config{Providers: map[string]config.Provider{p.Provider(): provider}}
	return &fixture{tb: tb, server: server, route: resolve(tb, newRouter(tb, cfg, nil), "", server.Env(p))}
}

// serveAs stands in for a built-in vendor, with that vendor's quirks.
func serveAs(tb testing.TB, vendor string, turns ...scripted) *fixture {
	server, provider := modeltest.New(tb, turns...), quick()
	provider.BaseURL = server.URL + "/v1"
	cfg := &config.Config{Providers: map[string]config.Provider{vendor: provider}}
	return &fixture{tb: tb, server: server, route: resolve(tb, newRouter(tb, cfg, nil), vendor+"/m", nil)}
}

func (f *fixture) record(e Event) { f.events = append(f.events, e) }

func (f *fixture) ask(req Request) *Response {
	f.tb.Helper()
	resp, err := f.route.Generate(f.tb.Context(), req, f.record)
	if err != nil {
		f.tb.Fatalf("generate: %v", err)
	}
	return resp
}

func (f *fixture) fail(req Request, kind ErrorKind, words ...string) Error {
	f.tb.Helper()
	_, err := f.route.Generate(f.tb.Context(), req, f.record)
	failure, ok := errors.AsType[*Error](err)
	if !ok || failure.Kind != kind {
		f.tb.Fatalf("got %#v, want an error of kind %s", err, kind)
	}
	contains(f.tb, failure.Message, words...)
	return *failure
}

// shown joins the events of one kind. Text and thinking start over at a retry.
func (f *fixture) shown(kind EventKind) (text string) {
	for _, e := range f.events {
		if e.Kind == kind {
			text += e.Text
		} else if e.Kind == RetryEvent && kind != NoticeEvent {
			text = ""
		}
	}
	return text
}

func (f *fixture) last() modeltest.Request {
	requests := f.server.Requests()
	return requests[len(requests)-1]
}

func user(text string) Message { return Message{Role: User, Parts: []Part{{Text: text}}} }

func request(messages ...Message) Request {
	schema := json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"},"n":{"type":"integer"}}}`)
	return Request{System: "Be brief.", Messages: append([]Message{user("hi")}, messages...), Tools: []ToolSpec{{"read", "Read.", schema}, {"list", "List.", schema}}}
}

// followUp is the request that answers each of resp's calls.
func followUp(resp *Response, more ...Message) Request {
	results := Message{Role: User}
	for _, p := range resp.Message.Parts {
		if p.Call != nil {
			results.Parts = append(results.Parts, Part{Kind: ResultPart, Result: &ToolResult{CallID: p.Call.ID, Text: "ran " + p.Call.Name}})
		}
	}
	return request(append([]Message{resp.Message, results}, more...)...)
}

// outline writes a message's parts on one line.
func outline(resp *Response) string {
	var parts []string
	for _, p := range resp.Message.Parts {
		switch {
		case p.Kind == ThinkingPart:
			parts = append(parts, "("+p.Text+")")
		case p.Call != nil && p.Call.Malformed != "":
			parts = append(parts, p.Call.Name+"!"+string(p.Call.Input))
		case p.Call != nil:
			parts = append(parts, p.Call.Name+string(p.Call.Input))
		default:
			parts = append(parts, p.Text)
		}
	}
	return strings.Join(parts, "|")
}

func equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func contains(tb testing.TB, text string, words ...string) {
	tb.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			tb.Errorf("%.2000q lacks %q", text, word)
		}
	}
}
