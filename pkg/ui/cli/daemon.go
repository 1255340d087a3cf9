package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

func hostOf(ctx context.Context) Host {
	host, _ := ctx.Value(hostKey{}).(Host)
	return host
}

func daemonCommand() *cli.Command {
	return &cli.Command{
		Name: "daemon", Usage: "Run the daemon in the foreground; other commands start it by themselves",
		Flags: []cli.Flag{&cli.BoolFlag{Name: "auto-started", Hidden: true, Local: true}},
		Action: kit.Local(0, 0, func(ctx context.Context, cmd *cli.Command, _ *output.Printer) error {
			ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			return hostOf(ctx).Daemon(ctx, cmd.Bool("auto-started"))
		}),
		Commands: append([]*cli.Command{
			{Name: "status", Usage: "Say whether the daemon runs, and where; exits 1 if it doesn't", Action: kit.Local(0, 0, daemonStatus)},
			kit.Command("token", "", "Print the owner's token, starting the daemon if need be", daemonToken),
			kit.Command("stop", "", "Let runs finish or suspend them, and stop the daemon", stopDaemon),
			kit.Command("restart", "", "Stop the daemon, and start it again", restartDaemon),
			{Name: "logs", Usage: "Print the end of the daemon's log", Action: kit.Local(0, 0, daemonLogs), Flags: []cli.Flag{
				&cli.IntFlag{Name: "lines", Aliases: []string{"n"}, Value: 100, Usage: "print the last `N` lines"},
				&cli.BoolFlag{Name: "follow", Aliases: []string{"f"}, Usage: "go on printing as it grows"},
			}},
		}, serviceCommands()...),
	}
}

func daemonStatus(ctx context.Context, _ *cli.Command, p *output.Printer) error {
	c, err := kit.Connect(client.Options{NoStart: true})
	if err != nil {
		return err
	}
	return printHealth(ctx, c, p)
}

func printHealth(ctx context.Context, c *client.Client, p *output.Printer) error {
	h, err := c.Gateway().GetHealth(ctx, &v1.GetHealthRequest{})
	if err != nil {
		return err
	}
	return p.Record(h, func(out *output.Stream) {
		out.Linef(output.Plain, "palyra %s runs at %s (pid %d, since %s) with %d runs at work.", h.Version, h.Url, h.Pid, output.Time(h.StartTime), h.ActiveRuns)
		if h.ConfigProblem != "" {
			out.Linef(output.Yellow, "The last good settings are in use until this is mended: %s", h.ConfigProblem)
		}
	})
}

func daemonToken(ctx context.Context, c *kit.Call) error {
	h, err := home.Find()
	if err != nil {
		return err
	}
	if os.Getenv("PALYRA_URL") == "" {
		if _, err := c.Client.Gateway().GetHealth(ctx, &v1.GetHealthRequest{}); err != nil && c.Client.URL() == "" {
			return err
		}
	}
	token, err := h.Token()
	if err != nil {
		return fault.State("%w; run this on the daemon's machine, as its user", err)
	}
	return output.Value(c.Printer, map[string]string{"token": token}, func(out *output.Stream) { out.Linef(output.Plain, "%s", token) })
}

func stopDaemon(ctx context.Context, c *kit.Call) error {
	err := c.Client.StopDaemon(ctx)
	if errors.Is(err, client.ErrNotRunning) {
		return c.Done(&v1.StopDaemonResponse{}, "The daemon is not running.")
	} else if err != nil {
		return err
	}
	return c.Done(&v1.StopDaemonResponse{}, "The daemon has stopped.")
}

func restartDaemon(ctx context.Context, c *kit.Call) error {
	if os.Getenv("PALYRA_URL") != "" {
		return fault.Invalid("a daemon that PALYRA_URL names cannot be started from here; unset it, or restart the daemon on its machine")
	}
	// Stopping is the one thing that would let a bad edit take the daemon down.
	if c.Client.URL() != "" {
		if h, err := c.Client.Gateway().GetHealth(ctx, &v1.GetHealthRequest{}); err == nil && h.ConfigProblem != "" {
			return fault.Invalid("the daemon was left running, because it could not start again: %s", h.ConfigProblem)
		}
	}
	if err := c.Client.StopDaemon(ctx); err != nil && !errors.Is(err, client.ErrNotRunning) {
		return err
	}
	return printHealth(ctx, c.Client, c.Printer)
}

func daemonLogs(ctx context.Context, cmd *cli.Command, p *output.Printer) error {
	h, err := home.Find()
	if err != nil {
		return err
	}
	data, err := os.ReadFile(h.LogFile())
	if errors.Is(err, os.ErrNotExist) {
		return fault.NotFound("there is no log at %s yet; the daemon writes it once it has started", h.LogFile())
	} else if err != nil {
		return err
	}
	lines := bytes.Split(bytes.TrimSpace(data), []byte("\n"))
	lines = lines[min(len(lines), max(0, len(lines)-cmd.Int("lines"))):]
	if p.Format == output.JSON && !cmd.Bool("follow") {
		p.Out.Linef(output.Plain, "[%s]", bytes.Join(lines, []byte(",\n")))
		return nil
	}
	p.Out.Linef(output.Plain, "%s", bytes.Join(lines, []byte("\n")))
	for offset := int64(len(data)); cmd.Bool("follow"); offset = printGrowth(p.Out, h.LogFile(), offset) {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(250 * time.Millisecond):
		}
	}
	return nil
}

// printGrowth prints what a log holds past offset, from its start if it was rotated.
func printGrowth(to *output.Stream, path string, offset int64) int64 {
	f, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || info.Size() < offset {
		offset = 0
	}
	data, _ := io.ReadAll(io.NewSectionReader(f, offset, 1<<24))
	to.Print(output.Plain, string(data))
	return offset + int64(len(data))
}
