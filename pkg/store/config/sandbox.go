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
	// Env names more of the caller's environment variables that commands get.
	Env []string `toml:"env"`
	// Secrets ties vault secrets, by name, to the only hosts that sandboxed commands can send them to.
	Secrets map[string][]string `toml:"secrets"`
}

func (s Sandbox) check(p *problems) {
	checkTiedSecrets(p, s.Secrets)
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

func checkTiedSecrets(p *problems, secrets map[string][]string) {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"
	for name, hosts := range secrets {
		at := key{"sandbox", "secrets", name}
		if strings.IndexAny(name, letters) != 0 || strings.Trim(name, letters+"0123456789") != "" {
			p.add(at, "%q is not a secret's name: write one like GH_TOKEN", name)
		}
		if len(hosts) == 0 {
			p.add(at, `the secret is tied to no host: list some, like ["api.github.com"]`)
		}
		for _, host := range hosts {
			if rest := strings.TrimPrefix(host, "*."); rest == "" || strings.ContainsAny(rest, "/ *@") {
				p.add(at, `%q is not a host: write one like "example.com", "example.com:8443" or "*.example.com"`, host)
			}
		}
	}
}
