package egress

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"
)

// maxFailures bounds the reasons that a proxy remembers.
const maxFailures = 256

// Proxy is a forward proxy on loopback that dials through a Guard. A browser
// that is given one makes every connection through it, WebSockets included.
type Proxy struct {
	// URL is what the browser is told.
	URL string

	guard   Guard
	forward httputil.ReverseProxy
	stop    func()

	mu       sync.Mutex
	failures map[string]error
}

// Proxy starts a proxy, which runs until Close.
func (g Guard) Proxy() (*Proxy, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{URL: "http://" + l.Addr().String(), guard: g, failures: map[string]error{}}
	transport, quiet := g.Transport(), log.New(io.Discard, "", 0)
	transport.DisableCompression = true
	p.forward = httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, ErrorLog: quiet,
		Rewrite:        func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		ModifyResponse: func(r *http.Response) error { p.forget(Destination(r.Request.URL)); return nil },
		ErrorHandler:   func(_ http.ResponseWriter, r *http.Request, err error) { p.fail(Destination(r.URL), err) },
	}
	ctx, cancel := context.WithCancel(context.Background())
	server := &http.Server{Handler: http.HandlerFunc(p.serve), ErrorLog: quiet, ReadHeaderTimeout: dialTimeout, BaseContext: func(net.Listener) context.Context { return ctx }}
	p.stop = func() { cancel(); _ = server.Close(); transport.CloseIdleConnections() }
	go func() { _ = server.Serve(l) }()
	return p, nil
}

// Close ends the proxy and all its connections.
func (p *Proxy) Close() { p.stop() }

// Failure returns why the last attempt at a destination failed, if it did. The
// browser sees only a dropped connection, which no page can mistake for an answer.
func (p *Proxy) Failure(destination string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.failures[destination]
}

func (p *Proxy) forget(destination string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.failures, destination)
}

// fail drops the connection, and does not return.
func (p *Proxy) fail(destination string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.failures) >= maxFailures {
		clear(p.failures)
	}
	p.failures[destination] = err
	panic(http.ErrAbortHandler)
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodConnect:
		p.tunnel(w, r)
	case r.URL.Scheme == "http":
		p.forward.ServeHTTP(w, r)
	default:
		http.Error(w, "this is a proxy", http.StatusBadRequest)
	}
}

func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	far, err := p.guard.Dial(r.Context(), "tcp", r.Host)
	if err != nil {
		p.fail(r.Host, err)
	}
	defer far.Close()
	p.forget(r.Host)
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer near.Close()
	hangUp := func() { _, _ = near.Close(), far.Close() }
	defer context.AfterFunc(r.Context(), hangUp)()
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(far, buffered.Reader); hangUp() }()
	_, _ = io.Copy(near, far)
}
