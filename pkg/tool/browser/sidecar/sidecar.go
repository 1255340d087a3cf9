// Package sidecar runs browserd for the daemon: it starts one at the first
// call, stops it when it is idle, and kills it when it hangs.
package sidecar

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/tether"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool/browser"
	"github.com/palyra/palyra/pkg/tool/browser/chromium"
)

// CallerHeader tells browserd, as JSON, for whom the daemon calls.
const CallerHeader = "Palyra-Caller"

const (
	startTimeout = 30 * time.Second
	checkEvery   = 2 * time.Second
	stopTimeout  = 5 * time.Second
)

// Orders are what a sidecar reads on stdin. It answers with its URL on stdout, and ends when stdin does.
type Orders struct {
	Home             home.Home
	Token, DaemonURL string
}

// Sidecar is the daemon's browserd, whether or not one is running.
type Sidecar struct {
	Home      home.Home
	DaemonURL string
	Settings  func() config.Browser

	mu      sync.Mutex // guards the rest
	running *process
	calls   int
	used    time.Time
}

type process struct {
	*tether.Process
	url, token string
	stdin      io.Closer
	transport  http.Transport
	ending     atomic.Bool
}

// Client returns a client that calls as its context's caller. It also serves as the daemon's handler.
func (s *Sidecar) Client() palyrav1connect.BrowserServiceClient {
	return palyrav1connect.NewBrowserServiceClient(s, "http://localhost")
}

// URL returns where browserd listens, or "".
func (s *Sidecar) URL() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil || s.running.ending.Load() {
		return ""
	}
	return s.running.url
}

// Do sends a request to browserd, first starting one if need be.
func (s *Sidecar) Do(r *http.Request) (*http.Response, error) {
	p, err := s.acquire()
	if err != nil {
		return nil, connect.NewError(connect.CodeFailedPrecondition, fmt.Errorf("start browserd: %w; run `palyra browserd` to see why", err))
	}
	defer s.release()
	caller, _ := json.Marshal(access.From(r.Context()))
	r.Header.Set(CallerHeader, string(caller))
	res, err := p.Do(r)
	if err != nil && r.Context().Err() == nil {
		p.kill()
		return nil, connect.NewError(connect.CodeFailedPrecondition, errors.New("browserd stopped or hung, and its sessions are lost; the next call starts a new one, so open the page again"))
	}
	return res, err
}

func (s *Sidecar) acquire() (_ *process, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil || s.running.ending.Load() {
		if s.running, err = start(Orders{s.Home, rand.Text(), s.DaemonURL}); err != nil {
			return nil, err
		}
		go s.watch(s.running)
	}
	s.calls++
	return s.running, nil
}

func (s *Sidecar) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls, s.used = s.calls-1, time.Now()
}

// watch returns once p has ended.
func (s *Sidecar) watch(p *process) {
	defer p.kill()
	health := palyrav1connect.NewBrowserServiceClient(p, p.url)
	for {
		idle := s.Settings().IdleTimeout.Or(browser.DefaultIdleTimeout)
		select {
		case <-p.Done:
			return
		case <-time.After(min(checkEvery, idle)):
		}
		ctx, cancel := context.WithTimeout(context.Background(), s.Settings().HangTimeout.Or(browser.DefaultHangTimeout))
		asked := time.Now()
		res, err := health.Health(ctx, new(v1.BrowserServiceHealthRequest))
		if cancel(); err != nil {
			return
		}
		s.mu.Lock()
		if res.Sessions == 0 && s.calls == 0 && asked.Sub(s.used) >= idle {
			p.stop()
		}
		s.mu.Unlock()
	}
}

// Close stops browserd, if it runs.
func (s *Sidecar) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running != nil {
		s.running.stop()
	}
}

func start(o Orders) (*process, error) {
	binary := "/proc/self/exe" // this very build, even if its file was replaced
	if _, err := os.Stat(binary); err != nil {
		binary, _ = os.Executable()
	}
	cmd := exec.Command(binary, "browserd", "--sidecar")
	cmd.Args[0], cmd.Env, cmd.Stderr = "palyra", chromium.Environ(), os.Stderr
	stdin, err1 := cmd.StdinPipe()
	stdout, err2 := cmd.StdoutPipe()
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	started, err := tether.Spawn(cmd)
	if err != nil {
		return nil, err
	}
	p := &process{Process: started, token: o.Token, stdin: stdin}
	defer time.AfterFunc(startTimeout, p.kill).Stop()
	if err = json.NewEncoder(stdin).Encode(o); err == nil {
		p.url, err = bufio.NewReader(stdout).ReadString('\n')
	}
	if p.url = strings.TrimSpace(p.url); err != nil {
		p.kill()
		return nil, errors.New("it ended at once")
	}
	return p, nil
}

// Do sends a request to this very process.
func (p *process) Do(r *http.Request) (*http.Response, error) {
	r.URL.Host = strings.TrimPrefix(p.url, "http://")
	r.Header.Set("Authorization", "Bearer "+p.token)
	return p.transport.RoundTrip(r)
}

func (p *process) kill() {
	p.ending.Store(true)
	p.Kill()
	p.transport.CloseIdleConnections()
}

func (p *process) stop() {
	p.ending.Store(true)
	_ = p.stdin.Close()
	defer time.AfterFunc(stopTimeout, p.kill).Stop()
	<-p.Done
}

// AddressFile is where a browserd that runs alone leaves its URL.
func AddressFile(h home.Home) string { return h.Path("browserd.url") }

// OwnAddresses returns the given addresses, that of nodes, and that of a browserd that runs alone.
func OwnAddresses(h home.Home, c *config.Config, more ...string) []string {
	alone, _ := os.ReadFile(AddressFile(h))
	return append(more, c.Nodes.Listen, string(alone))
}
