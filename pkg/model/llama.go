package model

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/palyra/palyra/pkg/config"
)

const (
	defaultIdleTimeout = 10 * time.Minute
	readyPollInterval  = 25 * time.Millisecond
)

// llamaSpec says how to start a llama-server.
type llamaSpec struct {
	program, file string
	window        int
	path          string
	settings      config.Local
}

func (s llamaSpec) same(o llamaSpec) bool {
	return s.program == o.program && s.file == o.file && s.window == o.window && slices.Equal(s.settings.Args, o.settings.Args)
}

// llamaServer is a running llama-server.
type llamaServer struct {
	spec    llamaSpec
	base    *url.URL
	key     string
	logPath string
	kill    func()
	life    context.Context // ends when the process has
	ready   chan struct{}   // closed once err is final
	err     error
	// The pool's mutex guards these.
	users int
	idle  *time.Timer
}

// llamaPool owns the servers. Runs share one for each model, and an unused one
// gives its memory up when it has been idle or another model is wanted.
type llamaPool struct {
	mu      sync.Mutex
	servers []*llamaServer
	closed  bool
}

// acquire returns a server that is ready. The caller must release it.
func (p *llamaPool) acquire(ctx context.Context, r *Router, spec llamaSpec, emit func(Event)) (*llamaServer, error) {
	server, started, err := p.claim(r, spec)
	if err != nil {
		return nil, err
	}
	if started {
		emit(Event{Kind: NoticeEvent, Text: "Starting llama-server with " + filepath.Base(spec.file) + "."})
	}
	select {
	case <-server.ready:
		err = server.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		p.release(server)
		return nil, err
	}
	return server, nil
}

func (p *llamaPool) claim(r *Router, spec llamaSpec) (server *llamaServer, started bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, false, errors.New("the daemon is stopping: try again")
	}
	for _, s := range p.servers {
		if s.life.Err() == nil && s.spec.same(spec) {
			s.users++
			return s, false, nil
		}
	}
	p.stopWhere(func(s *llamaServer) bool { return s.users == 0 })
	if server, err = startLlama(r, spec); err != nil {
		return nil, false, fmt.Errorf("start llama-server: %w", err)
	}
	server.users = 1
	p.servers = append(p.servers, server)
	return server, true, nil
}

func (p *llamaPool) release(server *llamaServer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if server.users--; server.idle != nil {
		server.idle.Stop()
	}
	server.idle = time.AfterFunc(server.spec.settings.IdleTimeout.Or(defaultIdleTimeout), func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.stopWhere(func(s *llamaServer) bool { return s == server && s.users == 0 })
	})
}

func (p *llamaPool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.stopWhere(func(*llamaServer) bool { return true })
}

func (p *llamaPool) stopWhere(unwanted func(*llamaServer) bool) {
	p.servers = slices.DeleteFunc(p.servers, func(s *llamaServer) bool {
		stop := unwanted(s)
		if stop {
			s.stop()
		}
		return stop
	})
}

func (s *llamaServer) stop() {
	s.kill()
	pause(s.life, 10*time.Second)
}

func startLlama(r *Router, spec llamaSpec) (*llamaServer, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	s := &llamaServer{
		spec: spec, key: rand.Text(), ready: make(chan struct{}), logPath: filepath.Join(r.cfg.Dir, "llama-server.log"),
		base: &url.URL{Scheme: "http", Host: "127.0.0.1:" + port, Path: "/v1"},
	}
	if err := os.MkdirAll(r.cfg.Dir, 0o700); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(s.logPath, os.O_CREATE|os.O_WRONLY|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(spec.program, slices.Concat(
		[]string{"--model", spec.file, "--ctx-size", strconv.Itoa(spec.window), "--jinja"},
		spec.settings.Args, []string{"--host", "127.0.0.1", "--port", port})...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = r.cfg.Dir, log, log
	// The key goes in the environment, since anyone can read a command line.
	cmd.Env = []string{"LLAMA_API_KEY=" + s.key, "PATH=" + spec.path}
	for _, name := range []string{"HOME", "TMPDIR", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"} {
		if value := r.cfg.Getenv(name); value != "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	if s.kill, err = startTethered(cmd); err != nil {
		return nil, err
	}
	r.cfg.Log.Info("started llama-server", "pid", cmd.Process.Pid, "model", spec.file)
	var ended context.CancelCauseFunc
	s.life, ended = context.WithCancelCause(context.Background())
	go func() {
		_ = cmd.Wait() // ProcessState tells the same
		s.kill()
		ended(errors.New(cmd.ProcessState.String()))
	}()
	go s.awaitReady(r)
	return s, nil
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

func (s *llamaServer) awaitReady(r *Router) {
	defer close(s.ready)
	limit := s.spec.settings.StartTimeout.Or(DefaultStartTimeout)
	ctx, cancel := context.WithTimeout(s.life, limit)
	defer cancel()
	root := endpoint{router: r, base: &url.URL{Scheme: s.base.Scheme, Host: s.base.Host, Path: "/"}}
	for root.get(ctx, "health") == "" {
		switch {
		case pause(ctx, readyPollInterval):
			continue
		case s.life.Err() != nil:
			s.err = s.exitError()
		default:
			s.err = fmt.Errorf("llama-server was not ready within %s (local.start_timeout): see %s", limit, s.logPath)
			s.stop()
		}
		return
	}
}

// call ends as soon as the server does, so that no retry goes to a port that it has given up.
func (s *llamaServer) call(ctx context.Context, t *target, req Request, emit func(Event)) (*Response, *Error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	return t.generate(ctx, req, emit)
}

func (s *llamaServer) exitError() error {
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
	return fmt.Errorf("llama-server ended (%w) after saying %q: see %s", context.Cause(s.life), tidy(last, s.key), s.logPath)
}
