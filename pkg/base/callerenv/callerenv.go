// Package callerenv says which of a caller's environment variables travel to the daemon with a request. The daemon
// may have been started long before, from another shell or by the system.
package callerenv

import (
	"net/url"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/network"
)

var (
	settings = []string{"PATH", "PALYRA_MODEL", "PALYRA_DISCOVER", "OLLAMA_CONTEXT_LENGTH"}
	keys     = []string{"ANTHROPIC_AUTH_TOKEN"}
)

// Project are the variables with which a shell is set up for a project. Commands get the caller's.
var Project = strings.Fields(`PYTHONPATH VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV DJANGO_SETTINGS_MODULE NODE_ENV NODE_PATH NODE_OPTIONS
	RAILS_ENV RACK_ENV MIX_ENV GOFLAGS CGO_ENABLED RUSTFLAGS CC CXX CFLAGS CXXFLAGS LDFLAGS PKG_CONFIG_PATH
	GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL`)

// ForCommands reports whether a variable travels for the sake of commands. A push needs the caller's SSH agent.
func ForCommands(name string) bool { return slices.Contains(Project, name) || name == "SSH_AUTH_SOCK" }

// IsKey reports whether a variable holds a model provider's key.
func IsKey(name string) bool {
	return strings.HasSuffix(name, "_API_KEY") || slices.Contains(keys, name)
}

func isAddress(name string) bool {
	return strings.HasSuffix(name, "_BASE_URL") || name == "OLLAMA_HOST"
}

// Travels reports whether a client sends a variable.
func Travels(name string) bool {
	return IsKey(name) || isAddress(name) || ForCommands(name) || slices.Contains(settings, name) || slices.Contains(network.Variables, name)
}

// Storable reports whether a variable is known to hold no secret.
func Storable(name, value string) bool {
	if name == "OLLAMA_HOST" { // which need not be a URL
		return !strings.ContainsAny(value, "@?")
	}
	if isAddress(name) {
		u, err := url.Parse(value)
		return err == nil && u.User == nil && u.RawQuery == ""
	}
	return slices.Contains(settings, name) || ForCommands(name) || network.Public(name, value)
}

// Privileged reports whether a variable is only for callers who may approve. PATH picks the programs that run outside
// the sandbox: llama-server, and commands that a person approves. A proxy with its own authority reads stored keys.
func Privileged(name string) bool {
	return name == "PATH" || ForCommands(name) || slices.Contains(network.Variables, name)
}
