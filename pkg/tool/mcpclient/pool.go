// Package mcpclient lets agents use the tools, resources and prompts of outside MCP servers.
//
// A server starts at its first use and is shared by all runs. What tools it has
// is remembered, so that offering them starts nothing. Its owner is config.toml
// or an editor's open stream, and it ends with that owner or with the daemon.
package mcpclient

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/safety/vault"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
)

// Config is what a Pool needs.
type Config struct {
	Settings *config.File
	DB       *store.DB
	Vault    *vault.Vault
	Redactor *redact.Redactor
	// Getenv reads the daemon's environment.
	Getenv func(string) string
	Log    *slog.Logger
}

// Pool holds every server. It is safe for concurrent use.
type Pool struct {
	c      Config
	ctx    context.Context // ends every server
	cancel context.CancelFunc
	links  sync.WaitGroup
	edit   sync.Mutex // held while a server and its secrets are added or removed

	mu          sync.Mutex // guards the rest
	configured  map[string]*server
	attachments []*attachment
}

// New returns a pool with nothing running.
func New(c Config) *Pool {
	p := &Pool{c: c, configured: map[string]*server{}}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p
}

// Close returns once every server has ended.
func (p *Pool) Close() {
	p.cancel()
	p.links.Wait()
}

// all returns the servers of config.toml by name, and stops those that have left it or changed.
func (p *Pool) all(ctx context.Context) map[string]*server {
	p.mu.Lock()
	defer p.mu.Unlock()
	wanted := p.c.Settings.Get().MCP.Servers
	for name, s := range p.configured {
		if entry, ok := wanted[name]; !ok || digest(name, entry) != s.digest {
			s.cancel()
			delete(p.configured, name)
		}
	}
	for name, entry := range wanted {
		if p.configured[name] == nil {
			s := p.newServer(name, entry)
			s.remember = true
			s.recall(ctx)
			p.configured[name] = s
		}
	}
	return maps.Clone(p.configured)
}

// usable returns the servers whose tools a session gets, in the order of their names.
func (p *Pool) usable(ctx context.Context, session ids.ID) []*server {
	servers := p.all(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, a := range p.attachments {
		for _, s := range a.servers {
			if a.session == session {
				servers[s.name] = s
			}
		}
	}
	return slices.DeleteFunc(byName(servers), func(s *server) bool { return s.entry.Disabled })
}

func byName(servers map[string]*server) []*server {
	return slices.SortedFunc(maps.Values(servers), func(a, b *server) int { return strings.Compare(a.name, b.name) })
}

// digest identifies a server's entry. Maps print in the order of their keys.
func digest(name string, entry config.MCPServer) string {
	return hash(fmt.Sprintf("%q %#v", name, entry))
}

// storedDigest identifies the server whose tools are stored. Its text is part of the stored format.
func (s *server) storedDigest() string {
	e := s.entry
	return hash(fmt.Sprintf("%q config.MCPServer{Command:%#v, Args:%#v, Env:%#v, Cwd:%#v, URL:%#v, Headers:%#v, Trusted:%v, Disabled:%v, Timeout:%#v}",
		s.name, e.Command, e.Args, e.Env, e.Cwd, e.URL, e.Headers, e.Trusted, e.Disabled, e.Timeout))
}

func hash(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:])
}

// recall loads the tools that s had when it last ran. Without them it is only started sooner.
func (s *server) recall(ctx context.Context) {
	var tools, more []byte
	err := s.pool.c.DB.QueryRow(ctx, `SELECT tools, extras FROM mcp_tools WHERE server = ? AND digest = ?`, s.name, s.storedDigest()).Scan(&tools, &more)
	s.known = err == nil && json.Unmarshal(tools, &s.tools) == nil && json.Unmarshal(more, &s.extras) == nil
}

func (s *server) store(ctx context.Context, tools []remote, e extras) error {
	more, _ := json.Marshal(e) // it has only strings
	stored, err := json.Marshal(tools)
	if err != nil {
		return err
	}
	return s.pool.c.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		_, err := tx.Exec(`INSERT OR REPLACE INTO mcp_tools (server, digest, tools, extras) VALUES (?, ?, ?, ?)`, s.name, s.storedDigest(), stored, string(more))
		return err
	})
}
