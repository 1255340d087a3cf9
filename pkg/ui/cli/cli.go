// Package cli is the command line. It is a client of the daemon like any other:
// what it does, curl can do.
package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/palyra/palyra/pkg/base/build"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

// Host is what main gives the CLI: the parts that are more than a client.
type Host struct {
	// Daemon runs the daemon until ctx ends.
	Daemon func(ctx context.Context, autoStarted bool) error
	// SetConfig sets a key of config.toml.
	SetConfig func(key, value string) error
	// Commands are the server modes, and those that work when the daemon cannot
	// start. One with the name of a group here joins that group.
	Commands []*cli.Command
}

type hostKey struct{}

// Main runs a command line, and returns its exit code.
func Main(args []string, host Host) int {
	// The first Ctrl-C ends ctx. A second ends the process at once.
	ctx, stop := signal.NotifyContext(context.WithValue(context.Background(), hostKey{}, host), os.Interrupt)
	defer stop()
	context.AfterFunc(ctx, stop)

	root := Root(host)
	args = kit.SpellOut(root, args)
	err := root.Run(ctx, args)
	code := kit.ExitCode(err)
	if err != nil && ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return kit.ExitAborted
	}
	if err != nil && err.Error() != "" {
		output.New(output.Text).Err.Linef(output.Plain, "palyra: %s", client.Message(err))
	}
	return code
}

// Root returns the tree of commands.
func Root(host Host) *cli.Command {
	cmd := &cli.Command{
		Name: "palyra", Usage: "an agent gateway that you can leave alone with your machine", Version: build.Version,
		Suggest: true, ExitErrHandler: func(context.Context, *cli.Command, error) {},
		Flags: []cli.Flag{&cli.StringFlag{
			Name: "output", Aliases: []string{"o"}, Value: string(output.Text), Usage: "print results in a `FORMAT`: text, json or ndjson",
			Validator: func(format string) error {
				if !isFormat(format) {
					return errors.New("use text, json or ndjson")
				}
				return nil
			},
		}},
		Commands: slices.Concat(
			[]*cli.Command{agentCommand(), tuiCommand("tui"), consoleCommand(), demoCommand(), statusCommand(), sessionsCommand(), approvalsCommand()},
			[]*cli.Command{policyCommand(), agentsCommand(), modelsCommand(), usageCommand(), channelsCommand()},
			trustCommands(), memoryCommands(), cronCommands(), bridgeCommands(), browserCommands(), canvasCommands(), nodeCommands(),
			[]*cli.Command{daemonCommand(), setupCommand(), docsCommand(), versionCommand()}, completionCommands(),
		),
	}
	for _, extra := range host.Commands {
		if group := cmd.Command(extra.Name); group != nil {
			group.Commands = append(group.Commands, extra.Commands...)
		} else {
			cmd.Commands = append(cmd.Commands, extra)
		}
	}
	cmd.Action = kit.Action(0, kit.AnyNumber, func(ctx context.Context, c *kit.Call) error {
		if c.NArg() == 0 && c.Interactive() {
			return runTUI(ctx, c)
		}
		return kit.NeedSubcommand(ctx, c.Command)
	})
	kit.Prepare(cmd)
	return cmd
}

func isFormat(word string) bool {
	return slices.Contains([]output.Format{output.Text, output.JSON, output.NDJSON}, output.Format(strings.ToLower(word)))
}

func versionCommand() *cli.Command {
	return &cli.Command{Name: "version", Usage: "Print the version", Action: kit.Local(0, 0, func(_ context.Context, _ *cli.Command, p *output.Printer) error {
		return output.Value(p, build.Current(), func(out *output.Stream) { out.Linef(output.Plain, "palyra %s", build.Version) })
	})}
}
