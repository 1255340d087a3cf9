package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/workspace/blob"
	"github.com/palyra/palyra/pkg/store"
)

// Usage is how much checkpoints hold.
type Usage struct {
	// Bytes is the disk space of the blobs.
	Bytes, Quota       int64
	Blobs, Checkpoints int
}

// Usage reports on all sessions together.
func (s *Store) Usage(ctx context.Context) (Usage, error) {
	u := Usage{Quota: s.limits().quota}
	err := s.db.QueryRow(ctx, `SELECT coalesce(sum(size), 0), count(*), (SELECT count(*) FROM workspace_checkpoints) FROM workspace_blobs`).
		Scan(&u.Bytes, &u.Blobs, &u.Checkpoints)
	return u, err
}

// DeleteSession removes a session's checkpoints and changes, the baselines that
// no other session has used, and all content that nothing else needs.
func (s *Store) DeleteSession(ctx context.Context, session ids.ID) error {
	if err := s.content.Acquire(ctx, allShares); err != nil {
		return err
	}
	defer s.content.Release(allShares)
	err := s.dropLedger(session)
	roots, rootsErr := store.All(ctx, s.db, store.Column[string],
		`SELECT root FROM workspace_users GROUP BY root HAVING count(*) = 1 AND max(session) = ?`, session)
	err = errors.Join(err, rootsErr)
	for _, root := range roots {
		err = errors.Join(err, s.dropBaseline(ctx, root))
	}
	for _, table := range []string{"workspace_checkpoints", "workspace_changes", "workspace_users", "workspace_pending"} {
		err = errors.Join(err, s.deleteRows(ctx, table, `session = ?`, session))
	}
	if err != nil {
		return fmt.Errorf("delete a session's checkpoints: %w", err)
	}
	return s.sweep(ctx)
}

// dropLedger discards what a session has logged and not stored. Its calls have ended.
func (s *Store) dropLedger(session ids.ID) (err error) {
	l := s.loadedLedger(session)
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.rotate()
	for _, g := range l.closed {
		records, _ := g.read()
		err = errors.Join(err, s.discard(g, records))
	}
	l.closed = nil
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.ledgers, session)
	return err
}

// rowKeys are the primary keys of the tables that deleteRows is used on.
var rowKeys = map[string]string{
	"workspace_checkpoints": "number", "workspace_changes": "position", "workspace_baseline": "root, path",
	"workspace_users": "root, session", "workspace_pending": "call",
}

// deleteRows deletes in slices, so that other writes get their turn.
func (s *Store) deleteRows(ctx context.Context, table, where string, args ...any) error {
	const slice = `DELETE FROM %[1]s WHERE (%[2]s) IN (SELECT %[2]s FROM %[1]s WHERE %[3]s LIMIT %[4]d)`
	return s.inSlices(ctx, fmt.Sprintf(slice, table, rowKeys[table], where, rowsAtOnce), args...)
}

