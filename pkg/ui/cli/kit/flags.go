package kit

import (
	"slices"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/base/schedule"
)

// EnumFlag returns the value of a flag that takes one of an enum's words.
func EnumFlag[E output.Enum](c *Call, name string) (E, error) {
	e, err := output.ParseWord[E](c.String(name))
	if err != nil {
		return 0, fault.Invalid("--%s: %w", name, err)
	}
	return e, nil
}

// LimitFlag is --limit, for a list that may be long.
func LimitFlag() cli.Flag {
	return &cli.IntFlag{Name: "limit", Aliases: []string{"n"}, Value: page.DefaultSize, Usage: "list at most `N`; 0 lists all"}
}

// YesFlag is --yes, which Confirm reads.
func YesFlag() cli.Flag {
	return &cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "don't ask first"}
}

// PreviewFlag is --preview, with which a command changes nothing.
func PreviewFlag(usage string) cli.Flag {
	return &cli.BoolFlag{Name: "preview", Aliases: []string{"dry-run"}, Usage: usage}
}

// addUsualFlags lets a script give --limit to every list and --yes to every
// removal, without knowing which lists are long and which removals ask.
func addUsualFlags(cmd *cli.Command) {
	var flag cli.Flag
	switch cmd.Name {
	case "list", "bindings":
		flag = &cli.IntFlag{Name: "limit", Aliases: []string{"n"}, Usage: "list at most `N`", DefaultText: "all"}
	case "delete", "remove", "revoke":
		flag = &cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Hidden: true}
	default:
		return
	}
	if !slices.ContainsFunc(cmd.Flags, func(f cli.Flag) bool { return f.Names()[0] == flag.Names()[0] }) {
		cmd.Flags = append(cmd.Flags, flag)
	}
}

// DurationFlag is a length of time, written as in config.toml: 90s, 2h or 7d.
// An empty fallback means that the flag has no default.
func DurationFlag(name, usage, fallback string) cli.Flag {
	return &cli.StringFlag{Name: name, Usage: usage, Value: fallback, DefaultText: fallback, Validator: func(value string) error {
		_, err := schedule.ParseDuration(value)
		return err
	}}
}

// Duration returns the value of a DurationFlag, or zero.
func (c *Call) Duration(name string) time.Duration {
	d, _ := schedule.ParseDuration(c.String(name))
	return d
}
