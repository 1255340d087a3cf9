package workspace

import (
	"context"

	"github.com/palyra/palyra/pkg/store"
)

// Pin stores all that has been logged, and then keeps all content on disk until release
// is called. Calls go on meanwhile, past the quota if need be. Deleting a session waits.
func (s *Store) Pin(ctx context.Context) (release func(), err error) {
	if err := s.flushAll(ctx); err != nil { // a backup is most needed when the disk is failing
		s.cfg.Log.Warn("the latest changes to files are missing from a backup", "error", err)
	}
	return s.share(ctx)
}

// AfterRestore forgets the rollbacks that were under way at a backup. The daemon
// of that time finished them, and a restored one must change no file unasked.
func AfterRestore(ctx context.Context, db *store.DB) error {
	return db.Write(ctx, store.Synced, func(tx *store.Tx) error {
		_, err := tx.Exec(`DELETE FROM workspace_pending WHERE rollback`)
		return err
	})
}
