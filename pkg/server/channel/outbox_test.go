package channel

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/safety/vault"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// world is a hub on a real database, with the channel "bot". The test moves its clock, takes its steps, and is its network.
type world struct {
	*Hub
	t   *testing.T
	now time.Time
	// refuse returns the status and the body with which a text is refused, or zero.
	refuse func(text string) (int, string)
	sent   []string
}

func newWorld(t *testing.T) *world {
	dir := t.TempDir()
	db := must(store.Open(t.Context(), filepath.Join(dir, "db")))
	t.Cleanup(func() { db.Close() })
	w := &world{t: t, now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), refuse: func(string) (int, string) { return 0, "" }}
	redactor := redact.New()
	secrets := vault.New(vault.Config{
		DB: db, Home: home.At(dir), Redactor: redactor, Getenv: func(string) string { return "" },
		Settings: func() config.Vault { return config.Vault{KeySource: "file"} },
	})
	w.Hub = must(New(t.Context(), Config{
		DB: db, Vault: secrets, Network: w, Vet: func(*v1.ChatChannel) error { return nil }, Console: func() string { return "" },
		Clean: redactor.String, Log: slog.New(slog.DiscardHandler), Now: func() time.Time { return w.now },
	}))
	people := []*v1.ChannelPeer{{Key: "1"}, {Key: "2"}}
	must(w.Create(t.Context(), &v1.CreateChannelRequest{Channel: &v1.ChatChannel{Name: "bot", Kind: telegramKind, People: people}, Token: "1:secret"}))
	return w
}

func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	var message struct{ Text string }
	must(0, json.NewDecoder(r.Body).Decode(&message))
	reply := httptest.NewRecorder()
	if status, body := w.refuse(message.Text); status != 0 {
		http.Error(reply, body, status)
		return reply.Result(), nil
	}
	if message.Text != "" {
		w.sent = append(w.sent, message.Text[:min(len(message.Text), 3)])
	}
	must(reply.WriteString(`{"ok":true,"result":{"username":"bot"}}`))
	return reply.Result(), nil
}

func (w *world) post(notify string, texts ...string) {
	must(0, w.cfg.DB.Write(w.t.Context(), store.Lazy, func(tx *store.Tx) (err error) {
		for _, text := range texts {
			err = errors.Join(err, w.Take(tx, &v1.Notice{Id: ids.New().Proto(), Text: text, Principal: access.OwnerPrincipal, Notify: notify}))
		}
		return err
	}))
}

// after moves the clock, sends what is due, and checks what that was.
func (w *world) after(d time.Duration, want string) {
	w.t.Helper()
	w.now = w.now.Add(d)
	w.sent = nil
	for must(w.line("bot").sendNext(w.t.Context())).Equal(w.now) {
	}
	if got := strings.Join(w.sent, " "); got != want {
		w.t.Fatalf("sent %q, want %q", got, want)
	}
}

func (w *world) problem(want string) {
	w.t.Helper()
	if got := must(w.List(w.t.Context()))[0].Problem; !strings.Contains(got, want) || want == "" && got != "" {
		w.t.Fatalf("the problem is %q, want %q", got, want)
	}
}

func (w *world) refusing(prefix string, status int, body string) {
	w.refuse = func(text string) (int, string) {
		if text != "" && strings.HasPrefix(text, prefix) {
			return status, body
		}
		return 0, ""
	}
}

func TestAFailedMessageKeepsItsPlaceAndHoldsUpOnlyItsChat(t *testing.T) {
	w := newWorld(t)
	w.refusing("a", 502, "")
	w.post("bot:1", "a", "b")
	w.post("bot:2", "c")
	w.after(0, "c")
	w.problem("cannot send, and tries again: the server answered 502")
	w.after(time.Second, "")
	w.refusing("none", 0, "")
	w.after(time.Second, "") // the wait has doubled
	w.after(time.Second, "a b")
	w.problem("")
}

