// Package mcpclient lets agents call the tools of outside MCP servers.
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

	"github.com/palyra/palyra/pkg/config"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/redact"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/vault"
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

func hash(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:])
}

// recall loads the tools that s had when it last ran. Without them it is only started sooner.
func (s *server) recall(ctx context.Context) {
	var stored []byte
	err := s.pool.c.DB.QueryRow(ctx, `SELECT tools FROM mcp_tools WHERE server = ? AND digest = ?`, s.name, s.digest).Scan(&stored)
	s.known = err == nil && json.Unmarshal(stored, &s.tools) == nil
}

func (s *server) store(ctx context.Context, tools []remote) error {
	stored, err := json.Marshal(tools)
	if err != nil {
		return err
	}
	return s.pool.c.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		_, err := tx.Exec(`INSERT OR REPLACE INTO mcp_tools (server, digest, tools) VALUES (?, ?, ?)`, s.name, s.digest, stored)
		return err
	})
}
