// Package client is Palyra's Go SDK. It finds the daemon or starts it, and
// follows runs across lost connections and restarts.
//
// This package and those under gen/ are the only ones meant for outside use.
package client

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/callerenv"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/network"
)

const (
	dialTimeout     = 10 * time.Second
	pingAfter       = 30 * time.Second
	maxMessageBytes = 256 << 20
)

// ErrNotRunning means that there is no daemon, and the client was not to start one.
var ErrNotRunning = errors.New("the daemon is not running; any other command starts it, and so does `palyra daemon`")

// Options say which daemon a Client talks to. The zero value means the one of
// this user's home, unless PALYRA_URL names another.
type Options struct {
	// URL names a daemon, which is then never started. Empty is PALYRA_URL.
	URL string
	// Token is the bearer token. Empty is PALYRA_TOKEN, or else, for the home's
	// own daemon, the owner's.
	Token string
	// Home is Palyra's folder. Empty is PALYRA_HOME, or else the platform's.
	Home string
	// Binary is the palyra executable that starts the daemon. Empty is the one on PATH.
	Binary string
	// NoStart makes calls fail with ErrNotRunning instead of starting a daemon.
	NoStart bool
}

// Client talks to one daemon. It is safe for concurrent use.
type Client struct {
	// Caller is sent with runs that have none of their own. New sets it from the
	// environment, unless the daemon is on another machine.
	Caller *v1.CallerContext

	options   Options
	local     *local // nil for a daemon named by URL
	base      string
	transport *http.Transport
	http      *http.Client

	mayBeOlder func() bool // nil for a client within the daemon
}

// New returns a client. It connects at its first call.
func New(o Options) (*Client, error) {
	if o.URL == "" && o.Home == "" {
		o.URL = os.Getenv("PALYRA_URL")
	}
	if o.Token == "" {
		o.Token = os.Getenv("PALYRA_TOKEN")
	}
	c := &Client{Caller: environment(), options: o, base: "http://localhost", transport: &http.Transport{
		Protocols: new(http.Protocols), DisableCompression: true, TLSHandshakeTimeout: dialTimeout,
		DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, HTTP2: &http.HTTP2Config{SendPingTimeout: pingAfter},
	}}
	c.transport.Protocols.SetHTTP2(true)
	c.transport.Protocols.SetUnencryptedHTTP2(true)
	c.http = &http.Client{Transport: authorizer{c}, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	c.mayBeOlder = sync.OnceValue(c.daemonMayBeOlder)

	h, err := home.Find()
	if o.Home != "" {
		h, err = home.At(o.Home), nil
	}
	if o.URL != "" {
		if d, running := h.Running(); o.Token != "" || err != nil || !running || d.URL != strings.TrimSuffix(o.URL, "/") {
			return c, c.pointAt(o.URL)
		}
		o.NoStart = true // it is the home's own daemon, which may have the home's token
	}
	c.addSandboxVariables(h)
	c.local = &local{home: h, binary: o.Binary, noStart: o.NoStart}
	c.transport.DialContext = c.local.dial
	return c, err
}

func (c *Client) pointAt(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return fmt.Errorf("%q is not a daemon's URL; set PALYRA_URL to one like http://127.0.0.1:7420", address)
	}
	if !access.IsLoopback(u.Host) {
		if c.Caller = nil; u.Scheme != "https" {
			return fmt.Errorf("%s would send the token over the network in the clear; use https", address)
		}
	}
	if c.options.Token == "" {
		return errors.New("PALYRA_URL needs PALYRA_TOKEN; `palyra daemon token` prints it on the daemon's machine")
	}
	c.base = strings.TrimSuffix(address, "/")
	return nil
}

// environment returns the variables that travel with a run.
func environment() *v1.CallerContext {
	env := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if callerenv.Travels(name) && value != "" {
			env[name] = strings.ToValidUTF8(network.Portable(name, value), "")
		}
	}
	if name, ok := env["PALYRA_MODEL"]; ok {
		env["PALYRA_MODEL"] = home.AbsModel(name)
	}
	return &v1.CallerContext{Env: env}
}

// WithToken returns a client of the same daemon that calls with another token.
func (c *Client) WithToken(token string) (*Client, error) {
	o := c.options
	o.Token = token
	return New(o)
}

// URL returns where the daemon listens, or "" if it is not running.
func (c *Client) URL() string {
	if c.local == nil {
		return c.base
	}
	if d, running := c.local.home.Running(); running {
		return d.URL
	}
	return ""
}

// Close closes idle connections. Runs go on.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// authorizer adds the token to each request, first seeing to it that there is a daemon.
type authorizer struct{ c *Client }

func (a authorizer) RoundTrip(r *http.Request) (*http.Response, error) {
	token := a.c.options.Token
	if a.c.local != nil {
		owners, err := a.c.local.ensure(r.Context())
		if err != nil {
			if r.Body != nil {
				_ = r.Body.Close()
			}
			return nil, err
		}
		token = cmp.Or(token, owners)
	}
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+token)
	return a.c.transport.RoundTrip(r)
}

// service returns a generated client that calls c's daemon.
func service[T any](c *Client, construct func(connect.HTTPClient, string, ...connect.ClientOption) T) T {
	return construct(c.http, c.base, connect.WithReadMaxBytes(maxMessageBytes), c.encoding())
}

// Message returns what an error says to a person, without its RPC code.
func Message(err error) string {
	if start, ok := errors.AsType[*StartError](err); ok {
		return start.Error()
	}
	if errors.Is(err, ErrNotRunning) {
		return ErrNotRunning.Error()
	}
	if rpc, ok := errors.AsType[*connect.Error](err); ok {
		return strings.Replace(err.Error(), rpc.Error(), rpcMessage(rpc), 1)
	}
	return err.Error()
}

// ModelProblem returns the detail of an error that means no model is ready, or nil.
func ModelProblem(err error) *v1.ModelProblem {
	if rpc, ok := errors.AsType[*connect.Error](err); ok {
		for _, detail := range rpc.Details() {
			value, _ := detail.Value()
			if problem, ok := value.(*v1.ModelProblem); ok {
				return problem
			}
		}
	}
	return nil
}
