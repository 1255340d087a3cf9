// Package offline holds the commands that are more than clients: the server
// modes, and those that must work when the daemon cannot start.
package offline

import (
	"context"
	"os"

	ucli "github.com/urfave/cli/v3"

	"github.com/palyra/palyra/pkg/cli"
	"github.com/palyra/palyra/pkg/daemon"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/home"
	"github.com/palyra/palyra/pkg/output"
	"github.com/palyra/palyra/pkg/store"
)

// Host returns what the CLI needs of this package.
func Host() cli.Host {
	return cli.Host{Daemon: runDaemon, SetConfig: setConfig, Commands: append(browserCommands(), backupCommand(), configCommand(), doctorCommand(), journalCommand(), nodeCommand())}
}

func runDaemon(ctx context.Context, autoStarted bool) error {
	h, err := home.Find()
	if err != nil {
		return err
	}
	o := daemon.Options{Home: h, Listen: os.Getenv("PALYRA_LISTEN"), AutoStarted: autoStarted}
	if !autoStarted {
		o.Console = os.Stderr
	}
	return explain(daemon.Run(ctx, o))
}

// explain adds the next step to a failure of the disk or the database.
func explain(err error) error { return fault.OfDisk(store.Explain(err)) }

// inHome is cli.Local for a command that works on the home's files.
func inHome(least, most int, run func(context.Context, home.Home, ucli.Args, *output.Printer) error) ucli.ActionFunc {
	return cli.Local(least, most, func(ctx context.Context, cmd *ucli.Command, p *output.Printer) error {
		h, err := home.Find()
		if err != nil {
			return err
		}
		return explain(run(ctx, h, cmd.Args(), p))
	})
}
