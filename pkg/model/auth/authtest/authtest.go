// Package authtest is an OAuth authorization server for tests. go-oauth2 does
// the code flow, where it insists on PKCE, and refresh, where it retires each
// refresh token as it is used. It has no device flow, so that is a front that
// trades an approved device code for one of its tokens.
package authtest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-oauth2/oauth2/v4"
	"github.com/go-oauth2/oauth2/v4/manage"
	"github.com/go-oauth2/oauth2/v4/models"
	"github.com/go-oauth2/oauth2/v4/server"
	"github.com/go-oauth2/oauth2/v4/store"
)

// What the server knows.
const (
	ClientID   = "palyra-test"
	UserCode   = "WDJB-MJHT"
	Lifetime   = time.Hour
	deviceCode = "the-device-code"
)

// Server serves /authorize, /device, /activate and /token. The user agrees to
// whatever page is opened.
type Server struct {
	URL string
	// Refreshes counts requests for a refresh.
	Refreshes atomic.Int32
	// OnRefresh, if set, is called first for each, and answers in the server's place if it returns true.
	OnRefresh atomic.Pointer[func(http.ResponseWriter) bool]

	oauth     *server.Server
	activated atomic.Bool
}

// Start returns a Server that stops with the test.
func Start(t testing.TB) *Server {
	t.Helper()
	clients := store.NewClientStore()
	if err := clients.Set(ClientID, &models.Client{ID: ClientID, Public: true}); err != nil {
		t.Fatal(err)
	}
	manager := manage.NewDefaultManager()
	manager.MustTokenStorage(store.NewMemoryTokenStore())
	manager.MapClientStorage(clients)
	tokens := &manage.Config{AccessTokenExp: Lifetime, RefreshTokenExp: 24 * Lifetime, IsGenerateRefresh: true}
	manager.SetAuthorizeCodeTokenCfg(tokens)
	manager.SetPasswordTokenCfg(tokens)

	s := &Server{oauth: server.NewDefaultServer(manager)}
	s.oauth.Config.AllowedCodeChallengeMethods = []oauth2.CodeChallengeMethod{oauth2.CodeChallengeS256}
	s.oauth.SetClientInfoHandler(server.ClientFormHandler)
	s.oauth.SetUserAuthorizationHandler(func(http.ResponseWriter, *http.Request) (string, error) { return "user", nil })
	s.oauth.Config.ForcePKCE = true
	mux := http.NewServeMux()
	mux.HandleFunc("/authorize", func(w http.ResponseWriter, r *http.Request) {
		if err := s.oauth.HandleAuthorizeRequest(w, r); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	})
	mux.HandleFunc("/device", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, map[string]any{"device_code": deviceCode, "user_code": UserCode, "verification_uri": s.URL + "/activate", "interval": 1, "expires_in": 300})
	})
	mux.HandleFunc("/activate", func(http.ResponseWriter, *http.Request) { s.activated.Store(true) })
	mux.HandleFunc("/token", s.token)
	web := httptest.NewServer(mux)
	t.Cleanup(web.Close)
	s.URL = web.URL
	return s
}

func (s *Server) token(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("device_code") == deviceCode {
		s.device(w, r)
		return
	}
	if r.FormValue("grant_type") == "refresh_token" {
		s.Refreshes.Add(1)
		if intercept := s.OnRefresh.Load(); intercept != nil && (*intercept)(w) {
			return
		}
	}
	_ = s.oauth.HandleTokenRequest(w, r) // it has answered with the error
}

func (s *Server) device(w http.ResponseWriter, r *http.Request) {
	if !s.activated.Load() {
		reply(w, http.StatusBadRequest, map[string]any{"error": "authorization_pending"})
		return
	}
	info, err := s.oauth.Manager.GenerateAccessToken(r.Context(), oauth2.PasswordCredentials, &oauth2.TokenGenerateRequest{ClientID: r.FormValue("client_id"), UserID: "user"})
	if err != nil {
		reply(w, http.StatusBadRequest, map[string]any{"error": err.Error()})
		return
	}
	reply(w, http.StatusOK, s.oauth.GetTokenData(info))
}

func reply(w http.ResponseWriter, status int, body map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// Accepts reports whether token is an access token that the server honours.
func (s *Server) Accepts(t testing.TB, token string) bool {
	t.Helper()
	_, err := s.oauth.Manager.LoadAccessToken(t.Context(), token)
	return err == nil
}

// Visit opens a page as a browser would, and returns the status that it ends on.
func Visit(t testing.TB, address string) int {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	if err != nil {
		t.Fatal(err)
	}
	resp, err := (&http.Client{Timeout: time.Minute}).Do(req)
	if err != nil {
		t.Fatal(err)
	}
	_ = resp.Body.Close()
	return resp.StatusCode
}
