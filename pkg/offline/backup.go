package offline

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	ucli "github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/backup"
	"github.com/palyra/palyra/pkg/cli"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/home"
	"github.com/palyra/palyra/pkg/output"
)

func backupCommand() *ucli.Command {
	return &ucli.Command{Name: "backup", Usage: "Copy all that Palyra stores to one archive, or put it back", Commands: []*ucli.Command{
		{Name: "create", ArgsUsage: "PATH", Usage: "Write a new archive at PATH, or in that folder; runs go on meanwhile", Action: inHome(1, 1, createBackup)},
		{Name: "restore", ArgsUsage: "FILE", Usage: "Verify an archive and put it back, moving aside what is there", Action: inHome(1, 1, restoreBackup)},
	}}
}

func createBackup(ctx context.Context, _ home.Home, args ucli.Args, p *output.Printer) error {
	c, err := cli.Connect(client.Options{})
	if err != nil {
		return err
	}
	path := args.First()
	if dir, err := os.Getwd(); err == nil && path != "" && os.Getenv("PALYRA_URL") == "" {
		if path = home.ExpandTilde(path); !filepath.IsAbs(path) {
			path = dir + string(filepath.Separator) + path // Join would drop the slash that marks a folder
		}
	}
	res, err := c.Backups().CreateBackup(ctx, &v1.CreateBackupRequest{Path: path})
	if err != nil {
		return err
	}
	made := res.Backup
	return p.Record(made, func(out *output.Stream) {
		out.Linef(output.Plain, "Wrote %s (%s, %d files).", made.Path, output.Bytes(made.SizeBytes), made.Files)
		holds := "It holds your conversations, and the key to your secrets"
		switch made.KeySource {
		case v1.KeySource_KEY_SOURCE_UNSPECIFIED:
			holds = "It holds your conversations"
		case v1.KeySource_KEY_SOURCE_PASSPHRASE:
			holds = "Its secrets and checkpoints open only with the vault's present passphrase. It holds your conversations"
		}
		out.Linef(output.Yellow, "%s: keep it private, and out of any workspace.", holds)
	})
}

func restoreBackup(ctx context.Context, h home.Home, args ucli.Args, p *output.Printer) error {
	if os.Getenv("PALYRA_URL") != "" {
		return fault.Invalid("a daemon that PALYRA_URL names cannot be restored from here; unset it, or restore on the daemon's machine")
	}
	r, err := backup.Restore(ctx, h, home.ExpandTilde(args.First()))
	if err != nil {
		return err
	}
	return output.Value(p, r, func(out *output.Stream) {
		out.Linef(output.Plain, "Restored %d files, as they were at %s.", r.Files, r.CreateTime.Local().Format(time.DateTime))
		if len(r.MovedAside) > 0 {
			out.Linef(output.Plain, "What was there is in %s; delete that once you are content.", strings.Join(r.MovedAside, " and "))
		}
		if r.AbortedRuns > 0 {
			out.Linef(output.Yellow, "Runs aborted, so that nothing runs twice: %d. A new prompt goes on in their sessions.", r.AbortedRuns)
		}
		if r.PausedRoutines > 0 {
			out.Linef(output.Yellow, "Routines paused, so that nothing runs twice: %d. See `palyra cron list` and `palyra cron resume`.", r.PausedRoutines)
		}
		switch r.KeySource {
		case v1.KeySource_KEY_SOURCE_KEYRING.String():
			out.Linef(output.Yellow, "The vault's key is now in a file. `palyra vault rotate-key --to keyring` puts it back in the keyring.")
		case v1.KeySource_KEY_SOURCE_PASSPHRASE.String():
			out.Linef(output.Yellow, "`palyra vault unlock` opens the vault, with its passphrase of that time.")
		}
		out.Linef(output.Plain, "Tokens, grants and nodes that were revoked since then work again.")
	})
}
