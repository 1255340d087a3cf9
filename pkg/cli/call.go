package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/urfave/cli/v3"
	"golang.org/x/term"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/output"
	"github.com/palyra/palyra/pkg/page"
)

// anyNumber, as the most arguments of a command, means no limit.
const anyNumber = 1 << 20

// call is one run of a command: its flags and arguments, the daemon, and its output.
type call struct {
	*cli.Command
	client *client.Client
	p      *output.Printer
}

// Local returns the action of a command that needs no daemon and takes from
// least to most arguments.
func Local(least, most int, run func(context.Context, *cli.Command, *output.Printer) error) cli.ActionFunc {
	return func(ctx context.Context, cmd *cli.Command) error {
		switch {
		case cmd.NArg() > most && len(cmd.Commands) > 0:
			return needSubcommand(ctx, cmd)
		case cmd.NArg() > most:
			return misuse(cmd, fmt.Sprintf("the argument %q is one too many", cmd.Args().Get(most)))
		case cmd.NArg() < least:
			return misuse(cmd, "this needs "+cmd.ArgsUsage)
		}
		// An unset variable must not turn into the default, such as a new session or the last turn.
		for _, name := range []string{"session-id", "session-key", "to", "from"} {
			if cmd.IsSet(name) && cmd.Value(name) == "" {
				return misuse(cmd, "--"+name+" is empty")
			}
		}
		p := output.New(output.Format(strings.ToLower(cmd.String("output"))))
		return cmp.Or(run(ctx, cmd, p), p.Out.Err())
	}
}

// action is Local for a command that calls the daemon, which its first call starts.
func action(least, most int, run func(context.Context, *call) error) cli.ActionFunc {
	return Local(least, most, func(ctx context.Context, cmd *cli.Command, p *output.Printer) error {
		c, err := Connect(client.Options{})
		if err != nil {
			return err
		}
		return run(ctx, &call{cmd, c, p})
	})
}

// command returns a command that calls the daemon. args names its arguments:
// those in brackets are optional, and one that ends in ... may repeat.
func command(name, args, usage string, run func(context.Context, *call) error, flags ...cli.Flag) *cli.Command {
	most := len(strings.Fields(args))
	least := most - strings.Count(args, "[")
	if strings.Contains(args, "...") {
		most = anyNumber
	}
	return &cli.Command{Name: name, ArgsUsage: args, Usage: usage, Flags: flags, Action: action(least, most, run)}
}

func group(name, usage string, commands ...*cli.Command) *cli.Command {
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

func (c *call) arg(n int) string { return c.Args().Get(n) }

// words returns the arguments from the nth on, as one text.
func (c *call) words(n int) string { return strings.Join(c.Args().Slice()[min(n, c.NArg()):], " ") }

// enumFlag returns the value of a flag that takes one of an enum's words.
func enumFlag[E output.Enum](c *call, name string) (E, error) {
	e, err := output.ParseWord[E](c.String(name))
	if err != nil {
		return 0, fault.Invalid("--%s: %w", name, err)
	}
	return e, nil
}

func limitFlag() cli.Flag {
	return &cli.IntFlag{Name: "limit", Aliases: []string{"n"}, Value: page.DefaultSize, Usage: "list at most `N`; 0 lists all"}
}

// collect fetches pages until it has as many items as --limit asks for. A
// command without that flag gets them all.
func collect[T any](c *call, fetch func(size int32, token string) (items []T, next string, err error)) ([]T, error) {
	var all []T
	limit := c.Int("limit")
	for token := ""; ; {
		size := page.MaxSize
		if limit > 0 {
			size = min(size, limit-len(all))
		}
		items, next, err := fetch(int32(size), token)
		if all, token = append(all, items...), next; err != nil || next == "" {
			return all, err
		}
		if limit > 0 && len(all) >= limit {
			c.p.Err.Linef(output.Dim, "There are more than %d; --limit 0 lists all.", limit)
			return all, nil
		}
	}
}

// findID returns an id that was typed whole, or else the one among those that
// list returns which begins with what was typed.
func findID[T interface{ GetId() *v1.CanonicalId }](what, typed string, list func() ([]T, error)) (*v1.CanonicalId, error) {
	if id, err := ids.Parse(typed); err == nil {
		return id.Proto(), nil
	}
	all, err := list()
	var found []*v1.CanonicalId
	for _, item := range all {
		if typed != "" && strings.HasPrefix(item.GetId().GetUlid(), strings.ToUpper(typed)) {
			found = append(found, item.GetId())
		}
	}
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, fault.NotFound("there is no %s %q; list them to see their ids", what, typed)
	case len(found) > 1:
		return nil, fault.Invalid("%d ids begin with %q; give more of the id", len(found), typed)
	}
	return found[0], nil
}

// interactive reports whether a person is at both ends of the command.
func (c *call) interactive() bool { return c.p.Out.Terminal && term.IsTerminal(int(os.Stdin.Fd())) }

// canAsk reports whether a person can see a question and answer it, even if
// input or output is piped.
func (c *call) canAsk() bool { return c.p.Err.Terminal && keyboard() != nil }

var keyboard = sync.OnceValue(func() *os.File {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return os.Stdin
	}
	tty, _ := os.Open("/dev/tty")
	return tty
})

// typed hands out lines from the keyboard, reading one only when it is wanted.
// A read that nobody waits for any more serves the next question.
var typed struct {
	reader  *bufio.Reader
	pending chan string
}

// nextLine returns a channel for the next line typed, which is closed at the
// end of input. Whoever receives from it calls tookLine.
func nextLine() <-chan string {
	if typed.reader == nil {
		typed.reader = bufio.NewReader(keyboard())
	}
	if typed.pending == nil || len(typed.pending) > 0 { // a line typed before the question is no answer to it
		lines, reader := make(chan string, 1), typed.reader
		typed.pending = lines
		go func() {
			if line, err := reader.ReadString('\n'); err == nil {
				lines <- strings.TrimSpace(line)
			} else {
				close(lines)
			}
		}()
	}
	return typed.pending
}

func tookLine() { typed.pending = nil }

// ask puts a question on stderr, and returns the line typed.
func (c *call) ask(ctx context.Context, question string) (string, error) {
	c.p.Err.Print(output.Bold, question+" ")
	select {
	case line := <-nextLine():
		tookLine()
		return line, nil
	case <-ctx.Done():
		c.p.Err.Print(output.Plain, "\n")
		return "", context.Canceled
	}
}

func yesFlag() cli.Flag {
	return &cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "don't ask first"}
}

func previewFlag(usage string) cli.Flag {
	return &cli.BoolFlag{Name: "preview", Aliases: []string{"dry-run"}, Usage: usage}
}

// confirm returns nil if --yes was given or a person agrees.
func (c *call) confirm(ctx context.Context, question string) error {
	if c.Bool("yes") {
		return nil
	}
	if !c.canAsk() {
		return fault.Invalid("nothing was changed: there is no terminal to ask at, so add --yes to go ahead")
	}
	answer, err := c.ask(ctx, question+" [y/N]")
	if answer = strings.ToLower(answer); err == nil && answer != "y" && answer != "yes" {
		return exit{exitFailed, "nothing was changed"}
	}
	return err
}
