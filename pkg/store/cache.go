package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
)

// A Cache is a second database beside the first, for what can be made again from that. It has its own
// writer, so no work on it holds up the first. It has no migrations: a new schema takes a new suffix.
type Cache struct {
	// Suffix ends its name, after the first database's.
	Suffix string
	// Schema is run at each opening.
	Schema string
}

// Open opens the cache of db, and creates it if need be.
func (c Cache) Open(ctx context.Context, db *DB) (*DB, error) {
	return openWith(ctx, db.path+c.Suffix, func(ctx context.Context, conn *sql.Conn) error {
		_, err := conn.ExecContext(ctx, c.Schema)
		return err
	})
}

// Exists reports whether db has this cache.
func (c Cache) Exists(db *DB) bool {
	_, err := os.Stat(db.path + c.Suffix)
	return err == nil
}

// Remove deletes the cache of db, which must be closed.
func (c Cache) Remove(db *DB) error {
	for _, end := range []string{"-wal", "-shm", ""} {
		if err := os.Remove(db.path + c.Suffix + end); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
