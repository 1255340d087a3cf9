package config

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/palyra/palyra/pkg/store/tomlfile"
)

// MCP is the [mcp] section.
type MCP struct {
	Servers map[string]MCPServer `toml:"servers"`
}

// MCPServer is one [mcp.servers.NAME] table. In Args, Env, URL and Headers,
// ${vault:NAME} stands for a secret.
type MCPServer struct {
	Command string            `toml:"command"`
	Args    []string          `toml:"args"`
	Env     map[string]string `toml:"env"`
	Cwd     string            `toml:"cwd"`
	URL     string            `toml:"url"`
	Headers map[string]string `toml:"headers"`
	// Trusted believes the server's read-only hints, and its results.
	Trusted  bool `toml:"trusted"`
	Disabled bool `toml:"disabled"`
	// Timeout bounds one call.
	Timeout Duration `toml:"timeout"`
	// Transport is "http" or "sse", for a URL. Empty is "sse" if its path ends so.
	Transport string `toml:"transport"`
	// IncludeTools, if it has any, names the only tools that agents get, and ExcludeTools those that they don't.
	IncludeTools []string `toml:"include_tools"`
	ExcludeTools []string `toml:"exclude_tools"`
}

func (m MCP) check(p *problems) {
	for name, s := range m.Servers {
		if err := s.Check(name); err != nil {
			p.add(key{"mcp", "servers", name}, "%v", err)
		}
	}
}

// Check says what is wrong with a server. It repeats no value, which may be a secret.
func (s MCPServer) Check(name string) error {
	switch {
	case !tomlfile.IsBare(name) || len(name) > MaxMCPNameBytes:
		return fmt.Errorf("a server's name is 1 to %d (config.MaxMCPNameBytes) letters, digits, - and _", MaxMCPNameBytes)
	case (strings.TrimSpace(s.Command) == "") == (s.URL == ""):
		return errors.New("a server needs either a command or a url")
	case s.URL == "" && len(s.Headers) > 0:
		return errors.New("headers go with a url; give a command its settings in env")
	case s.URL != "" && (len(s.Args) > 0 || len(s.Env) > 0 || s.Cwd != ""):
		return errors.New("args, env and cwd go with a command; give a url its settings in headers")
	case s.URL != "" && !webAddress(s.URL):
		return errors.New("the url must be like https://example.com/mcp")
	case s.Transport != "" && (s.URL == "" || s.Transport != "http" && s.Transport != "sse"):
		return errors.New(`transport goes with a url, and is "http" or "sse"`)
	case s.Cwd != "" && !filepath.IsAbs(s.Cwd) && !strings.HasPrefix(s.Cwd, "~"):
		return errors.New("cwd must be an absolute path")
	}
	for _, names := range []map[string]string{s.Env, s.Headers} {
		for name := range names {
			if name == "" || strings.ContainsAny(name, "=: \r\n\x00") {
				return errors.New("a name in env or headers is empty, or has a space, a colon or an equals sign")
			}
		}
	}
	return nil
}

func webAddress(address string) bool {
	if strings.HasPrefix(address, "${vault:") {
		return true
	}
	u, err := url.Parse(strings.NewReplacer("${vault:", "", "}", "").Replace(address))
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}
