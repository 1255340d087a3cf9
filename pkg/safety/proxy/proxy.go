// Package proxy is a sandboxed command's way to other hosts.
//
// A host that the command may send anything to gets a plain tunnel. For a host that is open only
// to downloads, or that a secret is tied to, the proxy ends TLS and judges each request.
// It decides nothing itself: a Judge does.
package proxy

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/egress"
	"github.com/palyra/palyra/pkg/safety/registry"
)

// A Judge decides on one command's connections. It is safe for concurrent use.
type Judge interface {
	// Permit returns why a connection is refused, or nil. It may wait for a person's answer.
	Permit(effect.Connection) error
	// Allows reports whether Permit would return nil without asking.
	Allows(effect.Connection) bool
	// Note is told what the model should hear of a connection that failed.
	Note(text string)
}

// Config sets up a Line.
type Config struct {
	Judge Judge
	// Signer signs the certificates that the command sees.
	Signer *Authority
	// Guard resolves, dials, and knows Palyra's own ports. Its Private is ignored.
	Guard egress.Guard
	// Registries is called at the first connection.
	Registries func() *registry.Settings
	Secrets    []Secret
	// Getenv reads the variables that name the user's own proxy.
	Getenv func(string) string
}

// A Line is the proxy of one command. It holds nothing until the command connects.
type Line struct {
	cfg        Config
	registries func() *registry.Settings
	transport  func() *http.Transport
	open       atomic.Int32

	// These are set by Begin.
	ctx context.Context
	own effect.Loopback
}

// New returns a Line, which serves nothing before Begin.
func New(cfg Config) *Line {
	l := &Line{cfg: cfg, registries: sync.OnceValue(cfg.Registries)}
	l.transport = sync.OnceValue(l.newTransport)
	return l
}

// Authority is that of effect.Network.
func (l *Line) Authority() []byte { return l.cfg.Signer.PEM() }

// Begin is that of effect.Network. All connections end with ctx.
func (l *Line) Begin(ctx context.Context, own effect.Loopback) {
	l.ctx = ctx
	l.own = own
}

// Proxy is that of effect.Network.
func (l *Line) Proxy(accept func() (net.Conn, error)) error {
	conn, err := l.counted(accept)
	if err == nil {
		serve(l.ctx, conn, http.HandlerFunc(l.handle))
	}
	return err
}

// Relay is that of effect.Network. Programs try addresses on their own, such as a cloud's
// metadata service, so only this machine's ports are worth a question.
func (l *Line) Relay(to netip.AddrPort, accept func() (net.Conn, error)) error {
	r, err := l.route(to.String(), effect.Connection{Unasked: !to.Addr().IsLoopback()})
	if err != nil {
		return err
	}
	return l.connect(r, func() (net.Conn, error) { return l.counted(accept) })
}

// Dial connects to a host that the command could send anything to without a question.
func (l *Line) Dial(destination string) (net.Conn, error) {
	r, err := l.route(destination, effect.Connection{Sends: true, Unasked: true})
	if err != nil {
		return nil, err
	}
	return l.dial(l.ctx, r)
}

// handle serves a request to the proxy itself.
func (l *Line) handle(w http.ResponseWriter, req *http.Request) {
	destination := req.Host
	switch {
	case req.Method == http.MethodConnect:
	case req.URL.Scheme == "http" || req.URL.Scheme == "https":
		destination = egress.Destination(req.URL)
	default:
		l.registries().ServeGoCache(w, req)
		return
	}
	r, err := l.route(destination, effect.Connection{})
	switch {
	case err != nil:
		refuse(w, http.StatusForbidden, err)
	case req.Method != http.MethodConnect:
		l.forward(w, req, r, req.URL.Scheme)
	default:
		if err := l.connect(r, func() (net.Conn, error) { return egress.Established(w) }); err != nil {
			refuse(w, http.StatusBadGateway, err)
		}
	}
}

// connect serves a connection to a route in the background. It calls accept only if that can be done.
func (l *Line) connect(r *route, accept func() (net.Conn, error)) error {
	if !r.inside && (len(r.secrets) > 0 || !l.cfg.Judge.Allows(r.sending())) {
		near, err := accept()
		if err == nil {
			go l.intercept(near, r)
		}
		return err
	}
	far, err := l.dial(l.ctx, r)
	if err != nil {
		return err
	}
	near, err := accept()
	if err != nil {
		far.Close()
		return err
	}
	go func() {
		ctx, end := l.whileAllowed(l.ctx, r, r.sending())
		defer end()
		egress.Join(ctx, near, far)
	}()
	return nil
}

func refuse(w http.ResponseWriter, status int, why error) {
	http.Error(w, "Palyra's sandbox: "+why.Error(), status)
}

// fail tells the model of an error that is not the Judge's own, and returns it.
func (l *Line) fail(err error) error {
	if l.ctx.Err() == nil {
		l.cfg.Judge.Note("A connection failed: " + err.Error() + ".")
	}
	return err
}

// counted accepts a connection, unless the command has too many.
func (l *Line) counted(accept func() (net.Conn, error)) (net.Conn, error) {
	release := sync.OnceFunc(func() { l.open.Add(-1) })
	if l.open.Add(1) > MaxConnections {
		release()
		return nil, l.fail(fmt.Errorf("the command has %d connections open (proxy.MaxConnections)", MaxConnections))
	}
	conn, err := accept()
	if err != nil {
		release()
		return nil, err
	}
	return &countedConn{conn, release}, nil
}

type countedConn struct {
	net.Conn
	release func()
}

func (c *countedConn) CloseWrite() error { return egress.CloseWrite(c.Conn) }

func (c *countedConn) Close() error {
	c.release()
	return c.Conn.Close()
}