func TestRateLimitsAreObeyed(t *testing.T) {
	w := newWorld(t)
	w.post("", "a", "b", "c", "d", "e")
	w.after(0, "a b c")
	w.after(time.Second, "d")
	w.refusing("e", 429, `{"ok":false,"parameters":{"retry_after":30}}`)
	w.after(time.Second, "")
	w.refusing("none", 0, "")
	w.post("bot:2", "f")
	w.after(29*time.Second, "")
	w.after(time.Second, "e f")
}

func TestALongMessageGoesOnFromThePartThatFailed(t *testing.T) {
	w := newWorld(t)
	w.refusing("bbb", 500, "")
	w.post("", strings.Repeat("a", 3000)+"\n\n"+strings.Repeat("b", 3000))
	w.after(0, "aaa")
	w.Hub = must(New(t.Context(), w.cfg)) // as after a crash
	w.refusing("none", 0, "")
	w.after(time.Second, "bbb")
}

func TestWhatIsGivenUpIsReportedUntilATestWorks(t *testing.T) {
	w := newWorld(t)
	w.refusing("a", 403, `{"description":"Forbidden: bot was blocked by the user"}`)
	w.post("", "a", "b")
	w.after(0, "b")
	w.problem("gave up 1 of its messages: the server answered 403: Forbidden: bot was blocked")

	w.refusing("c", 502, "")
	w.post("", "c")
	w.after(MaxDeliveryTime, "")
	w.problem("tries again")
	w.after(time.Hour, "")
	w.problem("gave up 2")

	w.post("", strings.Fields("old "+strings.Repeat("new ", MaxWaiting))...)
	w.problem("gave up 3 of its messages: more than 1000 were waiting")
	w.after(time.Minute, "new new new")
	must(w.Test(t.Context(), "bot"))
	w.problem("")
}

func TestNothingReachesSomebodyWhoWasUnpaired(t *testing.T) {
	w := newWorld(t)
	w.post("bot:2", "a")
	must(w.Unpair(t.Context(), &v1.UnpairChannelRequest{Channel: "bot", Peer: "2"}))
	w.after(0, "")
}

func TestNoticesFindTheirWay(t *testing.T) {
	all := []*v1.StoredChannel{
		{Channel: &v1.ChatChannel{Name: "bot", Kind: telegramKind, People: []*v1.ChannelPeer{{Key: "1"}, {Key: "2"}}, Groups: []*v1.ChannelPeer{{Key: "-5"}}}},
		{Channel: &v1.ChatChannel{Name: "hook", Kind: webhookKind}},
		{Channel: &v1.ChatChannel{Name: "off", Kind: ntfyKind, Paused: true}},
		{Channel: &v1.ChatChannel{Name: "unpaired", Kind: telegramKind}},
	}
	const owner, everywhere = access.OwnerPrincipal, "[bot 1 1][hook  ]"
	for _, c := range []struct {
		n    *v1.Notice
		want string
	}{
		{&v1.Notice{Principal: owner}, everywhere},
		{&v1.Notice{Principal: owner, Notify: "hook"}, "[hook  ]"},
		{&v1.Notice{Principal: owner, Notify: "off"}, ""},
		{&v1.Notice{Principal: owner, Notify: "bot:2/7"}, "[bot 2/7 2]"},
		{&v1.Notice{Principal: owner, Notify: "bot:-5:2"}, "[bot -5 2]"},
		{&v1.Notice{Principal: owner, Notify: "bot:-5"}, "[bot -5 1]"},
		{&v1.Notice{Principal: owner, Notify: "removed"}, everywhere},
		{&v1.Notice{Principal: owner, Notify: "bot:3"}, everywhere},
		{&v1.Notice{Principal: owner, Notify: "bot:3:1", Reply: true}, ""},
		{&v1.Notice{Principal: owner, Notify: "bot:-6:1", Reply: true}, ""},
		{&v1.Notice{Principal: "ci", Notify: "bot:2"}, ""},
		{&v1.Notice{Principal: "ci", Notify: "bot:2", Approval: new(v1.ToolApprovalRequest)}, "[bot 1 1]"},
	} {
		var got string
		for _, d := range route(all, c.n) {
			got += fmt.Sprint([]string{d.channel.Name, d.message.Chat, d.message.Person})
		}
		if got != c.want {
			t.Errorf("%v goes to %s, want %s", c.n, got, c.want)
		}
	}
}

