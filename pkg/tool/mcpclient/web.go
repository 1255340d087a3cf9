package mcpclient

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/palyra/palyra/pkg/store/config"
)

// webTransport takes the entry with its secrets in place.
func (s *server) webTransport(entry config.MCPServer) sdk.Transport {
	client := &http.Client{Transport: credentials{s, entry.Headers}, CheckRedirect: sameOrigin}
	if usesSSE(entry) {
		return &sdk.SSEClientTransport{Endpoint: entry.URL, HTTPClient: client}
	}
	return &sdk.StreamableClientTransport{Endpoint: entry.URL, HTTPClient: client, MaxEventSize: MaxReplyBytes}
}

func usesSSE(entry config.MCPServer) bool {
	u, err := url.Parse(entry.URL)
	return entry.Transport == "sse" || entry.Transport == "" && err == nil && strings.HasSuffix(strings.TrimSuffix(u.Path, "/"), "/sse")
}

// sameOrigin keeps the headers, which hold secrets, from following a redirect to another server.
func sameOrigin(next *http.Request, via []*http.Request) error {
	if first := via[0].URL; next.URL.Scheme != first.Scheme || next.URL.Host != first.Host || len(via) > 5 {
		return fmt.Errorf("it redirects to %s; if that is right, put it in the server's url", next.URL.Host)
	}
	return nil
}

// credentials sends a server its headers, and the token of its login.
type credentials struct {
	server  *server
	headers map[string]string
}

func (c credentials) RoundTrip(r *http.Request) (*http.Response, error) {
	res, token, err := c.send(r, "")
	if err == nil && res.StatusCode == http.StatusUnauthorized && token != "" && (r.Body == nil || r.GetBody != nil) {
		_ = res.Body.Close() // the server did not take the request, so it may be sent again
		if r = r.Clone(r.Context()); r.Body != nil {
			if r.Body, err = r.GetBody(); err != nil {
				return nil, err
			}
		}
		res, _, err = c.send(r, token)
	}
	if err != nil {
		return nil, err
	}
	if wantsLogin(res) && (r.Method == http.MethodPost || r.Header.Get("Mcp-Protocol-Version") == "") {
		_ = res.Body.Close()
		return nil, fmt.Errorf("it wants credentials (HTTP %d); run `palyra mcp login %s`, or give the server an Authorization header with a valid token",
			res.StatusCode, c.server.name)
	}
	res.Body = newKnownBody(res.Body, strings.HasPrefix(res.Header.Get("Content-Type"), "text/event-stream"))
	return res, nil
}

func wantsLogin(res *http.Response) bool {
	return res.StatusCode == http.StatusUnauthorized ||
		res.StatusCode == http.StatusForbidden && strings.Contains(res.Header.Get("WWW-Authenticate"), "insufficient_scope")
}

// send also returns the token that it used. refused is one that the server did not take.
func (c credentials) send(r *http.Request, refused string) (*http.Response, string, error) {
	token, err := c.server.accessToken(r.Context(), refused)
	if err != nil {
		if r.Body != nil {
			err = errors.Join(err, r.Body.Close())
		}
		return nil, "", err
	}
	r = r.Clone(r.Context())
	for name, value := range c.headers {
		r.Header.Set(name, value)
	}
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	res, err := http.DefaultTransport.RoundTrip(r)
	return res, token, err
}
