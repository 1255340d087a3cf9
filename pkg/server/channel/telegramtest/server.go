// Package telegramtest is a fake of Telegram's Bot API 10.1, for one bot.
//
// It refuses what the reference says that the real one would. It is stricter in one way: an
// argument that the reference does not have fails the test, where Telegram would ignore it.
package telegramtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
)

// The bot.
const (
	Token   = "7000000001:AAF-fake_token-for-tests-0123456789ab"
	BotName = "lighthouse_bot"
	botID   = 7000000001
)

// Object is one of the API's types, as JSON.
type Object = map[string]any

// Server is a running fake.
type Server struct {
	URL string

	tb      testing.TB
	closing chan struct{}

	mu       sync.Mutex    // guards the rest
	changed  chan struct{} // closed and replaced whenever a poll may have to end
	updates  []Object      // not confirmed yet
	nextID   int64
	allowed  []any
	poller   int // the number of the latest poll, which ends any other
	forget   bool
	chats    map[int64]*chat
	files    map[string][]byte
	presses  map[string]*string // the answer to each press, or nil
	menu     []string
	failures map[string][]refusal
	calls    map[string]int
}

// New starts a server, which ends with the test.
func New(tb testing.TB) *Server {
	s := &Server{
		tb: tb, closing: make(chan struct{}), changed: make(chan struct{}), nextID: 900_000_001,
		chats: map[int64]*chat{}, files: map[string][]byte{}, presses: map[string]*string{},
		failures: map[string][]refusal{}, calls: map[string]int{},
	}
	server := httptest.NewServer(s)
	s.URL = server.URL
	tb.Cleanup(func() {
		close(s.closing)
		server.Close()
	})
	return s
}

// A refusal is an answer that is not ok.
type refusal struct {
	status      int
	description string
	retryAfter  int
	// mistake says that no correct client would get it.
	mistake bool
}

func (r refusal) Error() string { return r.description }

func mistake(format string, args ...any) error {
	return refusal{status: http.StatusBadRequest, description: "Bad Request: " + fmt.Sprintf(format, args...), mistake: true}
}

func badRequest(description string) error {
	return refusal{status: http.StatusBadRequest, description: "Bad Request: " + description}
}

// Fail has the next call of a method refused. Calls of Fail add up.
func (s *Server) Fail(method string, status int, description string, retryAfter int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures[method] = append(s.failures[method], refusal{status: status, description: description, retryAfter: retryAfter})
}

// Calls returns how often a method has been called.
func (s *Server) Calls(method string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[method]
}

// Menu returns the names of the bot's commands.
func (s *Server) Menu() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.menu
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if path, found := strings.CutPrefix(r.URL.Path, "/file/bot"+Token+"/documents/"); found {
		s.mu.Lock()
		data, known := s.files[path]
		s.mu.Unlock()
		if known {
			_, _ = w.Write(data)
			return
		}
	}
	result, err := s.call(r)
	reply := Object{"ok": true, "result": result}
	if refused, is := err.(refusal); is { //nolint:errorlint // nothing here wraps one
		if refused.mistake {
			s.tb.Errorf("the Bot API refuses %s: %s", r.URL.Path, refused.description)
		}
		reply = Object{"ok": false, "error_code": refused.status, "description": refused.description}
		if refused.retryAfter > 0 {
			reply["parameters"] = Object{"retry_after": refused.retryAfter}
		}
		w.WriteHeader(refused.status)
	} else if err != nil {
		return // the client has gone
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func (s *Server) call(r *http.Request) (any, error) {
	name, found := strings.CutPrefix(r.URL.Path, "/bot"+Token+"/")
	if !found {
		return nil, refusal{status: http.StatusUnauthorized, description: "Unauthorized"}
	}
	if _, known := methods[name]; !known {
		return nil, refusal{status: http.StatusNotFound, description: "Not Found", mistake: true}
	}
	args, err := readArguments(r)
	if err != nil {
		return nil, err
	}
	if err := checkObject(name, methods[name], args); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls[name]++
	if failures := s.failures[name]; len(failures) > 0 {
		s.failures[name] = failures[1:]
		return nil, failures[0]
	}
	switch name {
	case "getMe":
		return bot(), nil
	case "getUpdates":
		return s.poll(r, args)
	case "getFile":
		return s.getFile(args)
	case "setMyCommands":
		return true, s.setMenu(args)
	case "answerCallbackQuery":
		return true, s.answerPress(args)
	}
	return s.toChat(name, args)
}

func bot() Object {
	return Object{"id": botID, "is_bot": true, "first_name": "Lighthouse", "username": BotName}
}

// An upload is a file in a multipart request.
type upload struct {
	name string
	data []byte
}

func decode(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func readArguments(r *http.Request) (Object, error) {
	args := Object{}
	form, err := r.MultipartReader()
	if err != nil {
		body, err := io.ReadAll(r.Body)
		if err == nil && (r.Header.Get("Content-Type") != "application/json" || decode(body, &args) != nil) {
			err = mistake("the body is not a JSON object")
		}
		return args, err
	}
	for {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped one is a body that was cut off
			return args, nil
		} else if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(part)
		if err != nil {
			return nil, err
		}
		var value any
		if part.FileName() != "" {
			value = upload{part.FileName(), data}
		} else if decode(data, &value) != nil {
			value = string(data)
		}
		args[part.FormName()] = value
	}
}

func number(value any) int64 {
	text, _ := value.(json.Number)
	n, _ := text.Int64()
	return n
}

func (s *Server) wake() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// poll is called with mu held, and releases it while it waits.
func (s *Server) poll(r *http.Request, args Object) ([]Object, error) {
	if allowed, given := args["allowed_updates"].([]any); given {
		s.allowed = allowed
	}
	offset := number(args["offset"])
	if s.forget && offset != 0 {
		s.forget = false
		offset = 0
	}
	for len(s.updates) > 0 && s.updates[0]["update_id"].(int64) < offset {
		s.updates = s.updates[1:]
	}
	s.poller++
	s.wake()
	mine := s.poller
	deadline := time.After(time.Duration(number(args["timeout"])) * time.Second)
	for waiting := true; waiting && len(s.updates) == 0 && s.poller == mine; {
		changed := s.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-deadline:
			waiting = false
		case <-r.Context().Done():
			waiting = false
		case <-s.closing:
			waiting = false
		}
		s.mu.Lock()
	}
	if s.poller != mine {
		return nil, refusal{status: http.StatusConflict, description: "Conflict: terminated by other getUpdates request"}
	}
	return append([]Object{}, s.updates[:min(len(s.updates), 100)]...), nil
}
