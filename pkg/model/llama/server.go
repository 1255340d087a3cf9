package llama

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/base/tether"
	"github.com/palyra/palyra/pkg/base/text"
)

const (
	readyPollInterval = 25 * time.Millisecond
	healthPatience    = 2 * time.Second
	// stopPatience bounds the wait for a killed server, which may be stuck in a GPU's driver.
	stopPatience = 10 * time.Second
)

// Server is a llama-server that has been started.
type Server struct {
	// Base and Key are for its Chat Completions API.
	Base *url.URL
	Key  string

	spec    Spec
	logPath string
	kill    func()
	life    context.Context
	ready   chan struct{} // closed once err is final
	err     error
	// The pool's mutex guards these.
	users int
	idle  *time.Timer
}

// Ready waits until the server has loaded its model.
func (s *Server) Ready(ctx context.Context) error {
	select {
	case <-s.ready:
		return s.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Life ends when the process has.
func (s *Server) Life() context.Context { return s.life }

func (s *Server) stop() {
	s.kill()
	select {
	case <-s.life.Done():
	case <-time.After(stopPatience):
	}
}

func (p *Pool) start(spec Spec) (*Server, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	s := &Server{
		spec: spec, Key: rand.Text(), ready: make(chan struct{}), logPath: filepath.Join(p.Dir, "llama-server.log"),
		Base: &url.URL{Scheme: "http", Host: "127.0.0.1:" + port, Path: "/v1"},
	}
	if err := os.MkdirAll(p.Dir, 0o700); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(s.logPath, os.O_CREATE|os.O_WRONLY|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := p.command(s)
	cmd.Stdout, cmd.Stderr = log, log
	group, err := tether.Start(cmd)
	if err != nil {
		return nil, err
	}
	p.Log.Info("started llama-server", "pid", cmd.Process.Pid, "model", spec.File)
	life, ended := context.WithCancelCause(context.Background())
	s.life, s.kill = life, group.Kill
	go func() {
		_ = cmd.Wait() // ProcessState tells the same
		s.kill()
		ended(errors.New(cmd.ProcessState.String()))
	}()
	go s.load(s.healthy)
	return s, nil
}

func (p *Pool) command(s *Server) *exec.Cmd {
	cmd := exec.Command(s.spec.Program, slices.Concat(
		[]string{"--model", s.spec.File, "--ctx-size", strconv.Itoa(s.spec.Window), "--jinja"},
		s.spec.Settings.Args, []string{"--host", s.Base.Hostname(), "--port", s.Base.Port()})...)
	// The key goes in the environment, since anyone can read a command line.
	cmd.Dir, cmd.Env = p.Dir, []string{"LLAMA_API_KEY=" + s.Key, "PATH=" + s.spec.Path}
	for _, name := range []string{"HOME", "TMPDIR", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"} {
		if value := p.Getenv(name); value != "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	return cmd
}

func freePort() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer l.Close()
	_, port, err := net.SplitHostPort(l.Addr().String())
	return port, err
}

// load waits until the server is healthy, and stops one that takes too long.
func (s *Server) load(healthy func(context.Context) bool) {
	defer close(s.ready)
	limit := s.spec.Settings.StartTimeout.Or(DefaultStartTimeout)
	ctx, cancel := context.WithTimeout(s.life, limit)
	defer cancel()
	for ctx.Err() == nil {
		if healthy(ctx) {
			return
		}
		select {
		case <-ctx.Done():
		case <-time.After(readyPollInterval):
		}
	}
	if s.life.Err() != nil {
		s.err = s.ExitError()
		return
	}
	s.err = fmt.Errorf("llama-server was not ready within %s (local.start_timeout): see %s", limit, s.logPath)
	s.stop()
}

func (s *Server) healthy(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, healthPatience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.Base.Host+"/health", nil)
	if err != nil {
		return false
	}
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return false
	}
	resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

// ExitError says how a server whose life is over ended, with the end of its log.
func (s *Server) ExitError() error {
	const tailBytes = 300
	tail := make([]byte, tailBytes)
	n := 0
	if log, err := os.Open(s.logPath); err == nil {
		defer log.Close()
		if stat, err := log.Stat(); err == nil {
			n, _ = log.ReadAt(tail, max(0, stat.Size()-tailBytes))
		}
	}
	last := string(tail[:n])
	if _, lines, ok := strings.Cut(last, "\n"); ok && n == tailBytes {
		last = lines
	}
	last = text.Line(strings.ReplaceAll(last, s.Key, "[key]"), tailBytes)
	return fmt.Errorf("llama-server ended (%w) after saying %q: see %s", context.Cause(s.life), last, s.logPath)
}
