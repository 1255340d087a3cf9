// Package store is Palyra's SQLite database. Reads run on a small pool. Writes
// go through one connection, where those that arrive together share a commit,
// and so share one sync.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	readers       = 4
	busyTimeoutMS = 3000
	// Once a lock has outlasted that, writes wait only this long, or each in the queue would add its own wait.
	busyAgainMS = 100
	// Queries are constants, with few variants; the bound is for one that is not.
	maxCachedStatements = 512
)

// DB is an open database.
type DB struct {
	path   string
	read   *sql.DB
	reads  statements
	writer *writer // nil when opened read-only
	// lastWrite is when Write was last called, in Unix nanoseconds.
	lastWrite atomic.Int64

	reserving sync.Mutex // guards refill, and the reserve's file
	refill    *time.Timer
}

// Open opens the database at path, creating it and applying migrations as
// needed. One from a newer version is refused untouched.
func Open(ctx context.Context, path string) (*DB, error) { return openWith(ctx, path, migrate) }

func openWith(ctx context.Context, path string, setUp func(context.Context, *sql.Conn) error) (*DB, error) {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err == nil {
		err = f.Close()
	} else if errors.Is(err, os.ErrExist) {
		err = nil
	}
	if err != nil {
		return nil, fmt.Errorf("create the database: %w", err)
	}
	db, err := OpenReadOnly(ctx, path)
	if err != nil {
		return nil, err
	}
	if db.writer, err = startWriter(ctx, path, setUp); err != nil {
		return nil, errors.Join(db.explain(err), db.read.Close())
	}
	return db, nil
}

// OpenReadOnly opens the database without changing it, even while a daemon runs.
func OpenReadOnly(ctx context.Context, path string) (*DB, error) {
	pool, err := connect(path, "mode=ro")
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(readers)
	pool.SetMaxIdleConns(readers)
	db := &DB{path: path, read: pool, reads: statements{prepare: pool.PrepareContext}}
	if err := refuseNewer(ctx, pool, path); err != nil {
		return nil, errors.Join(db.explain(err), pool.Close())
	}
	return db, nil
}

func connect(path, options string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	name := url.URL{Scheme: "file", Path: filepath.ToSlash(path),
		RawQuery: fmt.Sprintf("%s&_pragma=busy_timeout(%d)", options, busyTimeoutMS)}
	return sql.Open("sqlite", name.String())
}

// Close finishes the writes that are waiting, and closes the database.
func (db *DB) Close() error {
	db.reserving.Lock()
	defer db.reserving.Unlock()
	db.reads.close()
	err := db.read.Close()
	if db.writer != nil {
		err = errors.Join(err, db.writer.close())
	}
	return err
}

// Size returns the bytes of the database's file, and of its write-ahead log.
func (db *DB) Size() (file, log int64) {
	size := func(path string) int64 {
		if info, err := os.Stat(path); err == nil {
			return info.Size()
		}
		return 0
	}
	return size(db.path), size(db.path + "-wal")
}

// Query reads committed rows. The pool is small: don't start another query
// while the rows are open.
func (db *DB) Query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	rows, err := db.reads.query(ctx, query, args)
	return rows, db.explain(err)
}

// QueryRow reads one committed row.
func (db *DB) QueryRow(ctx context.Context, query string, args ...any) Row {
	return first(db.Query(ctx, query, args...))
}

// Querier reads rows: a DB sees what is committed, a Tx its own writes too.
type Querier interface {
	Query(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRow(ctx context.Context, query string, args ...any) Row
}

// Scanner is a row that can be read: a Row, or the current one of sql.Rows.
type Scanner interface {
	Scan(dest ...any) error
}

// All runs a query and turns each row into a value.
func All[T any](ctx context.Context, q Querier, scan func(Scanner) (T, error), query string, args ...any) ([]T, error) {
	rows, err := q.Query(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		v, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, rows.Err()
}

// Column scans a row of one column, for All.
func Column[T any](row Scanner) (T, error) {
	var v T
	err := row.Scan(&v)
	return v, err
}

// Row is the first row of a query.
type Row struct {
	rows *sql.Rows
	err  error
}

func first(rows *sql.Rows, err error) Row { return Row{rows, err} }

// Scan reads the row, or returns sql.ErrNoRows.
func (r Row) Scan(dest ...any) error {
	if r.err != nil {
		return r.err
	}
	defer r.rows.Close()
	if r.rows.Next() {
		return r.rows.Scan(dest...)
	}
	if err := r.rows.Err(); err != nil {
		return err
	}
	return sql.ErrNoRows
}

// IsConflict reports whether err is a breach of a unique or primary key.
func IsConflict(err error) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && (e.Code() == sqlite3.SQLITE_CONSTRAINT_UNIQUE || e.Code() == sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY)
}

// statements keeps queries prepared, since parsing costs more than running most.
type statements struct {
	prepare func(context.Context, string) (*sql.Stmt, error)

	mu     sync.Mutex // guards cached
	cached map[string]*sql.Stmt
}

// get returns the prepared query, and what to call when done with it.
func (s *statements) get(ctx context.Context, query string) (*sql.Stmt, func() error, error) {
	keep := func() error { return nil }
	s.mu.Lock()
	stmt := s.cached[query]
	s.mu.Unlock()
	if stmt != nil {
		return stmt, keep, nil
	}
	stmt, err := s.prepare(ctx, query)
	if err != nil {
		return nil, nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cached[query] != nil || len(s.cached) >= maxCachedStatements {
		return stmt, stmt.Close, nil
	}
	if s.cached == nil {
		s.cached = map[string]*sql.Stmt{}
	}
	s.cached[query] = stmt
	return stmt, keep, nil
}

func (s *statements) query(ctx context.Context, query string, args []any) (*sql.Rows, error) {
	stmt, done, err := s.get(ctx, query)
	if err != nil {
		return nil, err
	}
	defer func() { _ = done() }() // database/sql keeps it until the rows close
	return stmt.QueryContext(ctx, args...)
}

func (s *statements) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, stmt := range s.cached {
		_ = stmt.Close()
	}
	s.cached = nil
}
