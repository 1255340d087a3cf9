package auth

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/model/auth/authtest"
	"github.com/palyra/palyra/pkg/store"
)

const nearlyOver = authtest.Lifetime - time.Minute

func codeFlow(s *authtest.Server) *v1.StartLoginRequest {
	return &v1.StartLoginRequest{
		Profile: loggedIn("", &v1.OAuthCredential{ClientId: authtest.ClientID, TokenUrl: s.URL + "/token"}),
		Flow:    &v1.StartLoginRequest_AuthorizeUrl{AuthorizeUrl: s.URL + "/authorize"},
	}
}

func (f *fixture) logIn(req *v1.StartLoginRequest) *v1.AuthProfile {
	prompt := must(f.StartLogin(f.t.Context(), req))
	if status := authtest.Visit(f.t, prompt.Url); status != http.StatusOK {
		f.t.Fatalf("the browser ended on %d", status)
	}
	return must(f.FinishLogin(f.t.Context(), ids.Of(prompt.LoginId), ""))
}

// wantNew checks that a good token is offered, other than old, and returns it.
func (f *fixture) wantNew(s *authtest.Server, old string) string {
	f.t.Helper()
	token := f.offered()
	if token == old || !s.Accepts(f.t, token) || f.redactor.String(token) == token && f.saved() {
		f.t.Fatalf("offered %q after %q, want a new token that is accepted and masked", token, old)
	}
	return token
}

func (f *fixture) saved() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, st := range f.states {
		if st.unsaved != nil {
			return false
		}
	}
	return true
}

func TestOneRefreshServesEveryCallerAheadOfExpiry(t *testing.T) {
	f, s := setUp(t), authtest.Start(t)
	p := f.logIn(codeFlow(s))
	token := f.wantNew(s, "")
	if o := p.GetOauth(); o.AccessToken+o.RefreshToken != "" || !o.Refreshable || s.Refreshes.Load() != 0 {
		t.Errorf("the profile is %v after %d refreshes", p, s.Refreshes.Load())
	}
	for round := range int32(2) {
		f.pass(nearlyOver)
		var callers sync.WaitGroup
		for range 16 {
			callers.Go(func() {
				if !s.Accepts(t, f.offered()) {
					t.Error("a caller got a token that is not accepted")
				}
			})
		}
		callers.Wait()
		if token = f.wantNew(s, token); s.Refreshes.Load() != round+1 {
			t.Fatalf("%d refreshes, want %d", s.Refreshes.Load(), round+1)
		}
		f.start(f.c)
	}
	f.Report(p.Id.Ulid, model.Outcome{Kind: model.CredentialRejected})
	f.wantNew(s, token)
}

func TestDeviceLogin(t *testing.T) {
	f, s := setUp(t), authtest.Start(t)
	req := codeFlow(s)
	req.Flow = &v1.StartLoginRequest_DeviceUrl{DeviceUrl: s.URL + "/device"}
	f.logIn(req)
	token := f.wantNew(s, "")
	f.pass(nearlyOver)
	f.wantNew(s, token)
}

// Pitfall 28.
func TestRefreshTokenIsNeverLost(t *testing.T) {
	for name, mishap := range map[string]func(*fixture, *authtest.Server){
		"the server is down": func(f *fixture, s *authtest.Server) {
			s.OnRefresh.Store(new(func(w http.ResponseWriter) bool { w.WriteHeader(http.StatusBadGateway); return true }))
			if !s.Accepts(f.t, f.offered()) {
				f.t.Error("the token that is still good was not offered")
			}
		},
		"the answer has no refresh token": func(f *fixture, s *authtest.Server) {
			s.OnRefresh.Store(new(func(w http.ResponseWriter) bool {
				w.Header().Set("Content-Type", "application/json")
				_, _ = io.WriteString(w, `{"access_token":"other","expires_in":3600}`)
				return true
			}))
			if got := f.offered(); got != "other" {
				f.t.Errorf("offered %q", got)
			}
		},
		"the caller gives up and the daemon stops": func(f *fixture, s *authtest.Server) {
			ctx, cancel := context.WithCancel(f.t.Context())
			defer cancel()
			s.OnRefresh.Store(new(func(http.ResponseWriter) bool { cancel(); <-f.life.Done(); return false }))
			if _, err := f.Candidates(ctx, "openai", nil); err == nil {
				f.t.Error("the caller waited on")
			}
		},
		"the database refuses the save": func(f *fixture, s *authtest.Server) {
			exec := func(query string) {
				must(0, f.c.DB.Write(f.t.Context(), store.Lazy, func(tx *store.Tx) error { _, err := tx.Exec(query); return err }))
			}
			exec(`CREATE TRIGGER no_room BEFORE INSERT ON auth_profiles BEGIN SELECT RAISE(ABORT, 'full'); END`)
			token := f.wantNew(s, "")
			exec(`DROP TRIGGER no_room`)
			if got := f.offered(); got != token {
				f.t.Errorf("offered %q, want %q", got, token)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, s := setUp(t), authtest.Start(t)
			f.logIn(codeFlow(s))
			first := f.offered()
			f.pass(nearlyOver)
			mishap(f, s)
			f.Close()
			s.OnRefresh.Store(nil)
			f.start(f.c)
			f.pass(nearlyOver)
			f.wantNew(s, first)
		})
	}
}

func TestRefusedRefreshAsksForALoginAndIsNotRepeated(t *testing.T) {
	f, s := setUp(t), authtest.Start(t)
	p := f.logIn(codeFlow(s))
	must(0, f.save(t.Context(), p, map[string]string{refreshToken: "retired"}))
	for range 2 {
		f.pass(authtest.Lifetime)
		if _, err := f.Candidates(t.Context(), "openai", nil); err == nil || !strings.Contains(err.Error(), "invalid_grant") || s.Refreshes.Load() != 1 {
			t.Fatalf("got %v after %d refreshes", err, s.Refreshes.Load())
		}
	}
	f.logIn(codeFlow(s))
	f.wantNew(s, "")
}

func TestLoginTakesOnlyItsOwnRedirect(t *testing.T) {
	f, s := setUp(t), authtest.Start(t)
	prompt := must(f.StartLogin(t.Context(), codeFlow(s)))
	stray := must(url.Parse(prompt.Url)).Query().Get("redirect_uri") + "?code=x&state=other"
	if _, err := f.FinishLogin(t.Context(), ids.Of(prompt.LoginId), stray); !errors.Is(err, fault.ErrInvalid) || authtest.Visit(t, stray) != http.StatusBadRequest {
		t.Errorf("a redirect with another state gave %v", err)
	}
	// A browser on another machine cannot follow the redirect, so its user pastes it.
	resp, err := http.DefaultTransport.RoundTrip(must(http.NewRequestWithContext(t.Context(), http.MethodGet, prompt.Url, nil)))
	if err != nil {
		t.Fatal(err)
	}
	_ = resp.Body.Close()
	must(f.FinishLogin(t.Context(), ids.Of(prompt.LoginId), resp.Header.Get("Location")+"\r\n"))
	f.wantNew(s, "")
}

func TestTooManyLoginsAreRefused(t *testing.T) {
	f, s := setUp(t), authtest.Start(t)
	for range MaxLogins {
		must(f.StartLogin(t.Context(), codeFlow(s)))
	}
	if _, err := f.StartLogin(t.Context(), codeFlow(s)); err == nil || !strings.Contains(err.Error(), "MaxLogins") {
		t.Errorf("got %v, want the limit", err)
	}
}
