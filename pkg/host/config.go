package host

import (
	"context"
	"errors"

	ucli "github.com/urfave/cli/v3"

	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/core/agent"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/store/tomlfile"
)

func configCommand() *ucli.Command {
	return &ucli.Command{Name: "config", Usage: "Read and change config.toml; a running daemon picks changes up", Commands: []*ucli.Command{
		{Name: "get", ArgsUsage: "[KEY]", Usage: "Print a key's value, a section, or all that is set", Action: inHome(0, 1, getConfig)},
		{Name: "set", ArgsUsage: "KEY VALUE", Usage: "Set a key, if the result is valid; comments stay", Action: inHome(2, 2,
			func(ctx context.Context, h home.Home, args ucli.Args, p *output.Printer) error {
				if err := setConfig(args.First(), args.Get(1)); err != nil || p.Format == output.Text {
					return err
				}
				return getConfig(ctx, h, args, p)
			})},
		{Name: "unset", ArgsUsage: "KEY", Usage: "Remove a key or a section, so that its default holds", Action: inHome(1, 1,
			func(_ context.Context, h home.Home, args ucli.Args, _ *output.Printer) error {
				return config.Unset(h.ConfigFile(), args.First())
			})},
		{Name: "path", Usage: "Print the file's path", Action: inHome(0, 0, func(_ context.Context, h home.Home, _ ucli.Args, p *output.Printer) error {
			return output.Value(p, map[string]string{"path": h.ConfigFile()}, func(out *output.Stream) { out.Linef(output.Plain, "%s", h.ConfigFile()) })
		})},
		{Name: "validate", Usage: "Check config.toml and agents.toml", Action: inHome(0, 0, func(_ context.Context, h home.Home, _ ucli.Args, p *output.Printer) error {
			if err := validate(h); err != nil {
				return err
			}
			return output.Value(p, map[string]bool{"valid": true}, func(out *output.Stream) { out.Linef(output.Plain, "config.toml and agents.toml are valid.") })
		})},
	}}
}

func validate(h home.Home) error {
	_, configErr := config.Open(h.ConfigFile())
	_, agentsErr := agent.Open(h.AgentsFile())
	return errors.Join(configErr, agentsErr)
}

func setConfig(key, value string) error {
	h, err := home.Find()
	if err != nil {
		return err
	}
	return config.Set(h.ConfigFile(), key, value)
}

func getConfig(_ context.Context, h home.Home, args ucli.Args, p *output.Printer) error {
	var key []string
	d, err := tomlfile.Read[config.Config](h.ConfigFile())
	if err == nil && args.Present() {
		key, err = tomlfile.SplitKey(args.First())
	}
	if err != nil {
		return err
	}
	value, err := d.Get(key)
	if errors.Is(err, fault.ErrNotFound) {
		return fault.NotFound("%s is not set, so any default holds; `palyra docs config` lists the keys", args.First())
	} else if err != nil {
		return err
	}
	return output.Value(p, value, func(out *output.Stream) { out.Linef(output.Plain, "%s", value) })
}
