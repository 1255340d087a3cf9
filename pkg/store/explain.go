package store

import (
	"errors"
	"fmt"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// ErrUnavailable wraps failures of the disk or the file, as against the query.
var ErrUnavailable = errors.New("the database is unavailable")

// ErrDamaged is, with ErrUnavailable, in a failure that waiting does not mend.
var ErrDamaged = errors.New("damaged")

// Damaged returns the error for a database whose file is not as it was written.
func Damaged(path string, how error) error {
	return fmt.Errorf("%w: %s is %w (%w); stop the daemon and run `palyra backup restore FILE`, or move it away, with any -wal file, to start afresh", ErrUnavailable, path, ErrDamaged, how)
}

// Explain adds the next step to a failure of the disk or the file that came up
// among a query's rows. A DB has done so for the errors that it returns itself.
func Explain(err error) error { return explain("palyra.db", err) }

func (db *DB) explain(err error) error { return explain(db.path, err) }

func explain(path string, err error) error {
	if errors.Is(err, ErrUnavailable) {
		return err
	}
	var cause, next string
	switch primaryCode(err) {
	case sqlite3.SQLITE_FULL:
		cause, next = "the disk that holds %s is full", "free some space"
	case sqlite3.SQLITE_IOERR:
		cause, next = "%s cannot be written or read", "free some space on its disk, and check that the disk is healthy and has not turned read-only"
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
		cause, next = "%s cannot be opened for writing", "check the permissions of it, its -wal and -shm files, and its folder"
	case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED:
		cause, next = "another program has locked %s", "close it"
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return Damaged(path, err)
	default:
		return err
	}
	return fmt.Errorf("%w: %s (%w); %s", ErrUnavailable, fmt.Sprintf(cause, path), err, next)
}

// primaryCode returns SQLite's code for an error, or zero if it is not SQLite's.
func primaryCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}
