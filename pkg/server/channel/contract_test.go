package channel

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/server/channel/carrier"
	"github.com/palyra/palyra/pkg/server/channel/ntfy"
	"github.com/palyra/palyra/pkg/server/channel/ntfytest"
	"github.com/palyra/palyra/pkg/server/channel/telegram"
	"github.com/palyra/palyra/pkg/server/channel/telegramtest"
)

// A service is one end of the contract: a server, and what its user sees.
type service struct {
	kind     v1.ChannelKind
	settings carrier.Settings
	chat     string
	// next returns the next message that the user gets, and a way to press its first button, if it has one.
	next func() (text string, press func())
}

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case got := <-from:
		return got
	case <-time.After(time.Minute):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

func webhookService(t *testing.T) service {
	key := []byte("a key of thirty-two bytes length")
	got := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, n := must(io.ReadAll(r.Body)), new(v1.Notice)
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(r.Header.Get("webhook-id") + "." + r.Header.Get("webhook-timestamp") + "." + string(body)))
		if r.Header.Get("webhook-signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) || protojson.Unmarshal(body, n) != nil {
			http.Error(w, "bad signature", http.StatusUnauthorized)
			return
		}
		got <- n.Title + "\n" + n.Text
	}))
	t.Cleanup(server.Close)
	settings := carrier.Settings{URL: server.URL + "/secret-path", Token: "whsec_" + base64.StdEncoding.EncodeToString(key)}
	return service{webhookKind, settings, "", func() (string, func()) { return receive(t, got), nil }}
}

func ntfyService(t *testing.T) service {
	server := ntfytest.New(t)
	messages := server.Subscribe("private-secret-path")
	return service{ntfyKind, carrier.Settings{URL: server.URL + "/private-secret-path", Token: ntfytest.Token}, "", func() (string, func()) {
		m := receive(t, messages)
		if len(m.Actions) == 0 {
			return m.Title + "\n" + m.Message, nil
		}
		return m.Title + "\n" + m.Message, func() { server.Press(m.Actions[0]) }
	}}
}

func telegramService(t *testing.T) service {
	const person = 5_000_000_001
	server := telegramtest.New(t)
	server.Start(person)
	read := 0
	return service{telegramKind, carrier.Settings{URL: server.URL, Token: telegramtest.Token}, fmt.Sprint(person), func() (string, func()) {
		m := server.Messages(person)[read]
		read++
		if m.Previewed {
			t.Error("Telegram may fetch a link in the message")
		}
		if len(m.Buttons) == 0 {
			return m.Text + string(m.File), nil
		}
		return m.Text, func() { server.Press(person, m, m.Buttons[0].Data) }
	}}
}

type roundTrip func(*http.Request) (*http.Response, error)

func (f roundTrip) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func answering(status int, header http.Header) roundTrip {
	return func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: status, Header: header, Body: http.NoBody}, nil
	}
}

func (s service) via(network http.RoundTripper) carrier.Carrier {
	return (&Config{Network: network}).connect(s.kind, s.settings)
}

func (s service) message(title, text string) *v1.OutgoingMessage {
	return &v1.OutgoingMessage{Chat: s.chat, Content: &v1.Notice{Id: ids.New().Proto(), Title: title, Text: text, Url: "https://console.example/"}}
}

// deliver sends a message, and returns all that the user sees of it, and its last part's button.
func (s service) deliver(t *testing.T, m *v1.OutgoingMessage) (seen string, press func()) {
	t.Helper()
	for _, part := range s.via(http.DefaultTransport).Parts(m) {
		if err := part(t.Context()); err != nil {
			t.Fatal(err)
		}
		var text string
		text, press = s.next()
		seen += text + "\n"
	}
	return seen, press
}

// keyEar passes on the keys that it hears.
type keyEar chan string

func (keyEar) Connected(context.Context)                          {}
func (keyEar) Message(context.Context, *v1.IncomingMessage) error { return nil }
func (e keyEar) Press(_ context.Context, key, _, _ string) (carrier.Pressed, error) {
	e <- key
	return carrier.Pressed{Note: "done", Settled: true}, nil
}

func TestEveryCarrierKeepsTheContract(t *testing.T) {
	for name, start := range map[string]func(*testing.T) service{"webhook": webhookService, "ntfy": ntfyService, "telegram": telegramService} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			checkShowsNothingAndTextStaysText(t, s)
			checkLongMessages(t, s)
			checkFailures(t, s)
			checkButtons(t, s)
		})
	}
}

func checkShowsNothingAndTextStaysText(t *testing.T, s service) {
	facts, err := s.via(http.DefaultTransport).Check(t.Context())
	if err != nil || facts.Address == "" || strings.Contains(facts.Address, "secret") {
		t.Fatalf("Check gave %+v, %v", facts, err)
	}
	const title, body = `Routine “Ž&t=1; <b>” %0d`, `😀 a<b && c>d "q" %20 {x} <i>not italic</i> https://a.example/?a=1&b=2`
	if seen, _ := s.deliver(t, s.message(title, body)); !strings.Contains(seen, title) || !strings.Contains(seen, body) {
		t.Errorf("the first message is %q", seen)
	}
}

