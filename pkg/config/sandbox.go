package config

import (
	"path/filepath"
	"strings"
)

// Sandbox is the [sandbox] section.
type Sandbox struct {
	// Enabled set to false runs commands unconfined, so that auto falls to ask.
	Enabled *bool `toml:"enabled"`
	// Namespaces set to false confines with Landlock and seccomp alone.
	Namespaces *bool `toml:"namespaces"`
	// Read and Write open more paths to commands. Each is absolute or starts with "~/".
	Read  []string `toml:"read"`
	Write []string `toml:"write"`
	// Hide shuts paths to commands. One may also be relative to the workspace.
	Hide []string `toml:"hide"`
	// Env names more of the daemon's environment variables that commands get.
	Env []string `toml:"env"`
}

func (s Sandbox) check(p *problems) {
	checkOpenPaths(p, "read", s.Read)
	checkOpenPaths(p, "write", s.Write)
	for _, path := range s.Hide {
		if clean := filepath.Clean(path); clean == "." || clean == "/" || clean == "~" || strings.ContainsAny(path, "*?") {
			p.add(key{"sandbox", "hide"}, `%q cannot be hidden: name one file or folder, like "config/secrets"`, path)
		}
	}
	for _, name := range s.Env {
		if name == "" || strings.ContainsAny(name, "= \x00") {
			p.add(key{"sandbox", "env"}, `%q is not a variable's name: list names alone, like "JAVA_OPTS"`, name)
		}
	}
}

func checkOpenPaths(p *problems, name string, paths []string) {
	for _, path := range paths {
		if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
			p.add(key{"sandbox", name}, `%q is not a full path: start it with "/" or "~/"`, path)
		} else if clean := filepath.Clean(path); clean == "/" || clean == "~" {
			p.add(key{"sandbox", name}, "%q would open everything: name the folders that commands need", path)
		}
	}
}
