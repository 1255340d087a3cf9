package auth

import (
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/safety/vault"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
)

type fixture struct {
	*Store
	t        *testing.T
	redactor *redact.Redactor
	settings config.Config
	ahead    atomic.Int64
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func setUp(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	h := home.At(t.TempDir())
	db := must(store.Open(t.Context(), h.Database()))
	t.Cleanup(func() { _ = db.Close() })
	f := &fixture{t: t, redactor: redact.New()}
	v := vault.New(vault.Config{DB: db, Home: h, Redactor: f.redactor, Settings: func() config.Vault { return config.Vault{KeySource: "file"} }, Getenv: func(string) string { return "" }})
	f.start(Config{DB: db, Vault: v, Settings: func() *config.Config { return &f.settings }, Log: slog.New(slog.DiscardHandler)})
	return f
}

// start stands for a daemon's start: what was only in memory is gone.
func (f *fixture) start(c Config) {
	f.Store = New(c)
	f.now = func() time.Time { return time.Now().Add(time.Duration(f.ahead.Load())) }
	f.t.Cleanup(f.Close)
}

func (f *fixture) pass(d time.Duration) { f.ahead.Add(int64(d)) }

func keyed(name, key string) *v1.AuthProfile {
	return &v1.AuthProfile{Name: name, Provider: "OpenAI", Credential: &v1.AuthProfile_ApiKey{ApiKey: &v1.ApiKeyCredential{Key: key}}}
}

func loggedIn(name string, o *v1.OAuthCredential) *v1.AuthProfile {
	return &v1.AuthProfile{Name: name, Provider: "openai", Credential: &v1.AuthProfile_Oauth{Oauth: o}}
}

func (f *fixture) add(p *v1.AuthProfile) string {
	return must(f.Add(f.t.Context(), p, false)).GetId().GetUlid()
}

func (f *fixture) offered(names ...string) string {
	var secrets []string
	for _, c := range must(f.Candidates(f.t.Context(), "openai", names)) {
		secrets = append(secrets, c.APIKey+c.BearerToken)
	}
	return strings.Join(secrets, " ")
}

func TestLimitedCredentialsGoLastUntilTheyHaveRested(t *testing.T) {
	f := setUp(t)
	a, b := f.add(keyed("a", "\ufeffA\r\n")), f.add(keyed("b", "B"))
	f.add(keyed("c", "C"))
	want := func(order string, names ...string) {
		t.Helper()
		if got := f.offered(names...); got != order {
			t.Errorf("offered %q, want %q", got, order)
		}
	}
	want("A B C")
	want("C A", "C", "gone", "a")
	f.Report(a, model.Outcome{Kind: model.CredentialQuotaSpent})
	f.Report(b, model.Outcome{Kind: model.CredentialRateLimited})
	want("C A B")
	f.pass(RateLimitRest)
	want("B C A")
	f.pass(QuotaRest)
	want("A B C")
	f.Report(a, model.Outcome{Kind: model.CredentialRejected})
	want("B C A")
	must(f.Add(t.Context(), keyed("a", "A2"), true))
	want("A2 B C")
	must(f.Remove(t.Context(), b))
	want("A2 C")
	if left := must(f.c.Vault.Read(t.Context(), "auth:"+b, apiKey)); left != "" {
		t.Errorf("the vault still holds %q", left)
	}
}

func TestHealthTellsTheStatesApart(t *testing.T) {
	f := setUp(t)
	ending := func(d time.Duration) *v1.OAuthCredential {
		return &v1.OAuthCredential{ClientId: "c", TokenUrl: "https://login.invalid/token", AccessToken: "t", ExpireTime: timestamppb.New(time.Now().Add(d))}
	}
	f.add(keyed("ok", "k"))
	f.add(loggedIn("expiring", ending(time.Hour)))
	f.add(loggedIn("expired", ending(-time.Hour)))
	f.Report(f.add(keyed("cooling_down", "k")), model.Outcome{Kind: model.CredentialRateLimited, Wait: time.Hour})
	f.settings.Profiles = map[string]config.Profile{"work": {Model: "openai/x", Auth: []string{"ok", "missing"}}}
	all, summary, err := f.Health(t.Context())
	if want := (&v1.AuthHealthSummary{Ok: 1, Expiring: 1, Expired: 1, CoolingDown: 1, Missing: 1}); err != nil || !proto.Equal(summary, want) {
		t.Errorf("got %v, %v; want %v", summary, err, want)
	}
	for _, h := range all {
		if h.State.String() != "AUTH_STATE_"+strings.ToUpper(h.Name) {
			t.Errorf("%s is %v", h.Name, h.State)
		}
	}
	if _, err := f.Candidates(t.Context(), "openai", []string{"expired"}); err == nil || !strings.Contains(err.Error(), "palyra auth login") {
		t.Errorf("an expired login gave %v, want the way to renew it", err)
	}
}

func TestBadProfilesAreRefused(t *testing.T) {
	f := setUp(t)
	f.add(keyed("", "k"))
	f.add(keyed(strings.Repeat("n", MaxNameBytes), "k"))
	misspelt := keyed("x", "k")
	misspelt.Provider = "opnai"
	for want, p := range map[string]*v1.AuthProfile{
		"--replace":          keyed("OpenAI", "k"),
		"no such provider":   misspelt,
		"needs a credential": nil,
		"is empty":           keyed("x", " \n"),
		"line break":         keyed("x", "a\r\nX-Other: b"),
		"cannot name":        keyed("a b", "k"),
		"MaxNameBytes":       keyed(strings.Repeat("n", MaxNameBytes+1), "k"),
		"https://":           loggedIn("x", &v1.OAuthCredential{ClientId: "c", AccessToken: "t", TokenUrl: "http://login.invalid/token"}),
	} {
		if _, err := f.Add(t.Context(), p, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := f.Remove(t.Context(), "x"); !errors.Is(err, fault.ErrNotFound) {
		t.Errorf("removing what was refused gave %v", err)
	}
}
