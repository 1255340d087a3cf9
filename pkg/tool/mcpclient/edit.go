package mcpclient

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/safety/vault"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/store/tomlfile"
)

// Add saves a server in config.toml, and its literal secrets in the vault.
func (p *Pool) Add(ctx context.Context, req *v1.AddMcpServerRequest) (*v1.AddMcpServerResponse, error) {
	p.edit.Lock()
	defer p.edit.Unlock()
	name, entry := req.GetServer().GetName(), fromProto(req.GetServer())
	if err := entry.Check(name); err != nil {
		return nil, fault.Invalid("%w", err)
	}
	old, exists := p.c.Settings.Get().MCP.Servers[name]
	if exists && !req.GetReplace() {
		return nil, fault.Exists("there is an MCP server %q already; --replace takes its place", name)
	}
	if entry.Command != "" && lookPath(entry.Command, p.c.Getenv("PATH"), entry.Cwd) == "" {
		if found := lookPath(entry.Command, req.GetCaller().GetEnv()["PATH"], entry.Cwd); found != "" {
			entry.Command = found
		}
	}
	own := ownSecrets(name, old)
	entry, secrets := p.conceal(name, entry, func(secret string) bool { return p.has(ctx, secret) && !slices.Contains(own, secret) })
	res := &v1.AddMcpServerResponse{StoredSecrets: slices.Sorted(maps.Keys(secrets))}
	for _, secret := range res.StoredSecrets {
		if _, err := p.c.Vault.Put(ctx, vault.GlobalScope, secret, secrets[secret]); err != nil {
			return nil, err
		}
	}
	if err := p.c.Settings.Edit(func(d *tomlfile.Document) error { write(d, name, entry); return nil }); err != nil {
		return nil, fault.Invalid("%w", err)
	}
	if err := p.forget(ctx, name, old); err != nil {
		return nil, err
	}
	res.MissingSecrets = slices.DeleteFunc(references(entry), func(secret string) bool { return p.has(ctx, secret) })
	s, err := p.named(ctx, name)
	if err != nil {
		return nil, err
	}
	res.Status = s.status()
	return res, nil
}

func (p *Pool) has(ctx context.Context, secret string) bool {
	value, _ := p.c.Vault.Read(ctx, vault.GlobalScope, secret) // a vault that cannot be read cannot be written either
	return value != ""
}

func write(d *tomlfile.Document, name string, entry config.MCPServer) {
	d.Delete([]string{"mcp", "servers", name})
	set := func(present bool, value tomlfile.Literal, key ...string) {
		if present {
			d.Set(append([]string{"mcp", "servers", name}, key...), value)
		}
	}
	set(entry.Command != "", tomlfile.String(entry.Command), "command")
	set(len(entry.Args) > 0, tomlfile.Strings(entry.Args), "args")
	set(entry.Cwd != "", tomlfile.String(entry.Cwd), "cwd")
	set(entry.URL != "", tomlfile.String(entry.URL), "url")
	set(entry.Transport != "", tomlfile.String(entry.Transport), "transport")
	set(len(entry.IncludeTools) > 0, tomlfile.Strings(entry.IncludeTools), "include_tools")
	set(len(entry.ExcludeTools) > 0, tomlfile.Strings(entry.ExcludeTools), "exclude_tools")
	set(entry.Trusted, "true", "trusted")
	set(entry.Disabled, "true", "disabled")
	set(entry.Timeout.Duration > 0, tomlfile.String(entry.Timeout.String()), "timeout")
	for table, values := range map[string]map[string]string{"env": entry.Env, "headers": entry.Headers} { // it has one at most
		for _, key := range slices.Sorted(maps.Keys(values)) {
			set(true, tomlfile.String(values[key]), table, key)
		}
	}
}

// Remove stops a server, and takes it out of config.toml.
func (p *Pool) Remove(ctx context.Context, name string) (*v1.McpServer, error) {
	p.edit.Lock()
	defer p.edit.Unlock()
	s, err := p.named(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := p.c.Settings.Edit(func(d *tomlfile.Document) error { d.Delete([]string{"mcp", "servers", name}); return nil }); err != nil {
		return nil, fault.Invalid("%w", err)
	}
	return toProto(name, s.entry), p.forget(ctx, name, s.entry)
}

// ownSecrets returns the secrets that were stored for a server.
func ownSecrets(name string, entry config.MCPServer) []string {
	return slices.DeleteFunc(references(entry), func(secret string) bool { return !strings.HasPrefix(secret, secretPrefix(name)) })
}

// forget stops a server whose entry was old, and removes its tools and those of its own secrets that no server uses now.
func (p *Pool) forget(ctx context.Context, name string, old config.MCPServer) error {
	p.mu.Lock()
	if s := p.configured[name]; s != nil {
		s.cancel()
		delete(p.configured, name)
	}
	p.mu.Unlock()
	unused := ownSecrets(name, old)
	for _, entry := range p.c.Settings.Get().MCP.Servers {
		unused = slices.DeleteFunc(unused, func(secret string) bool { return slices.Contains(references(entry), secret) })
	}
	if old.URL != "" && p.c.Settings.Get().MCP.Servers[name].URL != old.URL {
		unused = append(unused, grantSecret(name))
	}
	for _, secret := range unused {
		if _, err := p.c.Vault.Delete(ctx, vault.GlobalScope, secret); err != nil && !errors.Is(err, fault.ErrNotFound) {
			return err
		}
	}
	return p.c.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		_, err := tx.Exec(`DELETE FROM mcp_tools WHERE server = ?`, name)
		return err
	})
}

// List returns the servers of config.toml.
func (p *Pool) List(ctx context.Context) (all []*v1.McpServerStatus) {
	for _, s := range byName(p.all(ctx)) {
		all = append(all, s.status())
	}
	return all
}

// Check connects to a server, unless it is disabled, and returns how that went.
func (p *Pool) Check(ctx context.Context, name string) (*v1.McpServerStatus, error) {
	s, err := p.named(ctx, name)
	if err != nil {
		return nil, err
	}
	if !s.entry.Disabled {
		s.check(ctx)
	}
	return s.status(), nil
}

func (p *Pool) named(ctx context.Context, name string) (*server, error) {
	if s := p.all(ctx)[name]; s != nil {
		return s, nil
	}
	return nil, fault.NotFound("there is no MCP server %.80q; `palyra mcp list` shows them", name)
}

func fromProto(s *v1.McpServer) config.MCPServer {
	return config.MCPServer{
		Command: s.GetCommand(), Args: s.GetArgs(), Env: s.GetEnv(), Cwd: s.GetCwd(), URL: s.GetUrl(), Headers: s.GetHeaders(),
		Transport: s.GetTransport(), IncludeTools: s.GetIncludeTools(), ExcludeTools: s.GetExcludeTools(),
		Trusted: s.GetTrusted(), Disabled: s.GetDisabled(), Timeout: config.Duration{Duration: max(0, s.GetTimeout().AsDuration())},
	}
}

func toProto(name string, e config.MCPServer) *v1.McpServer {
	s := &v1.McpServer{
		Name: name, Command: e.Command, Args: e.Args, Env: e.Env, Cwd: e.Cwd, Url: e.URL, Headers: e.Headers, Trusted: e.Trusted, Disabled: e.Disabled,
		Transport: e.Transport, IncludeTools: e.IncludeTools, ExcludeTools: e.ExcludeTools,
	}
	if e.Timeout.Duration > 0 {
		s.Timeout = durationpb.New(e.Timeout.Duration)
	}
	return s
}
