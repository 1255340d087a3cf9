package mcpclient

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/safety/egress"
	"github.com/palyra/palyra/pkg/store/config"
)

// login is one run of the specification's OAuth flow. The SDK does its discovery, registration and PKCE.
type login struct {
	listener net.Listener
	// show tells the user where to go.
	show  func(address string) error
	grant grant
}

// Login has the user agree in a browser, keeps the tokens, and returns how the server then does.
func (p *Pool) Login(ctx context.Context, req *v1.LoginMcpServerRequest, show func(address string) error) (*v1.McpServerStatus, error) {
	s, err := p.named(ctx, req.GetServer())
	if err != nil {
		return nil, err
	}
	if s.entry.URL == "" {
		return nil, fault.Invalid("%s is a program, which has no login; give it its key with `palyra mcp add --env`", s.name)
	}
	if err := p.c.Vault.Ready(ctx); err != nil {
		return nil, err
	}
	entry, err := p.reveal(ctx, s.entry)
	if err != nil {
		return nil, fault.State("%s: %w", s.name, err)
	}
	l := &login{show: show, grant: grant{For: s.entry.URL}}
	if l.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", req.RedirectPort)); err != nil {
		return nil, fault.State("open the login's redirect: %w; choose another port", err)
	}
	defer l.listener.Close()
	if err := l.run(ctx, entry, req); err != nil {
		return nil, fault.State("the login to %s failed: %s", s.name, text.Line(p.c.Redactor.String(err.Error()), 500))
	}
	s.refreshing.Lock()
	err = s.saveGrant(context.WithoutCancel(ctx), &l.grant)
	s.refreshing.Unlock()
	if err != nil {
		return nil, err
	}
	s.reset()
	return p.Check(ctx, s.name)
}

func (l *login) run(ctx context.Context, entry config.MCPServer, req *v1.LoginMcpServerRequest) error {
	probe, challenge, err := knock(ctx, entry)
	if err != nil {
		return err
	}
	defer challenge.Body.Close()
	redirect := "http://" + l.listener.Addr().String() + "/callback"
	c := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: redirect, AuthorizationCodeFetcher: l.fetchCode, NewTokenSource: l.keep, RequestRefreshToken: true, AcceptUnadvertisedIss: true,
		Client: &http.Client{Timeout: AuthTimeout, Transport: discovery{inside: isInside(probe.URL.Hostname())}},
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "Palyra", RedirectURIs: []string{redirect}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}},
	}
	if req.ClientId != "" {
		c.PreregisteredClient = &oauthex.ClientCredentials{ClientID: req.ClientId}
		if req.ClientSecret != "" {
			c.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: req.ClientSecret}
		}
	}
	if len(req.Scopes) > 0 {
		c.ScopeFilter = func([]string) []string { return req.Scopes }
	}
	handler, err := auth.NewAuthorizationCodeHandler(c)
	if err != nil {
		return err
	}
	probe.URL = resourceOf(ctx, c.Client, probe.URL, challenge.Header)
	if err = handler.Authorize(ctx, probe, challenge); err != nil && l.grant.Resource == "" && req.ClientId == "" {
		cause, _, _ := strings.Cut(err.Error(), "<") // the SDK quotes the reply, which may be a whole page
		return fmt.Errorf("%s; if it registers no clients by itself, give --client-id, and if it has no OAuth, give it a token in a header",
			strings.TrimRight(text.Line(cause, 250), ": "))
	}
	return err
}

// knock asks without a token, for the challenge that says where to log in. A server that gives none is looked up at the well-known places.
func knock(ctx context.Context, entry config.MCPServer) (*http.Request, *http.Response, error) {
	method, body := http.MethodPost, `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	if usesSSE(entry) {
		method, body = http.MethodGet, ""
	}
	req, err := http.NewRequestWithContext(ctx, method, entry.URL, strings.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	if req.URL.Scheme != "https" && !access.IsLoopback(req.URL.Hostname()) {
		return nil, nil, errors.New("its url is not https, so its token would travel in the clear")
	}
	for name, value := range entry.Headers {
		req.Header.Set(name, value)
	}
	req.Header.Del("Authorization")
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	res, err := (&http.Client{Timeout: AuthTimeout, CheckRedirect: sameOrigin}).Do(req)
	if err != nil {
		return nil, nil, err
	}
	_ = res.Body.Close() // only its headers matter
	return req, &http.Response{StatusCode: http.StatusUnauthorized, Header: res.Header, Body: http.NoBody}, nil
}

// discovery keeps a server on the Internet from sending the login to this machine or its network.
type discovery struct{ inside bool }

func (d discovery) RoundTrip(r *http.Request) (*http.Response, error) {
	if !d.inside && (r.URL.Scheme != "https" || isInside(r.URL.Hostname())) {
		return nil, fmt.Errorf("it points to %s://%s, which is not a public https address", r.URL.Scheme, r.URL.Host)
	}
	return http.DefaultTransport.RoundTrip(r)
}

func isInside(host string) bool {
	addr, err := netip.ParseAddr(host)
	return access.IsLoopback(host) || err == nil && !egress.IsPublic(addr.Unmap())
}

// fetchCode waits for the browser to come back. A request without the state leaves the login open.
func (l *login) fetchCode(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
	address, err := url.Parse(args.URL)
	if err != nil {
		return nil, err
	}
	l.grant.Resource = address.Query().Get("resource")
	answers := make(chan url.Values, 1)
	page := &http.Server{ReadHeaderTimeout: AuthTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.URL.Query().Get("state")), []byte(address.Query().Get("state"))) != 1 {
			http.Error(w, "This is not the login that Palyra is waiting for.", http.StatusBadRequest)
			return
		}
		select {
		case answers <- r.URL.Query():
		default:
		}
		_, _ = fmt.Fprintln(w, "Palyra has the answer. You can close this page, and go back to the terminal.")
	})}
	go func() { _ = page.Serve(l.listener) }() // until the shutdown below
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_, _ = page.Shutdown(ctx), page.Close() // the browser gets its page first
	}()
	if err := l.show(args.URL); err != nil {
		return nil, err
	}
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-time.After(LoginTimeout):
		return nil, fmt.Errorf("it was not finished within %s (LoginTimeout); start it again", LoginTimeout)
	case answer := <-answers:
		if answer.Get("code") == "" {
			return nil, fmt.Errorf("the authorization server answered %q", answer.Get("error")+" "+answer.Get("error_description"))
		}
		return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, nil
	}
}

func (l *login) keep(_ context.Context, client *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
	g := &l.grant
	g.ClientID, g.ClientSecret, g.Token = client.ClientID, client.ClientSecret, token
	g.TokenURL, g.AuthStyle = client.Endpoint.TokenURL, client.Endpoint.AuthStyle
	return oauth2.StaticTokenSource(token), nil
}
