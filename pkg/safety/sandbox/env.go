package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/callerenv"
)

// inherited are the variables that every command gets, from its caller or else the daemon: none holds a secret.
const inherited = `USER LOGNAME LANG LANGUAGE LC_ALL LC_CTYPE LC_COLLATE LC_MESSAGES TZ
	GOROOT GOPATH GOMODCACHE GOFLAGS GOTOOLCHAIN CGO_ENABLED CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN
	COREPACK_INTEGRITY_KEYS PYENV_ROOT NVM_DIR JAVA_HOME DEVELOPER_DIR SDKROOT SSL_CERT_FILE SSL_CERT_DIR`

// inheritedOutside are those that make sense only outside the sandbox.
const inheritedOutside = `TMPDIR XDG_CONFIG_HOME XDG_CACHE_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_RUNTIME_DIR
	GOCACHE GOPROXY GOPRIVATE GONOSUMDB GOSUMDB SSH_AUTH_SOCK DISPLAY WAYLAND_DISPLAY DBUS_SESSION_BUS_ADDRESS DOCKER_HOST
	HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE`

// unattended keeps programs from waiting for a person or painting a terminal.
const unattended = `TERM=dumb NO_COLOR=1 PAGER=cat GIT_PAGER=cat GIT_EDITOR=true GIT_TERMINAL_PROMPT=0 PYTHONUNBUFFERED=1`

// environment returns a command's variables. p is nil outside the sandbox.
func (s *Sandbox) environment(c Command, p *place, level Level) []string {
	env := append(strings.Fields(unattended), "HOME="+s.cfg.Home, "PATH="+c.Path, "PWD="+c.Dir, "SHELL="+shellPath())
	names := slices.Concat(strings.Fields(inherited), s.cfg.Settings().Env)
	if p == nil {
		names = append(names, strings.Fields(inheritedOutside)...)
	}
	for _, name := range append(names, callerenv.Project...) {
		value, ok := c.Caller[name]
		if ok {
			ok = value != ""
		} else if slices.Contains(names, name) {
			value, ok = os.LookupEnv(name)
		}
		if ok {
			env = append(env, name+"="+value)
		}
	}
	if p != nil {
		env = append(env, p.environment(level)...)
	}
	env = lastOfEach(append(env, c.Env...))
	if p != nil && level != Full { // /tmp is shut, and Java, pnpm and tmux ignore TMPDIR
		const options = "JAVA_TOOL_OPTIONS" // of two settings there the later, the user's, holds
		env = append(env, "XDG_RUNTIME_DIR="+p.tmp(), "TMUX_TMPDIR="+p.tmp())
		env = append(env, strings.TrimSpace(options+`=-Djava.io.tmpdir="`+p.tmp()+`" `+lookUp(env, options)))
	}
	return lastOfEach(env)
}

// environment points tools at the workspace's own temp folder and caches.
func (p *place) environment(level Level) []string {
	tmp := p.tmp()
	if level == Full {
		tmp = "/tmp"
	}
	return []string{
		"PALYRA_SANDBOX=" + level.String(),
		"TMPDIR=" + tmp,
		"XDG_CACHE_HOME=" + p.cache(),
		"GOCACHE=" + filepath.Join(p.cache(), "go-build"),
		"npm_config_cache=" + filepath.Join(p.cache(), "npm"),
		"npm_config_update_notifier=false",
		"COREPACK_HOME=" + filepath.Join(p.home, ".cache/node/corepack"),
		"PLAYWRIGHT_BROWSERS_PATH=" + filepath.Join(p.home, ".cache/ms-playwright"),
		"GIT_CONFIG_GLOBAL=" + filepath.Join(p.gitDir(), "config"),
		// Apple's tools keep their cache in the user's temp folder, where a command could point them at its own programs.
		"xcrun_db=" + filepath.Join(p.cache(), "xcrun_db"),
		"GIT_OPTIONAL_LOCKS=0",
		"GIT_DISCOVERY_ACROSS_FILESYSTEM=1",
	}
}

// lastOfEach drops the entries of env that a later one overrides.
func lastOfEach(env []string) []string {
	seen := make(map[string]bool, len(env))
	slices.Reverse(env)
	return slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		overridden := seen[name]
		seen[name] = true
		return overridden
	})
}

// shellPath prefers bash, whose grammar the policy parses.
func shellPath() string {
	for _, path := range []string{"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash", "/run/current-system/sw/bin/bash"} {
		if exists(path) {
			return path
		}
	}
	return "/bin/sh"
}
