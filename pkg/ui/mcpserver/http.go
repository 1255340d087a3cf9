package mcpserver

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"connectrpc.com/connect"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/rpcline"
)

// firstStateless is the first revision of MCP that has no sessions.
const firstStateless = "2026-07-28"

// Listen listens on a loopback address, given as HOST:PORT or a port alone.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	if !strings.Contains(strings.TrimPrefix(address, ":"), ":") && !strings.Contains(address, "localhost") {
		address = "127.0.0.1:" + strings.TrimPrefix(address, ":")
	}
	if _, _, err := net.SplitHostPort(address); err != nil || !access.IsLoopback(address) {
		return nil, fault.Invalid("%q is not a loopback address and port, like 127.0.0.1:7421; tokens would cross the network in the clear", address)
	}
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fault.State("%w; choose another port", err)
	}
	return l, nil
}

// ServeHTTP serves streamable HTTP until ctx ends. Each request brings a token
// of the daemon's, and acts as its principal.
func ServeHTTP(ctx context.Context, c *client.Client, o Options, l net.Listener) error {
	d := &door{daemon: c, options: o, leaving: ctx.Done(), guests: map[string]*guest{}}
	server := &http.Server{Handler: d, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	err := server.Serve(l)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, g := range d.guests {
		g.pass.revoke(ctx)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// door checks each request, and passes it to its token's own server.
type door struct {
	daemon  *client.Client
	options Options
	leaving <-chan struct{}

	mu     sync.Mutex
	guests map[string]*guest
}

// guest serves one token. The SDK serves the newest revision only without
// sessions, and older ones can cancel a call only with them.
type guest struct {
	pass                *pass
	stateless, sessions http.Handler
}

func (d *door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if origin := r.Header.Get("Origin"); origin != "" {
		if u, err := url.Parse(origin); err != nil || u.Scheme != "http" || u.Host != r.Host {
			http.Error(w, "web pages may not call this server", http.StatusForbidden)
			return
		}
	}
	g, err := d.admit(r)
	switch code := connect.CodeOf(err); {
	case err == nil && r.Header.Get("Mcp-Protocol-Version") >= firstStateless:
		g.stateless.ServeHTTP(w, r)
	case err == nil:
		g.sessions.ServeHTTP(w, r)
	case code == connect.CodeUnauthenticated, code == connect.CodePermissionDenied:
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, "send the header \"Authorization: Bearer TOKEN\", with a token from `palyra tokens create` or `palyra daemon token`", http.StatusUnauthorized)
	default:
		http.Error(w, client.Message(err), http.StatusServiceUnavailable)
	}
}

// admit asks the daemon about the token every time, so that revoking it takes effect at once.
func (d *door) admit(r *http.Request) (*guest, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); !strings.EqualFold(scheme, "Bearer") || token == "" {
		return nil, connect.NewError(connect.CodeUnauthenticated, errors.New("there is no token"))
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if g := d.guests[token]; g != nil {
		_, err := g.pass.own.Gateway().GetHealth(r.Context(), &v1.GetHealthRequest{})
		return g, err
	}
	c, err := d.daemon.WithToken(token)
	if err != nil {
		return nil, err
	}
	if _, err := c.Gateway().GetHealth(r.Context(), &v1.GetHealthRequest{}); err != nil {
		c.Close()
		return nil, err
	}
	b := newBridge(c, d.options, d.leaving)
	handler := func(stateless bool) http.Handler {
		return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return b.server }, &sdk.StreamableHTTPOptions{
			Stateless: stateless, PropagateRequestCancellation: stateless, SessionTimeout: passLife, MaxRequestBodyBytes: rpcline.MaxMessageBytes,
		})
	}
	d.guests[token] = &guest{b.pass, handler(true), handler(false)}
	return d.guests[token], nil
}