func (s *Store) inSlices(ctx context.Context, statement string, args ...any) error {
	for changed := int64(rowsAtOnce); changed == rowsAtOnce; {
		err := s.db.Write(ctx, store.Lazy, func(tx *store.Tx) (err error) {
			changed, err = tx.Exec(statement, args...)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) dropBaseline(ctx context.Context, root string) error {
	return errors.Join(s.deleteRows(ctx, "workspace_baseline", `root = ?`, root), s.deleteRows(ctx, "workspace_users", `root = ?`, root))
}

// keepQuota collects if the quota is passed, and encrypts what a full disk left plain.
// It reports whether nothing is left to do. It never waits for those who use content.
func (s *Store) keepQuota(ctx context.Context) (settled bool, err error) {
	quota := s.limits().quota
	used, err := s.blobs.Used(ctx)
	plain, _ := os.ReadDir(s.blobs.PlainDir)
	if err != nil || used <= quota && len(plain) == 0 && !s.sweepDue.Load() {
		return true, err
	}
	if !s.content.TryAcquire(allShares) {
		return false, nil
	}
	defer s.content.Release(allShares)
	if s.sweepDue.Swap(false) {
		err = s.sweep(ctx)
	}
	if err == nil && used > quota {
		err = s.collect(ctx, quota)
	}
	err = errors.Join(err, s.blobs.SealPlain(ctx, s.room.onDisk))
	plain, _ = os.ReadDir(s.blobs.PlainDir)
	return len(plain) == 0, err
}

// A holding is something that can be given up: a root's baseline, or what a session
// kept after one checkpoint, or only the generated part of that.
type holding struct {
	session    ids.ID
	checkpoint int64
	root       string
	generated  bool
}

// collect gives up holdings until the blobs fit in the quota: generated content, then
// baselines, then the oldest turns. Each session's last turn is spared for a while.
func (s *Store) collect(ctx context.Context, quota int64) error {
	old, err := store.All(ctx, s.db, func(row store.Scanner) (h holding, err error) {
		err = row.Scan(&h.session, &h.checkpoint, &h.root, &h.generated)
		return h, err
	}, `SELECT session, checkpoint, root, rank = 0 FROM (
			SELECT session, checkpoint, '' AS root, 0 AS rank, max(created) AS used FROM workspace_changes
				WHERE generated > 0 AND substr(old, 1, 2) = x'0100' GROUP BY session, checkpoint
			UNION ALL SELECT '', 0, root, 1, (SELECT max(used) FROM workspace_users WHERE root = b.root) FROM workspace_baseline b GROUP BY root
			UNION ALL SELECT session, checkpoint, '', 2, max(created) FROM workspace_changes
				WHERE (session, checkpoint) NOT IN (`+protectedTurns+`) GROUP BY session, checkpoint
		) WHERE session NOT IN (SELECT session FROM workspace_pending WHERE rollback) ORDER BY rank, used`,
		time.Now().Add(-protectedFor).UnixNano())
	if err != nil {
		return err
	}
	// A sweep reads every record, so holdings go in up to sixteen steps.
	step := len(old)/16 + 1
	for i, h := range old {
		if i%step == 0 || h.generated != old[i-1].generated {
			if used, err := s.usedAfterSweep(ctx); err != nil || used <= quota {
				return err
			}
		}
		if err := s.giveUp(ctx, h); err != nil {
			return err
		}
	}
	return s.sweep(ctx)
}

func (s *Store) usedAfterSweep(ctx context.Context) (int64, error) {
	if err := s.sweep(ctx); err != nil {
		return 0, err
	}
	return s.blobs.Used(ctx)
}

func (s *Store) giveUp(ctx context.Context, h holding) error {
	switch {
	case h.root != "" && len(s.scansOf(h.root)) > 0:
		return nil
	case h.root != "":
		return s.dropBaseline(ctx, h.root)
	case h.generated:
		const update = `UPDATE workspace_changes SET old = unhex('01%02x' || hex(substr(old, 3))) WHERE position IN (
			SELECT position FROM workspace_changes WHERE session = ? AND checkpoint = ? AND generated > 0 AND substr(old, 1, 2) = x'0100' LIMIT %d)`
		return s.inSlices(ctx, fmt.Sprintf(update, uint8(missGenerated), rowsAtOnce), h.session, h.checkpoint)
	}
	err := s.db.Write(ctx, store.Lazy, func(tx *store.Tx) error {
		_, err := tx.Exec(`UPDATE workspace_checkpoints SET expired = 1 WHERE session = ? AND number <= ?`, h.session, h.checkpoint)
		return err
	})
	if err != nil {
		return err
	}
	return s.deleteRows(ctx, "workspace_changes", `session = ? AND checkpoint <= ?`, h.session, h.checkpoint)
}

// sweep removes the blobs, clones and anchors that nothing refers to. The caller has all of the content.
func (s *Store) sweep(ctx context.Context) error {
	blobs := map[blob.Sum]bool{}
	files := map[string]bool{}
	use := func(st state) {
		switch {
		case st.hasBlob():
			blobs[st.sum] = true
		case st.keeping == cloned:
			files[s.staging.clone(st.sum)] = true
		}
		if st.linked {
			files[s.staging.anchor(st.id)] = true
		}
	}
	rows, err := s.db.Query(ctx, `SELECT state FROM workspace_baseline
		UNION ALL SELECT old FROM workspace_changes WHERE substr(old, 1, 1) != x'00'
		UNION ALL SELECT new FROM workspace_changes WHERE substr(new, 1, 2) IN (x'0100', x'0300')`)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var st state
		if err := rows.Scan(&st); err != nil {
			return err
		}
		use(st)
	}
	if err := rows.Err(); err != nil {
		return err
	}
	for _, t := range s.scansOf("") {
		t.scan.each(use)
	}
	s.sweepStaging(files)
	defer s.room.giveBack(0)
	return s.blobs.Sweep(ctx, blobs)
}

func (s *Store) sweepStaging(inUse map[string]bool) {
	for _, dir := range []string{s.staging.clones(), s.staging.anchors()} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			switch path := filepath.Join(dir, entry.Name()); {
			case !inUse[path] && !s.staging.holds(path):
				_ = os.Remove(path) // the next sweep tries again
			case dir == s.staging.anchors():
				s.staging.dropAnchor(path)
			}
		}
	}
}
