package daemon

import (
	"context"

	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/server/api"
	"github.com/palyra/palyra/pkg/server/backup"
)

func (d *daemon) wireBackup(context.Context) error {
	if err := backup.Sweep(d.home); err != nil {
		d.log.Warn("what an unfinished backup left could not be removed", "error", err)
	}
	source := backup.Source{
		Mask: d.redactor.String, Home: d.home, DB: d.db, Vault: d.vault, Checkpoints: d.parts.Workspace, Worktrees: d.parts.Worktrees,
	}
	d.api.Mount(palyrav1connect.NewBackupServiceHandler(api.Backups{Source: source}, d.api.Options()...))
	return nil
}
