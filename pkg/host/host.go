// Package host holds the commands that are more than clients: the server
// modes, and those that must work when the daemon cannot start.
package host

import (
	"context"
	"os"

	ucli "github.com/urfave/cli/v3"

	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/server/daemon"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/ui/chat"
	"github.com/palyra/palyra/pkg/ui/cli"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
	"github.com/palyra/palyra/pkg/ui/messenger"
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
	o := daemon.Options{Home: h, Listen: os.Getenv("PALYRA_LISTEN"), AutoStarted: autoStarted, Commands: chat.Remote{}}
	if !autoStarted {
		o.Console = os.Stderr
	}
	o.Messenger = messenger.Messenger{}
	return explain(daemon.Run(ctx, o))
}

// explain adds the next step to a failure of the disk or the database.
func explain(err error) error { return fault.OfDisk(store.Explain(err)) }

// inHome is kit.Local for a command that works on the home's files.
func inHome(least, most int, run func(context.Context, home.Home, ucli.Args, *output.Printer) error) ucli.ActionFunc {
	return kit.Local(least, most, func(ctx context.Context, cmd *ucli.Command, p *output.Printer) error {
		h, err := home.Find()
		if err != nil {
			return err
		}
		return explain(run(ctx, h, cmd.Args(), p))
	})
}
