// Package cli is the command line. It is a client of the daemon like any other:
// what it does, curl can do.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"

	"connectrpc.com/connect"
	"github.com/urfave/cli/v3"

	"github.com/palyra/palyra/pkg/build"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/output"
)

// The exit codes.
const (
	exitFailed  = 1
	exitUsage   = 2
	exitWaiting = 4
	exitLimit   = 5
	exitAborted = 130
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
	args = spellOut(root, args)
	narrow(root, args)
	err := root.Run(ctx, args)
	code := exitCode(err)
	if err != nil && ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return exitAborted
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
			[]*cli.Command{agentCommand(), tuiCommand("tui"), demoCommand(), sessionsCommand(), approvalsCommand(), policyCommand(), agentsCommand(), modelsCommand()},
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
	cmd.Action = action(0, anyNumber, func(ctx context.Context, c *call) error {
		if c.NArg() == 0 && c.interactive() {
			return runTUI(ctx, c)
		}
		return needSubcommand(ctx, c.Command)
	})
	prepare(cmd)
	return cmd
}

// narrow drops the other commands when args begin with the full name of a run,
// the one that scripts start most. The library sets up each command that it is
// given, which for all of them is a twentieth of a short run.
func narrow(root *cli.Command, args []string) {
	if len(args) > 2 && args[1] == "agent" && args[2] == "run" {
		root.Commands = []*cli.Command{root.Command("agent")}
	}
}

func isFormat(word string) bool {
	return slices.Contains([]output.Format{output.Text, output.JSON, output.NDJSON}, output.Format(strings.ToLower(word)))
}

// prepare makes every command take the usual flags, and treat a mistake in the same way.
func prepare(cmd *cli.Command) {
	addUsualFlags(cmd)
	cmd.DisableSliceFlagSeparator = true
	cmd.HideHelpCommand = len(cmd.Commands) == 0 // or a prompt of "help" would print the help
	cmd.OnUsageError = func(_ context.Context, cmd *cli.Command, err error, _ bool) error { return misuse(cmd, err.Error()) }
	if cmd.Action == nil {
		cmd.Action = needSubcommand
	}
	for _, sub := range cmd.Commands {
		prepare(sub)
	}
}

func needSubcommand(_ context.Context, cmd *cli.Command) error {
	if name := cmd.Args().First(); name != "" {
		nearest := cli.SuggestCommand(cmd.Commands, name)
		// `agent` runs one and `agents` manages them, which is easy to mix up.
		if twin := cmd.Root().Command(map[string]string{"agent": "agents", "agents": "agent"}[cmd.Name]); twin != nil {
			if sub := twin.Command(meant(twin.Commands, name)); sub != nil {
				nearest = "palyra " + twin.Name + " " + sub.Name
			}
		}
		return misuse(cmd, fmt.Sprintf("there is no command %q; the nearest is %q", name, nearest))
	}
	cmd.Root().Writer = os.Stderr
	if cmd.Root() == cmd {
		return errors.Join(cli.ShowRootCommandHelp(cmd), exit{code: exitUsage})
	}
	return errors.Join(cli.ShowSubcommandHelp(cmd), exit{code: exitUsage})
}

func misuse(cmd *cli.Command, what string) error {
	return fault.Invalid("%s; see `%s --help`", what, cmd.FullName())
}

// exit ends a command with a code, and a message if that is not empty.
type exit struct {
	code    int
	message string
}

func (e exit) Error() string { return e.message }

func exitCode(err error) int {
	if e, ok := errors.AsType[exit](err); ok {
		return e.code
	}
	start, _ := errors.AsType[*client.StartError](err)
	_, fromFlags := errors.AsType[cli.ExitCoder](err)
	switch code := connect.CodeOf(err); {
	case err == nil:
		return 0
	case errors.Is(err, fault.ErrInvalid), code == connect.CodeInvalidArgument && connect.IsWireError(err), fromFlags,
		client.ModelProblem(err) != nil, start != nil && start.BadConfig:
		return exitUsage
	case errors.Is(err, fault.ErrLimit), code == connect.CodeResourceExhausted:
		return exitLimit
	}
	return exitFailed
}

func versionCommand() *cli.Command {
	return &cli.Command{Name: "version", Usage: "Print the version", Action: Local(0, 0, func(_ context.Context, _ *cli.Command, p *output.Printer) error {
		return output.Value(p, build.Current(), func(out *output.Stream) { out.Linef(output.Plain, "palyra %s", build.Version) })
	})}
}
