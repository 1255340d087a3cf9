// Package login has systemd or launchd start the daemon when its user logs in.
package login

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/network"
	"github.com/palyra/palyra/pkg/base/text"
)

const (
	unit  = "palyra.service"
	label = "dev.palyra.daemon"
	// patience covers a daemon that drains its runs.
	patience = 2 * time.Minute
)

// Service is the file that describes the daemon, and the commands that act on it.
type Service struct {
	Path, Content       string
	enable, start, stop [][]string
}

type variable struct{ name, value string }

// For returns the service that runs binary on a system, as runtime.GOOS names it.
func For(system, binary string, getenv func(string) string) (*Service, error) {
	if !filepath.IsAbs(getenv("HOME")) {
		return nil, fault.State("HOME is not set to a folder, so there is no place for the service's file")
	}
	// No key is among these: those belong in the vault. A proxy's URL may hold a password, so the file is private.
	var env []variable
	names := []string{
		"PATH", "PALYRA_HOME", "PALYRA_LISTEN", "PALYRA_DISCOVER", "XDG_CONFIG_HOME", "XDG_STATE_HOME",
		"OLLAMA_HOST", "OLLAMA_CONTEXT_LENGTH",
	}
	for _, name := range append(names, network.Variables...) {
		value := getenv(name)
		if value != "" {
			value = network.Portable(name, value)
		}
		if name == "PALYRA_HOME" && value != "" {
			value, _ = filepath.Abs(home.ExpandTilde(value))
		}
		if value != "" {
			env = append(env, variable{name, value})
		}
	}
	switch system {
	case "linux":
		return systemd(cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(getenv("HOME"), ".config")), binary, env), nil
	case "darwin":
		return launchd(getenv("HOME"), binary, env), nil
	}
	return nil, fault.State("%s has neither systemd nor launchd; have it run `palyra daemon` at login", system)
}

func systemd(config, binary string, env []variable) *Service {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "\n", `\n`, "\r", `\r`).Replace
	var lines string
	for _, v := range env {
		lines += `Environment="` + v.name + "=" + quote(v.value) + "\"\n"
	}
	ctl := func(args ...string) []string { return append([]string{"systemctl", "--user"}, args...) }
	return &Service{
		Path: filepath.Join(config, "systemd", "user", unit),
		// KillMode lets the daemon end its own commands, and exit code 2 is a config that a restart won't mend.
		Content: "[Unit]\nDescription=Palyra daemon\n\n[Service]\nExecStart=\"" + quote(binary) + "\" daemon\n" + lines +
			"Restart=on-failure\nRestartSec=10\nRestartPreventExitStatus=2\nKillMode=mixed\n\n[Install]\nWantedBy=default.target\n",
		enable: [][]string{ctl("daemon-reload"), ctl("enable", unit)}, start: [][]string{ctl("restart", unit)}, stop: [][]string{ctl("disable", "--now", unit)},
	}
}

func launchd(user, binary string, env []variable) *Service {
	var entries string
	for _, v := range env {
		entries += "\t\t<key>" + v.name + "</key><string>" + html.EscapeString(v.value) + "</string>\n"
	}
	path, domain := filepath.Join(user, "Library", "LaunchAgents", label+".plist"), fmt.Sprint("gui/", os.Getuid())
	return &Service{
		Path: path,
		Content: `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
	<key>Label</key><string>` + label + `</string>
	<key>ProgramArguments</key><array><string>` + html.EscapeString(binary) + `</string><string>daemon</string></array>
	<key>EnvironmentVariables</key><dict>
` + entries + `	</dict>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict>
</plist>
`,
		enable: [][]string{{"launchctl", "enable", domain + "/" + label}},
		start:  [][]string{{"launchctl", "bootstrap", domain, path}}, stop: [][]string{{"launchctl", "bootout", domain + "/" + label}},
	}
}

// Start enables the service and starts it. It calls makeRoom in between, once
// the service manager has answered.
func (s *Service) Start(ctx context.Context, makeRoom func() error) error {
	if filepath.Ext(s.Path) == ".plist" {
		_ = s.Stop(ctx) // launchd loads a label only once
	}
	if err := run(ctx, s.enable); err != nil {
		return err
	}
	if err := makeRoom(); err != nil {
		return err
	}
	return run(ctx, s.start)
}

// Stop stops the service, and disables it.
func (s *Service) Stop(ctx context.Context) error { return run(ctx, s.stop) }

func run(ctx context.Context, commands [][]string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, args := range commands {
		cmd := exec.CommandContext(ctx, args[0], args[1:]...)
		cmd.WaitDelay = time.Second
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %s", strings.Join(args, " "), cmp.Or(text.Line(string(out), 200), err.Error()))
		}
	}
	return nil
}
