package host

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	ucli "github.com/urfave/cli/v3"

	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/server/daemon"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool/files"
	"github.com/palyra/palyra/pkg/tool/node/executor"
	"github.com/palyra/palyra/pkg/tool/shell"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

func nodeCommand() *ucli.Command {
	return &ucli.Command{Name: "node", Commands: []*ucli.Command{
		{Name: "join", ArgsUsage: "ADDRESS CODE", Usage: "Make this machine a node of the daemon that printed the code", Action: kit.Local(2, 2, joinNode),
			Flags: []ucli.Flag{&ucli.StringFlag{Name: "name", Usage: "this node's `NAME`, unless the code has one (default: the host name)"}}},
		{Name: "run", Usage: "Serve the daemon that this machine has joined", Action: kit.Local(0, 0, runNode), Flags: []ucli.Flag{
			&ucli.StringSliceFlag{Name: "root", Usage: "a `FOLDER` that calls may work in; may be repeated", TakesFile: true},
			&ucli.StringSliceFlag{Name: "label", Usage: "a `WORD` by which calls may choose this node; may be repeated"},
			&ucli.BoolFlag{Name: "allow-unsandboxed", Usage: "let approved commands leave the sandbox, or run where there is none"},
		}},
	}}
}

func joinNode(ctx context.Context, cmd *ucli.Command, p *output.Printer) error {
	h, err := home.Find()
	if err != nil {
		return err
	}
	joined, err := executor.Join(ctx, h, cmd.Args().Get(0), cmd.Args().Get(1), cmd.String("name"))
	if err != nil {
		return err
	}
	return p.Done(joined, "Joined as %s. Now serve a folder: palyra node run --root FOLDER", joined.Name)
}

func runNode(ctx context.Context, cmd *ucli.Command, _ *output.Printer) (err error) {
	c := executor.Config{Labels: cmd.StringSlice("label"), AllowUnsandboxed: cmd.Bool("allow-unsandboxed"), Log: slog.New(slog.NewTextHandler(os.Stderr, nil))}
	for _, root := range cmd.StringSlice("root") {
		dir, _ := filepath.Abs(home.ExpandTilde(root))
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return fault.Invalid("--root: %s is not a folder that exists", root)
		}
		c.Roots = append(c.Roots, disk.Resolve(dir))
	}
	if len(c.Roots) == 0 {
		return fault.Invalid("say which folder calls may work in, with --root FOLDER")
	}
	if c.Home, err = home.Find(); err != nil {
		return err
	}
	if c.Identity, err = executor.Load(c.Home); err != nil {
		return err
	}
	settings, err := config.Open(c.Home.ConfigFile())
	if err != nil {
		return err
	}
	box := daemon.NewSandbox(c.Home, settings.Get, c.Log)
	defer box.Close()
	commands := shell.New(box)
	defer commands.Close()
	status := box.Status(c.Roots)
	if c.Tools, c.Sandbox = append(files.Tools(), commands.Tools()...), status.Level; status.Level == sandbox.None {
		c.Log.Warn("there is no sandbox here, so commands run only under --allow-unsandboxed", "reason", status.Reason)
	}
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM)
	defer stop()
	return executor.Run(ctx, c)
}
