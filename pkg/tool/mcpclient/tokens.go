package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/safety/vault"
)

// grant is what a login leaves in the vault, as JSON.
type grant struct {
	// For is the server's url as config.toml has it. The tokens go to no other.
	For string `json:"for"`
	// Resource is what the authorization server calls it (RFC 8707).
	Resource     string           `json:"resource"`
	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret"`
	TokenURL     string           `json:"token_url"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style"`
	Token        *oauth2.Token    `json:"token"`
}

// grantSecret names a server's grant in the vault. Servers whose names differ only in case or punctuation have their own.
func grantSecret(server string) string {
	return secretPrefix(server) + "LOGIN_" + strings.ToUpper(hash(server)[:4])
}

// grant returns the server's, or nil.
func (s *server) grant(ctx context.Context) (*grant, error) {
	stored, err := s.pool.c.Vault.Read(ctx, vault.GlobalScope, grantSecret(s.name))
	g := new(grant)
	if err != nil || json.Unmarshal([]byte(stored), g) != nil || g.For != s.entry.URL || g.Token == nil {
		return nil, err
	}
	s.mask(g)
	return g, nil
}

func (s *server) mask(g *grant) {
	for _, secret := range []string{g.Token.AccessToken, g.Token.RefreshToken, g.ClientSecret} {
		if secret != "" {
			s.pool.c.Redactor.Add(grantSecret(s.name), secret)
		}
	}
}

func (s *server) saveGrant(ctx context.Context, g *grant) error {
	s.mask(g)
	stored, err := json.Marshal(g)
	if err == nil {
		_, err = s.pool.c.Vault.Put(ctx, vault.GlobalScope, grantSecret(s.name), string(stored))
	}
	return err
}

// accessToken returns the token of the server's login, or "" if it has none. It is refreshed when it has expired, or is the one refused.
func (s *server) accessToken(ctx context.Context, refused string) (string, error) {
	if !s.remember { // an editor's server, which may only share a name with one that has a login
		return "", nil
	}
	s.refreshing.Lock()
	defer s.refreshing.Unlock()
	g, err := s.grant(ctx)
	if g == nil {
		return "", err
	}
	if g.Token.Valid() && g.Token.AccessToken != refused || g.Token.RefreshToken == "" {
		return g.Token.AccessToken, nil
	}
	// A refresh token may work only once, so the exchange is seen through, and saved, even if the caller leaves.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), AuthTimeout)
	defer cancel()
	client := oauth2.Config{ClientID: g.ClientID, ClientSecret: g.ClientSecret, Endpoint: oauth2.Endpoint{TokenURL: g.TokenURL, AuthStyle: g.AuthStyle}}
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: forResource(g.Resource), CheckRedirect: sameOrigin})
	fresh, err := client.TokenSource(ctx, &oauth2.Token{RefreshToken: g.Token.RefreshToken}).Token()
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok && answer.Response.StatusCode/100 == 4 && answer.Response.StatusCode != http.StatusTooManyRequests {
		return "", fmt.Errorf("its login has lapsed (%s); run `palyra mcp login %s`", answer.ErrorCode, s.name)
	} else if err != nil {
		return "", fmt.Errorf("refresh its login: %w", err)
	}
	g.Token = fresh
	return fresh.AccessToken, s.saveGrant(ctx, g)
}

// forResource adds the resource to a token request. MCP requires it in a refresh, where package oauth2 has no way to give it.
type forResource string

func (f forResource) RoundTrip(r *http.Request) (*http.Response, error) {
	form, err := io.ReadAll(r.Body)
	if err = errors.Join(err, r.Body.Close()); err != nil {
		return nil, err
	}
	next, err := http.NewRequestWithContext(r.Context(), r.Method, r.URL.String(), strings.NewReader(string(form)+"&resource="+url.QueryEscape(string(f))))
	if err != nil {
		return nil, err
	}
	next.Header = r.Header
	return http.DefaultTransport.RoundTrip(next)
}

// Logout forgets a server's login.
func (p *Pool) Logout(ctx context.Context, name string) (*v1.McpServerStatus, error) {
	s, err := p.named(ctx, name)
	if err != nil {
		return nil, err
	}
	s.refreshing.Lock()
	defer s.refreshing.Unlock()
	_, err = p.c.Vault.Delete(ctx, vault.GlobalScope, grantSecret(name))
	if errors.Is(err, fault.ErrNotFound) {
		return nil, fault.State("you are not logged in to %s", name)
	}
	s.reset()
	return s.status(), err
}
