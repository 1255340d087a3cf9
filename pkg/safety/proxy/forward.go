package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/palyra/palyra/pkg/safety/egress"
)

const (
	// patience bounds a handshake, and the wait for a request's head.
	patience    = 30 * time.Second
	idleTimeout = 5 * time.Minute
	// tlsHandshake is the first byte that a TLS client sends.
	tlsHandshake = 0x16
)

var quiet = log.New(io.Discard, "", 0)

// intercept reads the requests on a connection to a route, through TLS if the command speaks that.
func (l *Line) intercept(conn net.Conn, r *route) {
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	reader := bufio.NewReader(conn)
	first, err := reader.Peek(1)
	if err != nil {
		conn.Close()
		return
	}
	_ = conn.SetReadDeadline(time.Time{})
	conn = egress.WithUnread(conn, reader)
	scheme := "http"
	if first[0] == tlsHandshake {
		scheme = "https"
		conn = tls.Server(conn, &tls.Config{
			NextProtos:     []string{"h2", "http/1.1"},
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return l.cfg.Signer.Certificate(r.host()) },
		})
	}
	serve(l.ctx, conn, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { l.forward(w, req, r, scheme) }))
}

// serve serves HTTP on one connection in the background, until that or ctx ends.
func serve(ctx context.Context, conn net.Conn, handler http.Handler) {
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	server := &http.Server{
		Handler: handler, ErrorLog: quiet, ReadHeaderTimeout: patience, IdleTimeout: idleTimeout,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed || state == http.StateHijacked {
				stop()
			}
		},
	}
	_ = server.Serve(&single{conn: conn}) // it returns as soon as it has the connection
}

// single is a listener with one connection.
type single struct {
	conn  net.Conn
	taken bool
}

func (s *single) Accept() (net.Conn, error) {
	if s.taken {
		return nil, net.ErrClosed
	}
	s.taken = true
	return s.conn, nil
}

func (s *single) Close() error   { return nil }
func (s *single) Addr() net.Addr { return s.conn.LocalAddr() }

type routeKey struct{}

// newTransport returns a transport that goes the way of the route in each request's context.
func (l *Line) newTransport() *http.Transport {
	t := &http.Transport{
		Proxy: func(req *http.Request) (*url.URL, error) {
			return req.Context().Value(routeKey{}).(*route).upstream, nil
		},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			r := ctx.Value(routeKey{}).(*route)
			if r.upstream != nil { // address is its own
				return (&net.Dialer{Timeout: patience}).DialContext(ctx, network, address)
			}
			return l.dial(ctx, r)
		},
		ForceAttemptHTTP2: true, DisableCompression: true, MaxIdleConns: 128, MaxIdleConnsPerHost: 64,
		TLSHandshakeTimeout: patience, ResponseHeaderTimeout: idleTimeout, IdleConnTimeout: time.Minute,
	}
	context.AfterFunc(l.ctx, t.CloseIdleConnections)
	return t
}

// forward judges one request, and passes it on.
func (l *Line) forward(w http.ResponseWriter, req *http.Request, r *route, scheme string) {
	c := r.Connection
	c.Sends = !isDownload(req, r.Registry)
	if !r.inside {
		if err := l.cfg.Judge.Permit(c); err != nil {
			refuse(w, http.StatusForbidden, err)
			return
		}
	}
	ctx, end := l.whileAllowed(req.Context(), r, c)
	defer end()
	req = req.Clone(context.WithValue(ctx, routeKey{}, r))
	used, err := putSecrets(req, r, scheme)
	if err != nil {
		refuse(w, http.StatusForbidden, l.fail(err))
		return
	}
	forwarder := httputil.ReverseProxy{
		Transport: l.transport(), ErrorLog: quiet, BufferPool: buffers{},
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.Host = hostFor(req.Host, r, scheme)
			p.Out.URL.Scheme = scheme
			p.Out.URL.Host = p.Out.Host
			p.Out.URL.RawQuery = req.URL.RawQuery
		},
		ModifyResponse: func(res *http.Response) error {
			used.blankIn(res)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
				err = l.fail(fmt.Errorf("the daemon does not trust the certificate of %s: SSL_CERT_FILE adds an authority", r.Destination))
			}
			refuse(w, http.StatusBadGateway, errors.New(string(used.blank([]byte(err.Error())))))
		},
	}
	forwarder.ServeHTTP(w, req)
}

// hostFor returns the Host to send. It always means the route's, so that no request
// gets to another site behind the same servers.
func hostFor(asked string, r *route, scheme string) string {
	destination, _ := egress.Canonical(egress.Destination(&url.URL{Scheme: scheme, Host: asked}))
	if destination == r.Destination {
		return asked
	}
	return r.Destination
}

// auditPaths are where npm asks, by POST, which of a list of packages have known flaws.
var auditPaths = []string{"/-/npm/v1/security/advisories/bulk", "/-/npm/v1/security/audits/quick", "/-/npm/v1/security/audits"}

// isDownload reports whether a request only fetches.
func isDownload(req *http.Request, registry bool) bool {
	for name := range req.Header {
		if name == "Upgrade" || strings.HasSuffix(name, "-Method") || strings.HasSuffix(name, "-Method-Override") {
			return false
		}
	}
	switch {
	case req.Method == http.MethodGet || req.Method == http.MethodHead:
		return req.ContentLength == 0 && !req.URL.Query().Has("_method")
	case req.Method != http.MethodPost || req.URL.RawQuery != "":
		return false
	case registry:
		return slices.Contains(auditPaths, req.URL.EscapedPath())
	}
	return strings.HasSuffix(req.URL.EscapedPath(), "/git-upload-pack") && // which is how git fetches
		req.Header.Get("Content-Type") == "application/x-git-upload-pack-request"
}

type buffer = [32 << 10]byte

var bufferPool = sync.Pool{New: func() any { return new(buffer) }}

// buffers is an httputil.BufferPool.
type buffers struct{}

func (buffers) Get() []byte  { return bufferPool.Get().(*buffer)[:] }
func (buffers) Put(b []byte) { bufferPool.Put((*buffer)(b)) }