func checkLongMessages(t *testing.T, s service) {
	var lines []string
	for i := range 400 {
		lines = append(lines, fmt.Sprintf("Line %d is 😀 long.", i))
	}
	seen, _ := s.deliver(t, s.message("Long", strings.Join(lines, "\n")))
	for _, line := range lines {
		_, after, found := strings.Cut(seen, line)
		if !found {
			t.Fatalf("%q is missing, split or out of order", line)
		}
		seen = after
	}
}

func checkFailures(t *testing.T, s service) {
	try := func(s service, network http.RoundTripper) error {
		err := s.via(network).Parts(s.message("Title", "text"))[0](t.Context())
		if err == nil || strings.Contains(err.Error(), s.settings.Token) || strings.Contains(err.Error(), "secret-path") {
			t.Fatalf("got %v, want an error without secrets", err)
		}
		return err
	}
	if err := try(s, answering(429, http.Header{"Retry-After": {"7"}})); heldFor(err) != 7*time.Second || isFinal(err) {
		t.Errorf("a rate limit gave %#v", err)
	}
	if err := try(s, answering(400, nil)); !isFinal(err) {
		t.Errorf("a bad message gave %#v", err)
	}
	wrong := s
	wrong.settings.Token = strings.Replace(s.settings.Token, s.settings.Token[12:16], "AAAA", 1)
	for what, err := range map[string]error{
		"an outage":     try(s, answering(503, nil)),
		"a redirect":    try(s, answering(307, http.Header{"Location": {s.settings.URL}})),
		"no connection": try(s, roundTrip(func(*http.Request) (*http.Response, error) { return nil, errors.New("refused") })),
		"a wrong token": try(wrong, http.DefaultTransport),
	} {
		if isFinal(err) {
			t.Errorf("%s can be mended, and gave %#v", what, err)
		}
	}
}

func question(s service, text string) *v1.OutgoingMessage {
	m := s.message("Question", text)
	m.Content.Approval = &v1.ToolApprovalRequest{ApprovalId: ids.New().Proto()}
	m.Buttons = buttonsFor(m.Content)
	return m
}

func checkButtons(t *testing.T, s service) {
	listener, listens := s.via(http.DefaultTransport).(carrier.Listener)
	if !listens {
		return
	}
	m := question(s, "Allow it?")
	_, press := s.deliver(t, m)
	press() // while nobody listens
	ctx, stop := context.WithCancel(t.Context())
	keys, ended := make(keyEar, 10), make(chan error)
	go func() { ended <- listener.Listen(ctx, keys) }()
	if key := receive(t, keys); key != m.Buttons[0].Key {
		t.Errorf("heard %q, want %q", key, m.Buttons[0].Key)
	}
	stop()
	if receive(t, ended) == nil {
		t.Error("Listen did not say why it ended")
	}
}

func TestNtfyHasButtonsOnlyWhereStrangersCannotRead(t *testing.T) {
	t.Parallel()
	server := ntfytest.New(t)
	for topic, why := range map[string]string{"open": "whoever knows", "shut": "ntfy access everyone shut-replies write-only", "private": ""} {
		messages := server.Subscribe(topic)
		s := service{kind: ntfyKind, settings: carrier.Settings{URL: server.URL + "/" + topic, Token: ntfytest.Token}}
		c := s.via(http.DefaultTransport)
		if notes := must(c.Check(t.Context())).Notes; (len(notes) == 1) != (why == "") || !strings.Contains(notes[len(notes)-1], why) {
			t.Errorf("%s: the notes are %q", topic, notes)
		}
		must(0, c.Parts(question(s, "Allow it?"))[0](t.Context()))
		asked := receive(t, messages)
		first := asked.Actions[0]
		if strings.Contains(asked.Message, "palyra approvals show") != (why != "") || asked.Click != "https://console.example/" {
			t.Errorf("%s: the question is %+v", topic, asked)
		}
		if link := first.Action == "view" && first.URL == "https://console.example/"; link != (why != "") || len(first.Headers) > 0 {
			t.Errorf("%s: the first action is %+v", topic, first)
		}

		// What cannot be read to its end cannot be allowed.
		parts := c.Parts(question(s, strings.Repeat("word ", 1000*ntfy.MaxParts)))
		must(0, parts[ntfy.MaxParts-1](t.Context()))
		if last := receive(t, messages); len(parts) != ntfy.MaxParts || last.Actions[0].Action != "view" || !strings.Contains(last.Message, "The rest is") {
			t.Errorf("%s: %d parts, and the last has %+v", topic, len(parts), last.Actions)
		}
	}
}

func TestTelegramSendsAVeryLongAnswerAsAFileToo(t *testing.T) {
	t.Parallel()
	s := telegramService(t)
	answer := strings.Repeat("word ", 1000*telegram.MaxParts) + "the end"
	parts := s.via(http.DefaultTransport).Parts(s.message("Long", answer))
	must(0, parts[telegram.MaxParts](t.Context()))
	if file, _ := s.next(); len(parts) != telegram.MaxParts+1 || file != answer {
		t.Errorf("%d parts, and the last is %.50q", len(parts), file)
	}
}
