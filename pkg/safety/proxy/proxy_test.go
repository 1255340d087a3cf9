package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/egress"
	"github.com/palyra/palyra/pkg/safety/registry"
)

// world is a command's judge, loopback and network. It allows public hosts but denied.test, and sends no packet.
type world struct {
	effect.Loopback
	// answers are what a name resolves to, one a look-up.
	answers map[string][]string
	events  []string
}

func (w *world) Serves(uint16) bool { return false }
func (w *world) Note(string)        {}

func (w *world) Allows(c effect.Connection) bool {
	return !c.Private && !strings.HasPrefix(c.Destination, "denied.test")
}

func (w *world) Permit(c effect.Connection) error {
	if !w.Allows(c) {
		return fmt.Errorf("refused (private %v, unasked %v)", c.Private, c.Unasked)
	}
	return nil
}

func (w *world) resolve(_ context.Context, host string) (found []netip.Addr, _ error) {
	w.events = append(w.events, "resolve "+host)
	if len(w.answers[host]) == 0 {
		return nil, errors.New("no such host")
	}
	for address := range strings.FieldsSeq(w.answers[host][0]) {
		found = append(found, netip.MustParseAddr(address))
	}
	w.answers[host] = w.answers[host][1:]
	return found, nil
}

func (w *world) connect(_ context.Context, to netip.AddrPort) (net.Conn, error) {
	w.events = append(w.events, "dial "+to.String())
	return nil, errors.New("no network")
}

func TestANameIsResolvedOnceItIsAllowedAndWhatWasCheckedIsDialled(t *testing.T) {
	for destination, want := range map[string]string{
		"flips.test:443":    "resolve flips.test; dial 203.0.113.7:443; no network",
		"FLIPS.test.:443":   "resolve flips.test; dial 203.0.113.7:443; no network",
		"mixed.test:443":    "resolve mixed.test; dial 203.0.113.7:443; no network",
		"denied.test:443":   "refused",
		"inside.test:443":   "resolve inside.test; refused (private true, unasked false)",
		"metadata.test:80":  "resolve metadata.test; refused (private true, unasked true)",
		"[::ffff:a00:1]:80": "refused (private true",
		"own.test:7420":     "resolve own.test; Palyra's own ports",
	} {
		w := &world{answers: map[string][]string{
			"flips.test": {"203.0.113.7", "127.0.0.1"}, "mixed.test": {"10.0.0.1 203.0.113.7"}, "inside.test": {"192.168.1.1"},
			"metadata.test": {"169.254.169.254"}, "own.test": {"127.0.0.1"},
		}}
		none := func(string) string { return "" }
		l := New(Config{
			Judge: w, Getenv: none, Registries: func() *registry.Settings { return new(registry.Settings) },
			Guard: egress.Guard{Resolve: w.resolve, Connect: w.connect, Own: func() []string { return []string{"127.0.0.1:7420"} }},
		})
		l.Begin(t.Context(), w)
		answer := httptest.NewRecorder()
		l.handle(answer, &http.Request{Method: http.MethodConnect, Host: destination})
		steps := strings.Split(want, "; ")
		if last := len(steps) - 1; strings.Join(w.events, "; ") != strings.Join(steps[:last], "; ") || !strings.Contains(answer.Body.String(), steps[last]) {
			t.Errorf("%s: got %q and %q, want %q", destination, w.events, answer.Body, want)
		}
	}
}

func TestOnlyAPlainFetchIsADownload(t *testing.T) {
	for request, want := range map[string]bool{
		"GET /left": true, "HEAD /left": true, "POST /-/npm/v1/security/audits": true,
		"PUT /left": false, "POST /legacy/": false, "GET /left?_method=PUT": false, "POST /-/npm/v1/security/audits?x": false,
		"GET /left X-Http-Method-Override": false, "GET /left Upgrade": false, "POST /a.git/git-upload-pack": false,
	} {
		words := strings.Fields(request)
		req := httptest.NewRequest(words[0], words[1], nil)
		for _, header := range words[2:] {
			req.Header.Set(header, "PUT")
		}
		if got := isDownload(req, true); got != want {
			t.Errorf("%s: got %v", request, got)
		}
	}
}

func TestASecretIsTiedToItsHostsAlone(t *testing.T) {
	secret := Secret{Hosts: []string{"API.test", "*.corp.test", "localhost:8080"}}
	for destination, want := range map[string]bool{
		"api.test:443": true, "a.b.corp.test:443": true, "localhost:8080": true,
		"api.test:8443": false, "api.test.evil.test:443": false, "evilcorp.test:443": false, "corp.test:443": false, "localhost:443": false,
	} {
		if got := secret.TiedTo(destination); got != want {
			t.Errorf("%s: got %v", destination, got)
		}
	}
}

func FuzzAnAnswerNeverHoldsTheSecretHoweverItIsCut(f *testing.F) {
	f.Add("a tok", "token-1", "en-1 b")
	f.Add("abab", "abac", "ac")
	f.Fuzz(func(t *testing.T, before, value, after string) {
		if value == "" || strings.Contains(value, "*") {
			return
		}
		sent := before + value + after
		for _, from := range []io.Reader{strings.NewReader(sent), iotest.OneByteReader(strings.NewReader(sent))} {
			got, err := io.ReadAll(&blanker{ReadCloser: io.NopCloser(from), values: values{[]byte(value)}})
			if err != nil || len(got) != len(sent) || bytes.Contains(got, []byte(value)) {
				t.Errorf("%q became %q, %v", sent, got, err)
			}
		}
	})
}
