package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
)

// A migration is a file NNNN_name.sql. SQLite's user_version holds the number
// of the last one applied. A released migration never changes.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

// ErrNewer means that a later version of Palyra wrote the database.
var ErrNewer = errors.New("the database is from a newer version of Palyra")

type migration struct {
	version int
	file    string
}

func migrations() ([]migration, error) {
	files, err := fs.Glob(migrationFiles, "migrations/*.sql")
	if err != nil {
		return nil, err
	}
	all := make([]migration, len(files))
	for i, file := range files {
		number, _, _ := strings.Cut(strings.TrimPrefix(file, "migrations/"), "_")
		version, err := strconv.Atoi(number)
		if err != nil {
			return nil, fmt.Errorf("number %s: %w", file, err)
		}
		all[i] = migration{version, file}
	}
	return all, nil
}

func refuseNewer(ctx context.Context, pool *sql.DB, path string) error {
	all, err := migrations()
	if err != nil {
		return err
	}
	var have int
	if err := pool.QueryRowContext(ctx, "PRAGMA user_version").Scan(&have); err != nil {
		return fmt.Errorf("open %s: %w", path, err)
	}
	if known := all[len(all)-1].version; have > known {
		return fmt.Errorf("%w: %s has schema %d and this build knows %d. It was left as it is; upgrade Palyra, or set PALYRA_HOME to another folder",
			ErrNewer, path, have, known)
	}
	return nil
}

// migrate applies the missing migrations, all or none.
func migrate(ctx context.Context, conn *sql.Conn) error {
	all, err := migrations()
	if err != nil {
		return err
	}
	var have int
	if err := conn.QueryRowContext(ctx, "PRAGMA user_version").Scan(&have); err != nil {
		return err
	}
	latest := all[len(all)-1].version
	if have >= latest {
		return nil
	}
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	for _, m := range all {
		if m.version <= have {
			continue
		}
		script, err := migrationFiles.ReadFile(m.file)
		if err == nil {
			_, err = tx.ExecContext(ctx, string(script))
		}
		if err != nil {
			return fmt.Errorf("apply %s: %w", m.file, err)
		}
	}
	if _, err := tx.ExecContext(ctx, "PRAGMA user_version="+strconv.Itoa(latest)); err != nil {
		return err
	}
	return tx.Commit()
}
