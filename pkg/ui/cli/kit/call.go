// Package kit is what every command is made of: its arguments and flags, the
// client, questions at the keyboard, and exit codes.
package kit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/client"
)

// AnyNumber, as the most arguments of a command, means no limit.
const AnyNumber = 1 << 20

// Call is one run of a command: its flags and arguments, the daemon, and its output.
type Call struct {
	*cli.Command
	*output.Printer
	Client *client.Client
}

// Local returns the action of a command that needs no daemon and takes from
// least to most arguments.
func Local(least, most int, run func(context.Context, *cli.Command, *output.Printer) error) cli.ActionFunc {
	return func(ctx context.Context, cmd *cli.Command) error {
		switch {
		case cmd.NArg() > most && len(cmd.Commands) > 0:
			return NeedSubcommand(ctx, cmd)
		case cmd.NArg() > most:
			return Misuse(cmd, fmt.Sprintf("the argument %q is one too many", cmd.Args().Get(most)))
		case cmd.NArg() < least:
			return Misuse(cmd, "this needs "+cmd.ArgsUsage)
		}
		// An unset variable must not turn into the default, such as a new session or the last turn.
		for _, name := range []string{"session-id", "session-key", "to", "from", "until"} {
			if cmd.IsSet(name) && cmd.Value(name) == "" && cmd.Name != "edit" { // there it clears the field
				return Misuse(cmd, "--"+name+" is empty")
			}
		}
		p := output.New(output.Format(strings.ToLower(cmd.String("output"))))
		return cmp.Or(run(ctx, cmd, p), p.Out.Err())
	}
}

// Action is Local for a command that calls the daemon, which its first call starts.
func Action(least, most int, run func(context.Context, *Call) error) cli.ActionFunc {
	return Local(least, most, func(ctx context.Context, cmd *cli.Command, p *output.Printer) error {
		c, err := Connect(client.Options{})
		if err != nil {
			return err
		}
		return run(ctx, &Call{Command: cmd, Printer: p, Client: c})
	})
}

// Command returns a command that calls the daemon. args names its arguments:
// those in brackets are optional, and one that ends in ... may repeat.
func Command(name, args, usage string, run func(context.Context, *Call) error, flags ...cli.Flag) *cli.Command {
	most := len(strings.Fields(args))
	least := most - strings.Count(args, "[")
	if strings.Contains(args, "...") {
		most = AnyNumber
	}
	return &cli.Command{Name: name, ArgsUsage: args, Usage: usage, Flags: flags, Action: Action(least, most, run)}
}

// Group returns a command that only holds others.
func Group(name, usage string, commands ...*cli.Command) *cli.Command {
	return &cli.Command{Name: name, Usage: usage, Commands: commands}
}

// Connect returns a client whose daemon is this very program.
func Connect(o client.Options) (*client.Client, error) {
	o.Binary, _ = os.Executable()
	c, err := client.New(o)
	if err != nil {
		return nil, fault.Invalid("%w", err)
	}
	return c, nil
}

// Arg returns the nth argument, or "".
func (c *Call) Arg(n int) string { return c.Args().Get(n) }

// Words returns the arguments from the nth on, as one text.
func (c *Call) Words(n int) string { return strings.Join(c.Args().Slice()[min(n, c.NArg()):], " ") }

// Prepare makes every command take the usual flags, and treat a mistake in the same way.
func Prepare(cmd *cli.Command) {
	addUsualFlags(cmd)
	cmd.DisableSliceFlagSeparator = true
	cmd.HideHelpCommand = len(cmd.Commands) == 0 // or a prompt of "help" would print the help
	cmd.OnUsageError = func(_ context.Context, cmd *cli.Command, err error, _ bool) error { return Misuse(cmd, err.Error()) }
	if cmd.Action == nil {
		cmd.Action = NeedSubcommand
	}
	for _, sub := range cmd.Commands {
		Prepare(sub)
	}
}

// NeedSubcommand is the action of a group that was given none of its commands.
func NeedSubcommand(_ context.Context, cmd *cli.Command) error {
	if name := cmd.Args().First(); name != "" {
		nearest := cli.SuggestCommand(cmd.Commands, name)
		// `agent` runs one and `agents` manages them, which is easy to mix up.
		if twin := cmd.Root().Command(map[string]string{"agent": "agents", "agents": "agent"}[cmd.Name]); twin != nil {
			if sub := twin.Command(Meant(twin.Commands, name)); sub != nil {
				nearest = "palyra " + twin.Name + " " + sub.Name
			}
		}
		return Misuse(cmd, fmt.Sprintf("there is no command %q; the nearest is %q", name, nearest))
	}
	cmd.Root().Writer = os.Stderr
	if cmd.Root() == cmd {
		return errors.Join(cli.ShowRootCommandHelp(cmd), Exit{Code: ExitUsage})
	}
	return errors.Join(cli.ShowSubcommandHelp(cmd), Exit{Code: ExitUsage})
}

// Misuse returns the error for a mistake in a command line, which points to the help.
func Misuse(cmd *cli.Command, what string) error {
	return fault.Invalid("%s; see `%s --help`", what, cmd.FullName())
}
