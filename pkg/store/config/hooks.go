package config

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// The events that a hook can be told of.
const (
	BeforeTool      = "before_tool"
	AfterEdit       = "after_edit"
	ApprovalPending = "approval_pending"
	RunEnded        = "run_ended"
)

// Hook is one [[hooks]] entry.
type Hook struct {
	Name    string `toml:"name"`
	Event   string `toml:"event"`
	Command string `toml:"command"`
	// Tools narrows BeforeTool to the tools that match one of these patterns.
	Tools []string `toml:"tools"`
	// Files narrows AfterEdit to the files that match one of these patterns.
	Files   []string `toml:"files"`
	Timeout Duration `toml:"timeout"`
	// Env names more of the daemon's environment variables that the command gets.
	Env []string `toml:"env"`
}

// NamedHooks returns the hooks, each with a name: by default its event and its
// place in the file.
func (c *Config) NamedHooks() []Hook {
	hooks := append([]Hook(nil), c.Hooks...)
	for i, h := range hooks {
		if h.Name == "" {
			hooks[i].Name = fmt.Sprintf("%s-%d", h.Event, i+1)
		}
	}
	return hooks
}

func (c *Config) checkHooks(p *problems) {
	taken := map[string]bool{}
	for i, h := range c.NamedHooks() {
		at := func(name string) key { return key{"hooks", strconv.Itoa(i), name} }
		if taken[h.Name] {
			p.add(at("name"), "another hook is named %q: give each its own name", h.Name)
		}
		taken[h.Name] = true
		h.check(p, at)
	}
}

func (h Hook) check(p *problems, at func(string) key) {
	if !slices.Contains([]string{BeforeTool, AfterEdit, ApprovalPending, RunEnded}, h.Event) {
		p.add(at("event"), "%q is not an event: write %q, %q, %q or %q", h.Event, BeforeTool, AfterEdit, ApprovalPending, RunEnded)
	}
	if len(h.Files) > 0 && h.Event != AfterEdit {
		p.add(at("files"), "only an %q hook can be narrowed to files: remove this key", AfterEdit)
	}
	if len(h.Env) > 0 && h.Event == AfterEdit {
		p.add(at("env"), "an %q hook runs in the sandbox, and gets what its commands get: name the variable in sandbox.env", AfterEdit)
	}
	for _, pattern := range h.Files {
		if !doublestar.ValidatePattern(pattern) {
			p.add(at("files"), `%q is not a pattern: write one like "*.go" or "web/**/*.{js,ts}"`, pattern)
		}
	}
	if strings.TrimSpace(h.Command) == "" {
		p.add(at("command"), "a hook needs a command to run")
	}
	if len(h.Tools) > 0 && h.Event != BeforeTool {
		p.add(at("tools"), "only a %q hook can be narrowed to tools: remove this key", BeforeTool)
	}
	for _, pattern := range h.Tools {
		if _, err := path.Match(pattern, ""); err != nil {
			p.add(at("tools"), `%q is not a pattern: write one like "shell" or "*_file"`, pattern)
		}
	}
	for _, name := range h.Env {
		if name == "" || strings.ContainsAny(name, "= \x00") {
			p.add(at("env"), `%q is not a variable's name: list names alone, like "NTFY_TOPIC"`, name)
		}
	}
}
