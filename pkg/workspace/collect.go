package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/palyra/palyra/pkg/ids"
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

func (s *Store) exclusively(ctx context.Context, fn func() error) error {
	unlock, err := s.lock(ctx, everything)
	if err != nil {
		return err
	}
	defer unlock()
	return fn()
}

// DeleteSession removes a session's checkpoints and changes, the baselines that
// no other session has used, and all content that nothing else needs.
func (s *Store) DeleteSession(ctx context.Context, session ids.ID) error {
	return s.exclusively(ctx, func() error {
		for _, t := range s.running(everything[0]) {
			if t.session == session {
				s.deactivate(t)
			}
		}
		roots, err := store.All(ctx, s.db, store.Column[string],
			`SELECT root FROM workspace_users GROUP BY root HAVING count(*) = 1 AND max(session) = ?`, session)
		if err != nil {
			return err
		}
		err = s.db.Write(ctx, store.Synced, func(tx *store.Tx) (err error) {
			for _, table := range []string{"checkpoints", "changes", "users", "pending"} {
				_, deleteErr := tx.Exec(`DELETE FROM workspace_`+table+` WHERE session = ?`, session)
				err = errors.Join(err, deleteErr)
			}
			for _, root := range roots {
				err = errors.Join(err, dropBaseline(tx, root))
			}
			return err
		})
		for _, root := range roots {
			s.unload(root)
		}
		if err != nil {
			return fmt.Errorf("delete a session's checkpoints: %w", err)
		}
		return s.blobs.sweep(ctx)
	})
}

func dropBaseline(tx *store.Tx, root string) error {
	_, err := tx.Exec(`DELETE FROM workspace_baseline WHERE root = ?`, root)
	if err == nil {
		_, err = tx.Exec(`DELETE FROM workspace_users WHERE root = ?`, root)
	}
	return err
}

// keepQuota collects if the quota is passed. The caller holds no lock.
func (s *Store) keepQuota(ctx context.Context, session ids.ID) {
	quota := s.limits().quota
	used, err := s.blobs.usage(ctx)
	if err == nil && used > quota && !s.pinned() {
		err = s.exclusively(ctx, func() error { return s.collect(ctx, session, quota-quota/10) })
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, errClosed) {
		s.cfg.Log.Warn("could not collect old checkpoints", "error", err)
	}
}

// A holding is something that can be given up: the changes that a session made
// after one checkpoint, or else a root's baseline.
type holding struct {
	session    ids.ID
	checkpoint int64
	root       string
	// latest marks the session's last changes, or the baseline that it used last.
	latest bool
}

// collect gives up the oldest holdings until the blobs fit in target. It spares
// the latest of the calling session and of those with a call running.
func (s *Store) collect(ctx context.Context, caller ids.ID, target int64) error {
	old, err := store.All(ctx, s.db, func(row store.Scanner) (h holding, err error) {
		err = row.Scan(&h.session, &h.checkpoint, &h.root, &h.latest)
		return h, err
	}, `SELECT session, checkpoint, root, latest FROM (
			SELECT session, checkpoint, '' AS root, max(created) AS used,
				checkpoint = (SELECT max(checkpoint) FROM workspace_changes WHERE session = c.session) AS latest
			FROM workspace_changes c GROUP BY session, checkpoint
			UNION ALL SELECT session, 0, root, max(used), 1 FROM workspace_users GROUP BY root
			UNION ALL SELECT DISTINCT '', 0, root, 0, 0 FROM workspace_baseline WHERE root NOT IN (SELECT root FROM workspace_users)
		) WHERE root != '' OR session NOT IN (SELECT session FROM workspace_pending WHERE rollback) ORDER BY used`)
	if err != nil {
		return err
	}
	old = slices.DeleteFunc(old, func(h holding) bool {
		return h.latest && (h.session == caller || s.busy(h.session)) || h.root != "" && len(s.commandRoots([]string{h.root})) > 0
	})
	for step := len(old)/16 + 1; ; {
		if err := s.blobs.sweep(ctx); err != nil {
			return err
		}
		if used, err := s.blobs.usage(ctx); err != nil || used <= target || len(old) == 0 {
			return err
		}
		n := min(step, len(old))
		if err := s.giveUp(ctx, old[:n]); err != nil {
			return err
		}
		old = old[n:]
	}
}

func (s *Store) giveUp(ctx context.Context, holdings []holding) error {
	for _, h := range holdings {
		s.unload(h.root)
	}
	return s.db.Write(ctx, store.Lazy, func(tx *store.Tx) (err error) {
		for _, h := range holdings {
			if h.root != "" {
				err = errors.Join(err, dropBaseline(tx, h.root))
				continue
			}
			_, deleteErr := tx.Exec(`DELETE FROM workspace_changes WHERE session = ? AND checkpoint <= ?`, h.session, h.checkpoint)
			_, updateErr := tx.Exec(`UPDATE workspace_checkpoints SET expired = 1 WHERE session = ? AND number <= ?`, h.session, h.checkpoint)
			err = errors.Join(err, deleteErr, updateErr)
		}
		return err
	})
}

// sweep removes the blobs that nothing refers to. Everything is locked.
func (b *blobs) sweep(ctx context.Context) error {
	unused, err := store.All(ctx, b.db, store.Column[[]byte], `SELECT digest FROM workspace_blobs
		EXCEPT SELECT substr(state, 7) FROM workspace_baseline EXCEPT SELECT substr(state, 7) FROM workspace_claims
		EXCEPT SELECT substr(old, 7) FROM workspace_changes EXCEPT SELECT substr(new, 7) FROM workspace_changes`)
	if err == nil && len(unused) > 0 {
		err = b.remove(ctx, unused)
	}
	if err == nil && b.hasStrays() {
		err = b.removeStrays(ctx)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.counted = false
	return err
}

// remove syncs the loss of the rows first, so that no row outlives its file.
func (b *blobs) remove(ctx context.Context, sums [][]byte) error {
	if err := b.mark(); err != nil {
		return err
	}
	err := b.db.Write(ctx, store.Synced, func(tx *store.Tx) error {
		for _, sum := range sums {
			if _, err := tx.Exec(`DELETE FROM workspace_blobs WHERE digest = ?`, sum); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, sum := range sums {
		if err := os.Remove(b.path(digest(sum))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			b.setStrays(true)
		}
	}
	return nil
}

// removeStrays removes the files that have no row. Everything is locked.
func (b *blobs) removeStrays(ctx context.Context) error {
	sums, err := store.All(ctx, b.db, store.Column[[]byte], `SELECT digest FROM workspace_blobs`)
	if err = errors.Join(err, b.mark()); err != nil {
		return err
	}
	known := make(map[string]bool, len(sums))
	for _, sum := range sums {
		known[b.path(digest(sum))] = true
	}
	for first := range 256 {
		dir := filepath.Dir(b.path(digest{byte(first)}))
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			if path := filepath.Join(dir, e.Name()); !known[path] {
				err = errors.Join(err, os.Remove(path))
			}
		}
	}
	b.setStrays(err != nil)
	return err
}
