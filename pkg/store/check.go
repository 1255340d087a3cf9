package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"os"
	"strings"

	sqlite3 "modernc.org/sqlite/lib"
)

// Check reads every page, and says so if the file is damaged.
func (db *DB) Check(ctx context.Context) error {
	verdict, err := Column[string](db.QueryRow(ctx, "PRAGMA integrity_check(1)"))
	if err != nil || verdict == "ok" {
		return db.explain(err)
	}
	lines := strings.Split(verdict, "\n") // the first may only name the schema
	return Damaged(db.path, errors.New(lines[min(1, len(lines)-1)]))
}

// CheckWritable takes the lock that a write needs, and lets it go.
func (db *DB) CheckWritable(ctx context.Context) error {
	pool, err := connect(db.path, "mode=rw")
	if err != nil {
		return err
	}
	defer pool.Close()
	conn, err := pool.Conn(ctx)
	if err != nil {
		return db.explain(err)
	}
	defer conn.Close()
	return db.explain(tryWrite(ctx, conn))
}

// tryWrite changes nothing. SQLite opens a file that it may not write read-only
// without a word, and such a connection stays so after the file is mended.
func tryWrite(ctx context.Context, conn *sql.Conn) error {
	if _, err := conn.ExecContext(ctx, "BEGIN IMMEDIATE"); err != nil {
		return err
	}
	_, err := conn.ExecContext(ctx, "PRAGMA user_version=0")
	_, undoErr := conn.ExecContext(context.WithoutCancel(ctx), "ROLLBACK")
	return cmp.Or(err, undoErr)
}

// Backup writes a consistent copy of the database to a new file. Writes go on meanwhile.
func (db *DB) Backup(ctx context.Context, path string) error {
	_, err := db.read.ExecContext(ctx, "VACUUM INTO ?", path)
	switch primaryCode(err) {
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN: // the copy's fault, as nothing else is written
		return &os.PathError{Op: "copy the database to", Path: path, Err: errors.New(err.Error())} // nothing for Explain to find
	}
	return db.explain(err)
}
