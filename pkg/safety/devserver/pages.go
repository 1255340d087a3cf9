package devserver

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/egress"
)

// A pageProxy serves the browser while it shows an agent's own app. The agent wrote that
// page, so it gets no further than the job which serves it.
type pageProxy struct {
	address string
	// key makes each session's password.
	key  string
	stop func()
}

func (p *pageProxy) password(session string) string {
	mac := hmac.New(sha256.New, []byte(p.key))
	mac.Write([]byte(session))
	return hex.EncodeToString(mac.Sum(nil))
}

// Proxy returns the proxy through which a session's browser must load a destination,
// or nil if none of the session's jobs serves that.
func (s *Servers) Proxy(session ids.ID, destination string) *url.URL {
	if j, _ := s.find(session, destination); j == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pages == nil {
		l, err := net.Listen("tcp4", "127.0.0.1:0")
		if err != nil {
			return nil // the page then asks, like any on this machine
		}
		s.pages = s.servePages(l)
	}
	return &url.URL{Scheme: "http", Host: s.pages.address, User: url.UserPassword(string(session), s.pages.password(string(session)))}
}

func (s *Servers) servePages(l net.Listener) *pageProxy {
	p := &pageProxy{address: l.Addr().String(), key: rand.Text()}
	ctx, cancel := context.WithCancel(context.Background())
	server := &http.Server{ErrorLog: log.New(io.Discard, "", 0), ReadHeaderTimeout: 10 * time.Second}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		req.Header.Set("Authorization", req.Header.Get("Proxy-Authorization"))
		session, password, _ := req.BasicAuth()
		if req.Method != http.MethodConnect || !hmac.Equal([]byte(password), []byte(p.password(session))) {
			http.Error(w, "this proxy is for Palyra's browser", http.StatusForbidden)
			return
		}
		far, err := s.dial(ids.ID(session), req.Host)
		if err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		near, err := egress.Established(w)
		if err != nil {
			far.Close()
			return
		}
		egress.Join(ctx, near, far)
	})
	p.stop = func() {
		cancel()
		_ = server.Close()
	}
	go func() { _ = server.Serve(l) }()
	return p
}

func (s *Servers) dial(session ids.ID, destination string) (net.Conn, error) {
	if j, port := s.find(session, destination); j != nil {
		return j.Loopback.Dial(port)
	}
	jobs := s.of(session)
	if len(jobs) == 0 {
		return nil, errors.New("the job that served this page has ended")
	}
	return jobs[0].Dial(destination)
}

// Close ends the browser's connections. Offers end with their jobs.
func (s *Servers) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pages != nil {
		s.pages.stop()
	}
}
