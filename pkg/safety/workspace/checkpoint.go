package workspace

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/palyra/palyra/pkg/base/ids"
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
	// Cursor is the session's position in the journal.
	Cursor uint64
	Label  string
	// Automatic marks the checkpoint of a turn.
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
	// Number orders checkpoints. A change belongs to the number of its session's latest.
	Number int64
}

func (spec CheckpointSpec) origin() Origin {
	if spec.Automatic {
		return ByTurn
	}
	return ByHand
}

// Checkpoint makes a checkpoint, and returns once it is synced.
func (s *Store) Checkpoint(ctx context.Context, spec CheckpointSpec) (cp Checkpoint, err error) {
	err = s.db.Write(ctx, store.Synced, func(tx *store.Tx) (err error) {
		cp, err = s.CheckpointTx(tx, spec)
		return err
	})
	if l := s.loadedLedger(spec.Session); err == nil && l != nil {
		s.catchUp(ctx, l)
	}
	return cp, err
}

// CheckpointTx makes a checkpoint in the caller's transaction: one inserted row.
func (s *Store) CheckpointTx(tx *store.Tx, spec CheckpointSpec) (Checkpoint, error) {
	return s.insertCheckpoint(tx, spec, spec.origin())
}

func (s *Store) insertCheckpoint(tx *store.Tx, spec CheckpointSpec, origin Origin) (Checkpoint, error) {
	cp := Checkpoint{ID: ids.New(), Session: spec.Session, Run: spec.Run, Cursor: spec.Cursor, Label: spec.Label, Origin: origin, Created: time.Now()}
	err := tx.QueryRow(context.Background(),
		`INSERT INTO workspace_checkpoints (id, session, run, cursor, label, origin, created) VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING number`,
		cp.ID, cp.Session, cp.Run, int64(cp.Cursor), cp.Label, cp.Origin, cp.Created.UnixNano()).Scan(&cp.Number)
	if err != nil {
		return Checkpoint{}, fmt.Errorf("make a checkpoint: %w", err)
	}
	tx.OnCommit(func() { s.beginTurn(cp.Session, cp.Number) })
	return cp, nil
}

const selectCheckpoints = `SELECT number, id, session, run, cursor, label, origin, created, expired
	FROM workspace_checkpoints WHERE session = ? `

func scanCheckpoint(row store.Scanner) (cp Checkpoint, err error) {
	var created int64
	err = row.Scan(&cp.Number, &cp.ID, &cp.Session, &cp.Run, &cp.Cursor, &cp.Label, &cp.Origin, &created, &cp.Expired)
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
