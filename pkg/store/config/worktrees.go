package config

import (
	"path/filepath"
	"strings"
)

// Worktrees is the [worktrees] section.
type Worktrees struct {
	// Setup is a command that runs in the sandbox of each new copy, before the agent starts.
	Setup string `toml:"setup"`
	// SetupIn takes its place for the workspaces in a folder.
	SetupIn map[string]string `toml:"setup_in"`
	// Keep is how many copies stay whole. The others are packed away, the longest unused first.
	Keep int `toml:"keep"`
	// Lifetime is how long an unused copy stays whole.
	Lifetime Duration `toml:"lifetime"`
}

func (w Worktrees) check(p *problems) {
	if w.Keep < 0 {
		p.add(key{"worktrees", "keep"}, "must not be negative")
	}
	for folder := range w.SetupIn {
		if !filepath.IsAbs(folder) && !strings.HasPrefix(folder, "~/") {
			p.add(key{"worktrees", "setup_in", folder}, `%q is not a full path: start it with "/" or "~/"`, folder)
		}
	}
}