func TestCodesAreFewShortLivedAndWorkOnce(t *testing.T) {
	w := newWorld(t)
	knock := func(who int) {
		key := fmt.Sprint(100 + who)
		must(0, (&ear{line: w.line("bot")}).Message(t.Context(), &v1.IncomingMessage{Chat: key, Person: &v1.ChannelPeer{Key: key}, Text: "hi"}))
	}
	for i := range MaxCodes + 1 {
		knock(i)
		knock(i)
	}
	w.after(0, strings.TrimSpace(strings.Repeat("Thi ", MaxCodes)))
	codes := must(findChannel(t.Context(), w.cfg.DB, "bot")).Codes
	if paired := must(w.Pair(t.Context(), strings.ToLower(codes[0].Code))); paired.Peer.Key != "100" {
		t.Errorf("paired %v", paired)
	}
	_, again := w.Pair(t.Context(), codes[0].Code)
	w.after(CodeLifetime, "You")
	_, late := w.Pair(t.Context(), codes[1].Code)
	if !errors.Is(again, fault.ErrNotFound) || !errors.Is(late, fault.ErrNotFound) {
		t.Errorf("a used code gave %v, and an old one %v", again, late)
	}
	w.refusing("Thi", 403, "")
	knock(MaxCodes)
	w.after(0, "")
	w.problem("") // a stranger who blocks the bot is nothing for the owner to mend
}

func TestBadChannelsAreRefusedWithTheReason(t *testing.T) {
	w := newWorld(t)
	add := func(kind v1.ChannelKind, name, url, token string) error {
		_, err := w.Create(t.Context(), &v1.CreateChannelRequest{Channel: &v1.ChatChannel{Name: name, Kind: kind}, Url: url, Token: token})
		return err
	}
	for i := range MaxChannels - 1 {
		must(0, add(webhookKind, fmt.Sprint("hook", i), "http://nas.local/hook", ""))
	}
	for want, err := range map[string]error{
		"channel.MaxChannels":   add(webhookKind, "", "https://a.example", ""),
		"named hook0 already":   add(webhookKind, "HOOK0", "https://a.example", ""),
		"which kind":            add(0, "", "", ""),
		"begins with https://":  add(webhookKind, "", "a.example/hook", ""),
		"in the clear":          add(webhookKind, "", "http://a.example/hook", ""),
		"go on in base64":       add(webhookKind, "", "https://a.example", "whsec_!"),
		`is not "none"`:         add(webhookKind, "none", "https://a.example", ""),
		"letters, digits":       add(webhookKind, "a:b", "https://a.example", ""),
		"a topic is at most":    add(ntfyKind, "", "https://a.example/no%20spaces", ""),
		"not a bot's token":     add(telegramKind, "", "", "1:a/../b"),
		"more than one line":    add(ntfyKind, "", "", "a\nb"),
		"can have only one rea": add(telegramKind, "", "", "1:secret"),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestARestoredChannelIsPausedAndSendsNothingOld(t *testing.T) {
	w := newWorld(t)
	w.post("", "a")
	if paused := must(AfterRestore(t.Context(), w.cfg.DB)); paused != 1 || must(New(t.Context(), w.cfg)).Wanted() {
		t.Fatalf("%d were paused", paused)
	}
	must(w.Update(t.Context(), &v1.UpdateChannelRequest{Channel: "bot", Paused: new(false)}))
	w.post("", "b")
	w.after(0, "b")
}
