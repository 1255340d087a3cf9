// Package llama runs llama.cpp's server for the models that Palyra serves itself,
// and names their files. Package model talks to such a server as to any other.
package llama

import (
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/palyra/palyra/pkg/store/config"
)

const defaultIdleTimeout = 10 * time.Minute

// Find returns the llama-server on a PATH. It passes over relative entries of PATH, which mean nothing to a daemon.
func Find(path string) (string, error) {
	for _, dir := range filepath.SplitList(path) {
		if program, err := exec.LookPath(filepath.Join(dir, "llama-server")); err == nil && filepath.IsAbs(dir) {
			return program, nil
		}
	}
	return "", errors.New("llama-server is not on PATH: install llama.cpp")
}

// Spec says how to start a server.
type Spec struct {
	Program, File string
	Window        int
	// Path is its PATH.
	Path     string
	Settings config.Local
}

func (s Spec) same(o Spec) bool {
	return s.Program == o.Program && s.File == o.File && s.Window == o.Window && slices.Equal(s.Settings.Args, o.Settings.Args)
}

// Pool owns the servers. Runs share one for each model, and an unused one gives
// its memory up when it has been idle or another model is wanted.
type Pool struct {
	// Dir is where servers run and log.
	Dir    string
	Getenv func(string) string
	Log    *slog.Logger

	mu      sync.Mutex // guards the rest
	servers []*Server
	closed  bool
}

// Acquire returns a server, which may still be loading, and whether it had to
// start it. The caller owes a Release.
func (p *Pool) Acquire(spec Spec) (server *Server, started bool, err error) {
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
	p.stopWhere(func(s *Server) bool { return s.users == 0 })
	if server, err = p.start(spec); err != nil {
		return nil, false, fmt.Errorf("start llama-server: %w", err)
	}
	server.users = 1
	p.servers = append(p.servers, server)
	return server, true, nil
}

// Release gives back a server, and starts its idle time afresh.
func (p *Pool) Release(server *Server) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if server.users--; server.idle != nil {
		server.idle.Stop()
	}
	server.idle = time.AfterFunc(server.spec.Settings.IdleTimeout.Or(defaultIdleTimeout), func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.stopWhere(func(s *Server) bool { return s == server && s.users == 0 })
	})
}

// Close ends every server, and lets no more start.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.stopWhere(func(*Server) bool { return true })
}

func (p *Pool) stopWhere(unwanted func(*Server) bool) {
	p.servers = slices.DeleteFunc(p.servers, func(s *Server) bool {
		stop := unwanted(s)
		if stop {
			s.stop()
		}
		return stop
	})
}
