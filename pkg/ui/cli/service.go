package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/urfave/cli/v3"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
	"github.com/palyra/palyra/pkg/ui/cli/login"
)

func serviceCommands() []*cli.Command {
	return []*cli.Command{
		kit.Command("install", "", "Start the daemon at each login, so that routines run: a systemd user unit or a launchd agent", installService,
			&cli.BoolFlag{Name: "no-start", Usage: "only write the file"}),
		kit.Command("uninstall", "", "Stop starting the daemon at login", uninstallService),
	}
}

// serviceState is what install and uninstall print as JSON.
type serviceState struct {
	Path      string `json:"path"`
	Installed bool   `json:"installed"`
	Started   bool   `json:"started"`
}

func loginService() (*login.Service, error) {
	if os.Getenv("PALYRA_URL") != "" {
		return nil, fault.Invalid("a daemon that PALYRA_URL names cannot be installed from here; unset it, or run this on the daemon's machine")
	}
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return login.For(runtime.GOOS, binary, os.Getenv)
}

func installService(ctx context.Context, c *kit.Call) error {
	s, err := loginService()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(s.Path), 0o755); err != nil {
		return err
	}
	if err := disk.Write(s.Path, []byte(s.Content), 0o600); err != nil {
		return err
	}
	state := serviceState{Path: s.Path, Installed: true}
	if !c.Bool("no-start") {
		err := s.Start(ctx, func() error { // the service's daemon needs the home's lock
			if err := c.Client.StopDaemon(ctx); !errors.Is(err, client.ErrNotRunning) {
				return err
			}
			return nil
		})
		if state.Started = err == nil; err != nil {
			c.Err.Linef(output.Yellow, "Warning: the service is not running: %v. Run `palyra daemon install` again in a login session.", err)
		}
	}
	return output.Value(c.Printer, state, func(out *output.Stream) {
		if out.Linef(output.Plain, "Wrote %s.", s.Path); state.Started {
			out.Linef(output.Plain, "The daemon now starts at each login.")
		}
	})
}

func uninstallService(ctx context.Context, c *kit.Call) error {
	s, err := loginService()
	if err != nil {
		return err
	}
	said := "Removed %s."
	if _, err := os.Lstat(s.Path); errors.Is(err, fs.ErrNotExist) {
		said = "There is no %s."
	} else {
		if err := s.Stop(ctx); err != nil {
			c.Err.Linef(output.Yellow, "Warning: the service was not stopped: %v", err)
		}
		if err := os.Remove(s.Path); err != nil {
			return err
		}
	}
	return output.Value(c.Printer, serviceState{Path: s.Path}, func(out *output.Stream) { out.Linef(output.Plain, said, s.Path) })
}
