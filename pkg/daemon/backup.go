package daemon

import (
	"context"

	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/api"
	"github.com/palyra/palyra/pkg/backup"
)

func (d *daemon) wireBackup(context.Context) error {
	source := backup.Source{Home: d.home, DB: d.db, Vault: d.vault, Checkpoints: d.runs.Workspace}
	d.api.Mount(palyrav1connect.NewBackupServiceHandler(api.Backups{Source: source}, d.api.Options()...))
	return nil
}
