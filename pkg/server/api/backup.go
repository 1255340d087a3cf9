package api

import (
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/server/backup"
)

// Backups serves BackupService.
type Backups struct{ Source backup.Source }

func (b Backups) CreateBackup(ctx context.Context, req *v1.CreateBackupRequest) (*v1.CreateBackupResponse, error) {
	made, err := b.Source.Create(ctx, req)
	return &v1.CreateBackupResponse{Backup: made}, err
}
