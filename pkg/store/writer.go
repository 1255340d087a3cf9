package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	sqlite3 "modernc.org/sqlite/lib"
)

// maxBatch bounds how long the first write of a group waits for the others.
const maxBatch = 256

// Durability says when Write may return.
type Durability bool

const (
	// Synced writes survive a power cut. Use it for whatever is acknowledged.
	Synced Durability = true
	// Lazy writes survive the end of the process, and a power cut only once a
	// later write has been synced.
	Lazy Durability = false
)

// ErrClosed is the result of a write to a closed or read-only database.
var ErrClosed = errors.New("the database is closed")

// Write runs fn in a transaction and returns when that has been committed. If
// fn fails, none of its changes stay. Once fn has been taken up, Write waits
// for the outcome even if ctx ends.
//
// Every write in the process waits while fn runs, so fn does nothing slow, and
// it must not call Write. InSlices is for long jobs.
func (db *DB) Write(ctx context.Context, d Durability, fn func(*Tx) error) error {
	db.lastWrite.Store(time.Now().UnixNano())
	return db.submit(ctx, &job{fn: fn, durability: d})
}

// Scrub removes from the write-ahead log what earlier writes deleted. Pages of
// the database itself are zeroed as they are freed.
func (db *DB) Scrub(ctx context.Context) error {
	return db.submit(ctx, &job{alone: true, fn: func(tx *Tx) error {
		var busy, frames, moved int
		if err := tx.QueryRow(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &frames, &moved); err != nil {
			return err
		}
		if busy != 0 {
			return fmt.Errorf("%w: a reader of %s keeps its log from being emptied", ErrUnavailable, db.path)
		}
		return nil
	}})
}

// Observe has fn told how long each commit took, and whether the disk or the
// file failed it. fn must not block. Call Observe before the first Write.
func (db *DB) Observe(fn func(d Durability, took time.Duration, failed bool)) {
	db.writer.observe = func(d Durability, took time.Duration, err error) {
		if err == nil || errors.Is(db.explain(err), ErrUnavailable) {
			fn(d, took, err != nil)
		}
	}
}

