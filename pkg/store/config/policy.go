package config

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
)

// Policy is the [policy] section. Deny wins over ask, and ask over allow.
type Policy struct {
	Allow []PolicyRule `toml:"allow"`
	Ask   []PolicyRule `toml:"ask"`
	Deny  []PolicyRule `toml:"deny"`
}

// PolicyRule picks out calls: by tool, by one of path, command, host and
// secret, or by both. docs/policy.md gives the patterns.
type PolicyRule struct {
	Tool    string `toml:"tool"`
	Path    string `toml:"path"`
	Command string `toml:"command"`
	Host    string `toml:"host"`
	Secret  string `toml:"secret"`
	// Access narrows a path to "read" or "write", and a host to "read" or "send".
	Access string `toml:"access"`
	// Node is the node on which the rule holds.
	Node string `toml:"node"`
	// Unsandboxed makes the rule about commands that leave the sandbox.
	Unsandboxed bool `toml:"unsandboxed"`
	// Private makes the rule about hosts with a loopback or private address.
	Private bool `toml:"private"`
}

func (s Policy) check(p *problems) {
	for _, list := range []struct {
		name  string
		rules []PolicyRule
	}{{"allow", s.Allow}, {"ask", s.Ask}, {"deny", s.Deny}} {
		for i, r := range list.rules {
			r.check(p, key{"policy", list.name, strconv.Itoa(i)})
		}
	}
}

func (r PolicyRule) check(p *problems, at key) {
	field := func(name string) key { return append(at[:len(at):len(at)], name) }
	subjects := 0
	for _, s := range []string{r.Path, r.Command, r.Host, r.Secret} {
		if strings.TrimSpace(s) != "" {
			subjects++
		}
	}
	switch {
	case subjects > 1:
		p.add(at, "a rule takes only one of path, command, host and secret: write a rule for each")
	case subjects == 0 && r.Tool == "" && r.Node == "" && !r.Unsandboxed:
		p.add(at, "the rule names nothing: give it a tool, path, command, host or secret")
	}
	if !doublestar.ValidatePattern(r.Path) {
		p.add(field("path"), `%q is not a pattern: write one like "docs/**" or "*.sql"`, r.Path)
	}
	if looksLikeWindows(r.Path) {
		p.add(field("path"), `%q would match nothing: put / between folders`, r.Path)
	}
	for name, value := range map[string]string{"tool": r.Tool, "path": r.Path, "secret": r.Secret, "node": r.Node} {
		if value != strings.TrimSpace(value) {
			p.add(field(name), "%q would match nothing: remove the spaces around it", value)
		}
	}
	if strings.ContainsAny(r.Command, ";|&<>`$\n") {
		p.add(field("command"), `%q is more than the first words of one command: write a rule like "git push" for each`, r.Command)
	}
	if strings.ContainsAny(r.Host, "/ ") {
		p.add(field("host"), `%q is not a host: write one like "example.com" or "*.example.com"`, r.Host)
	}
	switch access := strings.ToLower(r.Access); {
	case access == "", r.Path != "" && (access == "read" || access == "write"), r.Host != "" && (access == "read" || access == "send"):
	default:
		p.add(field("access"), `%q does not fit this rule: a path takes "read" or "write", and a host "read" or "send"`, r.Access)
	}
	if r.Private && r.Host == "" {
		p.add(field("private"), "only a rule with a host can be private")
	}
}

// looksLikeWindows reports a backslash that escapes nothing, or what TOML makes of one in "a\token".
func looksLikeWindows(path string) bool {
	for i, r := range path {
		if r < ' ' || r == '\\' && strings.IndexFunc(path[i+1:], unicode.IsLetter) == 0 {
			return true
		}
	}
	return false
}
