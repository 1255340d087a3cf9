package host

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	ucli "github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/server/backup"
	"github.com/palyra/palyra/pkg/ui/cli"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

func backupCommand() *ucli.Command {
	var passphrase, key bool
	create := &ucli.Command{
		Name: "create", ArgsUsage: "PATH", Usage: "Write a new archive at PATH, or in that folder; runs go on meanwhile",
		Flags: []ucli.Flag{&ucli.BoolFlag{
			Name: "passphrase", Destination: &passphrase, Usage: "ask for a passphrase, or read it from standard input, in place of a recovery key",
		}},
		Action: inHome(1, 1, func(ctx context.Context, _ home.Home, args ucli.Args, p *output.Printer) error {
			return createBackup(ctx, args, p, passphrase)
		}),
	}
	restore := &ucli.Command{
		Name: "restore", ArgsUsage: "FILE", Usage: "Verify an archive and put it back, moving aside what is there",
		Flags: []ucli.Flag{&ucli.BoolFlag{
			Name: "key", Destination: &key, Usage: "ask for its recovery key or passphrase, or read that from standard input",
		}},
		Action: inHome(1, 1, func(ctx context.Context, h home.Home, args ucli.Args, p *output.Printer) error {
			return restoreBackup(ctx, h, args, p, key)
		}),
	}
	return &ucli.Command{
		Name: "backup", Usage: "Copy all that Palyra stores to one archive, or put it back", Commands: []*ucli.Command{create, restore},
	}
}

func createBackup(ctx context.Context, args ucli.Args, p *output.Printer, withPassphrase bool) (err error) {
	req := new(v1.CreateBackupRequest)
	if withPassphrase {
		if req.Passphrase, err = cli.NewPassphrase(ctx, p); err != nil || req.Passphrase == "" {
			return cmp.Or(err, fault.Invalid("the passphrase is empty; give one, or leave out --passphrase"))
		}
	}
	c, err := kit.Connect(client.Options{})
	if err != nil {
		return err
	}
	path := args.First()
	if dir, err := os.Getwd(); err == nil && path != "" && os.Getenv("PALYRA_URL") == "" {
		if path = home.ExpandTilde(path); !filepath.IsAbs(path) {
			path = dir + string(filepath.Separator) + path // Join would drop the slash that marks a folder
		}
	}
	req.Path = path
	res, err := c.Backups().CreateBackup(ctx, req)
	if err != nil {
		return err
	}
	made := res.Backup
	return p.Record(made, func(out *output.Stream) {
		out.Linef(output.Plain, "Wrote %s (%s, %d files).", made.Path, output.Bytes(made.SizeBytes), made.Files)
		for _, warning := range made.Warnings {
			out.Linef(output.Yellow, "%s", warning)
		}
		if made.RecoveryKey != "" {
			out.Linef(output.Plain, "Recovery key: %s", made.RecoveryKey)
			out.Linef(output.Yellow, "It cannot be shown again. Keep it apart from the archive: another home needs it for the secrets.")
		}
		if made.KeySource == v1.KeySource_KEY_SOURCE_PASSPHRASE {
			out.Linef(output.Yellow, "The vault in it opens only with the vault's present passphrase.")
		} else if made.RecoveryKey == "" && !withPassphrase {
			out.Linef(output.Yellow, "The daemon is %s, so the archive holds the key to your secrets in the clear.", made.Version)
			out.Linef(output.Yellow, "For one that does not, run `palyra daemon restart` and back up again.")
		}
		out.Linef(output.Yellow, "Its conversations are not encrypted: keep it private, and out of any workspace.")
	})
}

func restoreBackup(ctx context.Context, h home.Home, args ucli.Args, p *output.Printer, withKey bool) (err error) {
	if os.Getenv("PALYRA_URL") != "" {
		return fault.Invalid("a daemon that PALYRA_URL names cannot be restored from here; unset it, or restore on the daemon's machine")
	}
	var key string
	if withKey {
		if key, err = cli.ReadHidden(ctx, p, "Recovery key or passphrase"); err != nil || key == "" {
			return cmp.Or(err, fault.Invalid("the key is empty; give it, or leave out --key"))
		}
	}
	r, err := backup.Restore(ctx, h, home.ExpandTilde(args.First()), key)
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
		if r.PausedChannels > 0 {
			out.Linef(output.Yellow, "Channels paused, so that you can check whom they hear: %d. See `palyra channels list` and `palyra channels resume`.", r.PausedChannels)
		}
		switch r.KeySource {
		case v1.KeySource_KEY_SOURCE_KEYRING.String():
			out.Linef(output.Yellow, "The vault's key is now in a file. `palyra vault rotate-key --to keyring` puts it back in the keyring.")
		case v1.KeySource_KEY_SOURCE_PASSPHRASE.String():
			out.Linef(output.Yellow, "`palyra vault unlock` opens the vault, with its passphrase of that time.")
		}
		if r.SuspendedTokens > 0 {
			out.Linef(output.Yellow, "Tokens that are off, in case they were revoked: %d. See `palyra tokens list` and `palyra tokens confirm`.", r.SuspendedTokens)
		}
		if !r.RevocationsKept {
			out.Linef(output.Plain, "Grants and nodes are as they were then: check `palyra approvals rules` and `palyra node list`.")
		}
		if len(r.Missing) > 0 {
			out.Linef(output.Yellow, "Missing, for want of its %s: %s. To get them, restore again with --key.", r.KeyKind, strings.Join(r.Missing, "; "))
		}
	})
}