func (db *DB) submit(ctx context.Context, j *job) error {
	if db.writer == nil {
		return ErrClosed
	}
	j.done = make(chan error, 1)
	select {
	case db.writer.jobs <- j:
		return db.explain(<-j.done)
	case <-db.writer.stop:
		return ErrClosed
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Tx is the transaction of one Write. It is valid only inside that call.
type Tx struct {
	statements *statements
	committed  []func()
}

// Exec runs one statement, and returns how many rows it changed.
func (tx *Tx) Exec(query string, args ...any) (int64, error) {
	stmt, done, err := tx.statements.get(context.Background(), query)
	if err != nil {
		return 0, err
	}
	defer func() { _ = done() }()
	result, err := stmt.Exec(args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Query reads rows. It ignores the context, because interrupting a statement
// would undo the other writes of the group.
func (tx *Tx) Query(_ context.Context, query string, args ...any) (*sql.Rows, error) {
	return tx.statements.query(context.Background(), query, args)
}

// QueryRow reads one row.
func (tx *Tx) QueryRow(ctx context.Context, query string, args ...any) Row {
	return first(tx.Query(ctx, query, args...))
}

// OnCommit has fn called once the transaction is committed, before Write
// returns, and in the order of commits. It must not block.
func (tx *Tx) OnCommit(fn func()) { tx.committed = append(tx.committed, fn) }

type job struct {
	fn         func(*Tx) error
	durability Durability
	alone      bool // runs outside any transaction
	tx         Tx
	err        error
	done       chan error
}

// writer owns the one connection that writes.
type writer struct {
	pool       *sql.DB
	conn       *sql.Conn
	statements statements
	durability Durability
	observe    func(Durability, time.Duration, error) // may be nil
	lockedOut  bool                                   // the last commit met another program's lock
	jobs       chan *job
	stop       chan struct{}
	stopped    chan struct{}
}

func startWriter(ctx context.Context, path string, setUp func(context.Context, *sql.Conn) error) (*writer, error) {
	pool, err := connect(path, "_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(ON)"+
		"&_pragma=secure_delete(ON)&_pragma=temp_store(MEMORY)&_pragma=journal_size_limit(8388608)")
	if err != nil {
		return nil, err
	}
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	if err = setUp(ctx, conn); err == nil {
		err = tryWrite(ctx, conn)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close(), pool.Close())
	}
	w := &writer{
		pool: pool, conn: conn, statements: statements{prepare: conn.PrepareContext}, durability: Synced,
		jobs: make(chan *job), stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	go w.loop()
	return w, nil
}

func (w *writer) close() error {
	close(w.stop)
	<-w.stopped
	w.statements.close()
	return errors.Join(w.conn.Close(), w.pool.Close())
}

func (w *writer) loop() {
	defer close(w.stopped)
	for {
		select {
		case j := <-w.jobs:
			w.serve(j)
		case <-w.stop:
			return
		}
	}
}

// serve commits j together with the jobs that are already waiting.
func (w *writer) serve(j *job) {
	var batch []*job
	for j != nil && !j.alone {
		batch, j = append(batch, j), nil
		if len(batch) < maxBatch {
			select {
			case j = <-w.jobs:
			default:
			}
		}
	}
	if len(batch) > 0 {
		began := time.Now()
		err := w.commit(batch)
		if w.observe != nil {
			w.observe(w.durability, time.Since(began), err)
		}
		w.setLockedOut(primaryCode(err) == sqlite3.SQLITE_BUSY)
		w.finish(batch, err)
	}
	if j != nil {
		j.done <- j.fn(&Tx{statements: &w.statements})
	}
}

func (w *writer) finish(batch []*job, commitErr error) {
	for _, j := range batch {
		if j.err == nil {
			j.err = commitErr
		}
		if j.err == nil {
			for _, fn := range j.tx.committed {
				fn()
			}
		}
		j.done <- j.err
	}
}

func (w *writer) commit(batch []*job) error {
	durability := Lazy
	for _, j := range batch {
		durability = durability || j.durability
	}
	if err := w.setDurability(durability); err != nil {
		return err
	}
	if err := w.exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	err := w.apply(batch)
	if err == nil {
		err = w.exec("COMMIT")
	}
	if err != nil {
		_ = w.exec("ROLLBACK") // fails where SQLite has rolled back already
	}
	return err
}

// apply runs each job in a savepoint, so that one's failure spares the others.
func (w *writer) apply(batch []*job) error {
	if len(batch) == 1 {
		batch[0].tx.statements = &w.statements
		return batch[0].fn(&batch[0].tx)
	}
	for _, j := range batch {
		if err := w.exec("SAVEPOINT job"); err != nil {
			return err
		}
		j.tx.statements = &w.statements
		if j.err = j.fn(&j.tx); j.err != nil {
			if err := w.exec("ROLLBACK TO job"); err != nil {
				return j.err // it took the whole transaction with it
			}
		}
		if err := w.exec("RELEASE job"); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) setDurability(d Durability) error {
	if d == w.durability {
		return nil
	}
	// This pragma acts when it is prepared, so it cannot be cached.
	pragma := "PRAGMA synchronous=NORMAL"
	if d == Synced {
		pragma = "PRAGMA synchronous=FULL"
	}
	if _, err := w.conn.ExecContext(context.Background(), pragma); err != nil {
		return err
	}
	w.durability = d
	return nil
}

func (w *writer) setLockedOut(locked bool) {
	if locked == w.lockedOut {
		return
	}
	wait := busyTimeoutMS
	if w.lockedOut = locked; locked {
		wait = busyAgainMS
	}
	_, _ = w.conn.ExecContext(context.Background(), fmt.Sprintf("PRAGMA busy_timeout=%d", wait)) // it touches no file
}

func (w *writer) exec(query string) error {
	_, err := (&Tx{statements: &w.statements}).Exec(query)
	return err
}
