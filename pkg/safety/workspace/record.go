package workspace

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/store"
)

// An author is how a change came to be known. The values are stored.
type author uint8

const (
	// byScan changes were found afterwards, so they may be anyone's.
	byScan author = iota
	byCall
	byRollback
)

// A record is one entry in a session's log of changes.
type record struct {
	// checkpoint is the number of the session's latest at the time.
	checkpoint int64
	call       ids.ID
	author     author
	// root and path are absolute. path is as it was at the time.
	root, path string
	// movedTo is set if the change is a rename.
	movedTo  string
	old, new state
	// uncertain means that someone else may have made the change.
	uncertain bool
	// generated is how much of path names a folder that a build can make again, or 0.
	generated int
}

const attrsLabel = "palyra checkpoint attributes"

// sealAttrs returns a state's extended attributes for the database: NULL if they
// are unknown, and empty if there are none.
func (s *Store) sealAttrs(st state) (any, error) {
	switch {
	case !st.hasAttrs:
		return nil, nil
	case len(st.attrs) == 0:
		return "", nil
	}
	plain, err := json.Marshal(st.attrs)
	if err != nil {
		return nil, err
	}
	return s.cfg.Cipher.Seal([]byte(attrsLabel), plain)
}

func (s *Store) openAttrs(st *state, stored any) error {
	sealed, _ := stored.([]byte)
	st.hasAttrs = stored != nil
	if len(sealed) == 0 {
		return nil
	}
	plain, err := s.cfg.Cipher.Open([]byte(attrsLabel), sealed)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return json.Unmarshal(plain, &st.attrs)
}

// insert drops a record whose checkpoint is gone, as after its session was deleted.
func (s *Store) insert(tx *store.Tx, session ids.ID, segment int64, r *record) error {
	attrs, err := s.sealAttrs(r.old)
	if err != nil {
		return err
	}
	path, _ := rootfs.Rel(r.root, r.path)
	movedTo, _ := rootfs.Rel(r.root, r.movedTo)
	_, err = tx.Exec(`INSERT INTO workspace_changes
		(session, checkpoint, call, root, path, old, new, uncertain, created, moved_to, author, generated, attrs, segment)
		SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14
		WHERE EXISTS (SELECT 1 FROM workspace_checkpoints WHERE number = ?2 AND session = ?1)`,
		session, r.checkpoint, r.call, r.root, path, r.old, r.new, r.uncertain, time.Now().UnixNano(),
		movedTo, r.author, r.generated, attrs, segment)
	return err
}

// eachRecord visits a session's records from a checkpoint on, in the order of their changes.
func (s *Store) eachRecord(ctx context.Context, session ids.ID, from int64, visit func(*record)) error {
	rows, err := s.db.Query(ctx, `SELECT call, author, root, path, moved_to, old, new, attrs, uncertain, generated
		FROM workspace_changes WHERE session = ? AND checkpoint >= ? ORDER BY checkpoint, position`, session, from)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var r record
		var attrs any
		err := rows.Scan(&r.call, &r.author, &r.root, &r.path, &r.movedTo, &r.old, &r.new, &attrs, &r.uncertain, &r.generated)
		if err == nil {
			err = s.openAttrs(&r.old, attrs)
		}
		if err != nil {
			return err
		}
		r.path = filepath.Join(r.root, r.path)
		if r.movedTo != "" {
			r.movedTo = filepath.Join(r.root, r.movedTo)
		}
		visit(&r)
	}
	return rows.Err()
}
