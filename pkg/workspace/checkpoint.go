package workspace

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/store"
)

var (
	// ErrNotFound means that the session has no such checkpoint.
	ErrNotFound = errors.New("the session has no such checkpoint")
	// ErrExpired means that a checkpoint's files were dropped to keep the quota.
	ErrExpired = errors.New("the checkpoint's files were dropped to stay within checkpoints.quota; choose a later one")
)

// CheckpointSpec asks for a checkpoint.
type CheckpointSpec struct {
	Session, Run ids.ID
	Roots        []string
	// Cursor is the session's position in the journal.
	Cursor uint64
	Label  string
	// Automatic marks the checkpoint of a turn, which does not look at files.
	Automatic bool
}

// Origin says why a checkpoint was made. The values are stored.
type Origin int

// The origins of a checkpoint.
const (
	ByHand Origin = iota
	ByTurn
	// ByRollback is the state just before a rollback, which it undoes.
	ByRollback
)

// Checkpoint is a point in a session that it can be rolled back to.
type Checkpoint struct {
	ID, Session, Run ids.ID
	Cursor           uint64
	Label            string
	Origin           Origin
	Created          time.Time
	// Expired means that its files can no longer be restored.
	Expired bool
	// Paths counts what changed between it and the next checkpoint.
	Paths int

	number int64
}

func (spec CheckpointSpec) origin() Origin {
	if spec.Automatic {
		return ByTurn
	}
	return ByHand
}

// Checkpoint makes a checkpoint. One that is not automatic is synced, and
// brings the baseline of its roots up to date if they are covered.
func (s *Store) Checkpoint(ctx context.Context, spec CheckpointSpec) (cp Checkpoint, err error) {
	if spec.Automatic {
		err = s.db.Write(ctx, store.Lazy, func(tx *store.Tx) (err error) {
			cp, err = s.CheckpointTx(tx, spec)
			return err
		})
		return cp, err
	}
	defer s.keepQuota(ctx, spec.Session)
	roots := outermost(spec.Roots)
	unlock, err := s.lock(ctx, roots)
	if err != nil {
		return cp, err
	}
	defer unlock()
	if s.Covers(roots) != nil {
		roots = nil
	}
	if err := s.baseline(ctx, roots); err != nil && !errors.Is(err, ErrNotCovered) {
		return cp, err
	}
	err = s.db.Write(ctx, store.Synced, func(tx *store.Tx) (err error) {
		cp, err = s.CheckpointTx(tx, spec)
		return errors.Join(err, use(tx, spec.Session, roots))
	})
	return cp, err
}

// CheckpointTx makes a checkpoint in the caller's transaction: one inserted row.
func (s *Store) CheckpointTx(tx *store.Tx, spec CheckpointSpec) (Checkpoint, error) {
	return insertCheckpoint(tx, spec, spec.origin())
}

func insertCheckpoint(tx *store.Tx, spec CheckpointSpec, origin Origin) (Checkpoint, error) {
	cp := Checkpoint{ID: ids.New(), Session: spec.Session, Run: spec.Run, Cursor: spec.Cursor, Label: spec.Label, Origin: origin, Created: time.Now()}
	_, err := tx.Exec(`INSERT INTO workspace_checkpoints (id, session, run, cursor, label, origin, created) VALUES (?, ?, ?, ?, ?, ?, ?)`,
		cp.ID, cp.Session, cp.Run, int64(cp.Cursor), cp.Label, cp.Origin, cp.Created.UnixNano())
	if err != nil {
		return Checkpoint{}, fmt.Errorf("make a checkpoint: %w", err)
	}
	return cp, nil
}

const selectCheckpoints = `SELECT number, id, session, run, cursor, label, origin, created, expired,
	(SELECT count(DISTINCT root || '/' || path) FROM workspace_changes c WHERE c.session = k.session AND c.checkpoint = k.number)
	FROM workspace_checkpoints k WHERE session = ? `

func scanCheckpoint(row store.Scanner) (cp Checkpoint, err error) {
	var created int64
	err = row.Scan(&cp.number, &cp.ID, &cp.Session, &cp.Run, &cp.Cursor, &cp.Label, &cp.Origin, &created, &cp.Expired, &cp.Paths)
	cp.Created = time.Unix(0, created)
	return cp, err
}

// List returns a session's checkpoints, newest first.
func (s *Store) List(ctx context.Context, session ids.ID) ([]Checkpoint, error) {
	return store.All(ctx, s.db, scanCheckpoint, selectCheckpoints+`ORDER BY number DESC`, session)
}

// Get returns one of a session's checkpoints.
func (s *Store) Get(ctx context.Context, session, id ids.ID) (Checkpoint, error) {
	cp, err := scanCheckpoint(s.db.QueryRow(ctx, selectCheckpoints+`AND id = ?`, session, id))
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("%w: %s", ErrNotFound, id)
	}
	return cp, err
}
