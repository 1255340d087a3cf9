// Package modeltest is a scripted model server for tests and benchmarks. It
// speaks Anthropic Messages, OpenAI Responses and Chat Completions on loopback,
// and refuses invalid histories as the real servers do. It shares no code with
// the adapters that it checks.
package modeltest

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Protocol is a wire protocol.
type Protocol string

// The protocols.
const (
	Anthropic Protocol = "anthropic"
	Responses Protocol = "responses"
	Chat      Protocol = "chat"
)

// Protocols lists all three.
func Protocols() []Protocol { return []Protocol{Anthropic, Responses, Chat} }

// What Env sets. The catalog does not know the model, so its price is unknown.
const (
	Key   = "test-key-0123456789"
	Model = "scripted"
)

// Script chooses the answer to a valid request. It is called concurrently.
type Script func(Request) Turn

// Sequence answers each request with the next turn, and with a 400 after the last.
func Sequence(turns ...Turn) Script {
	var next atomic.Int64
	return func(Request) Turn { return pick(turns, int(next.Add(1))-1) }
}

// ByStep picks the turn by Request.Step. It keeps no state, so it serves
// concurrent runs, and a request repeated after a crash gets the same answer.
func ByStep(turns ...Turn) Script {
	return func(r Request) Turn { return pick(turns, r.Step) }
}

func pick(turns []Turn, i int) Turn {
	if i >= len(turns) {
		return Turn{Status: http.StatusBadRequest, Message: "modeltest: the script has no more turns"}
	}
	return turns[i]
}

// Server is a running scripted model.
type Server struct {
	// URL is like http://127.0.0.1:1234, without /v1.
	URL string

	server      *httptest.Server
	script      Script
	lenient     bool
	closing     chan struct{}
	closeOnce   sync.Once
	connections atomic.Int64

	mu       sync.Mutex
	requests []Request
}

// New serves turns in sequence until the test ends.
func New(tb testing.TB, turns ...Turn) *Server { return NewFunc(tb, Sequence(turns...)) }

// NewFunc serves a script until the test ends, and fails the test if it had to
// refuse an invalid request.
func NewFunc(tb testing.TB, script Script) *Server {
	s := Start(script)
	tb.Cleanup(func() {
		s.Close()
		for i, r := range s.Requests() {
			if r.Refused != "" {
				tb.Errorf("modeltest: request %d is invalid for %s: %s", i, r.Protocol, r.Refused)
			}
		}
	})
	return s
}

// Start serves a script until Close.
func Start(script Script) *Server { return start(script, false) }

// StartLenient is Start for other agents, which use parts of the protocols that
// the rules here do not know. It notes what it would refuse, and answers anyway.
func StartLenient(script Script) *Server { return start(script, true) }

func start(script Script, lenient bool) *Server {
	s := &Server{script: script, lenient: lenient, closing: make(chan struct{})}
	s.server = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	s.server.Start()
	s.URL = s.server.URL
	return s
}

// Close stops the server, and ends any answer that is stalled or held.
func (s *Server) Close() {
	s.closeOnce.Do(func() {
		close(s.closing)
		s.server.CloseClientConnections()
		s.server.Close()
	})
}

// Env returns the variables that point Palyra at the server over one protocol.
func (s *Server) Env(p Protocol) map[string]string {
	if p == Anthropic {
		return map[string]string{"PALYRA_DISCOVER": "off", "PALYRA_MODEL": "anthropic/" + Model, "ANTHROPIC_BASE_URL": s.URL, "ANTHROPIC_API_KEY": Key}
	}
	return map[string]string{"PALYRA_DISCOVER": "off", "PALYRA_MODEL": p.Provider() + "/" + Model, "OPENAI_BASE_URL": s.URL + "/v1", "OPENAI_API_KEY": Key}
}

// Environ is Env as NAME=value entries, for exec.Cmd.
func (s *Server) Environ(p Protocol) (entries []string) {
	for name, value := range s.Env(p) {
		entries = append(entries, name+"="+value)
	}
	slices.Sort(entries)
	return entries
}

// Provider is the provider that Env chooses for the protocol.
func (p Protocol) Provider() string {
	switch p {
	case Anthropic:
		return "anthropic"
	case Responses:
		return "openai-responses"
	}
	return "openai"
}

// Requests returns every model request so far, the refused ones too.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Connections counts the connections that clients have opened.
func (s *Server) Connections() int { return int(s.connections.Load()) }

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	var p Protocol
	switch path := r.URL.Path; {
	case path == "/v1/messages":
		p = Anthropic
	case strings.HasSuffix(path, "/responses"):
		p = Responses
	case strings.HasSuffix(path, "/chat/completions"):
		p = Chat
	case path == "/v1/models":
		_, _ = io.WriteString(w, `{"object":"list","data":[{"id":"`+Model+`","object":"model"}]}`)
		return
	default:
		http.NotFound(w, r)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	arrived := time.Now()
	req := decode(p, r.Header, body)
	req.Arrived = arrived
	s.mu.Lock()
	req.Index = len(s.requests)
	s.requests = append(s.requests, req)
	s.mu.Unlock()
	turn := Turn{Status: http.StatusBadRequest, Message: req.Refused}
	if req.Refused == "" || s.lenient {
		turn = s.script(req)
	}
	(&answer{Turn: turn, request: req, w: w, gone: r.Context().Done(), closing: s.closing}).send()
}
