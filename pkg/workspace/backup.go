package workspace

import (
	"context"

	"github.com/palyra/palyra/pkg/store"
)

// pinRoot is no folder, so a lock on it holds back only a lock on everything.
const pinRoot = "\x00"

// Pin keeps all content on disk until release is called. Calls go on meanwhile,
// past the quota if need be. Deleting a session waits, and so does another Pin.
func (s *Store) Pin(ctx context.Context) (release func(), err error) {
	return s.lock(ctx, []string{pinRoot})
}

func (s *Store) pinned() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for h := range s.held {
		if h.roots[len(h.roots)-1] == pinRoot {
			return true
		}
	}
	return false
}

// AfterRestore forgets the rollbacks that were under way at a backup. The daemon
// of that time finished them, and a restored one must change no file unasked.
func AfterRestore(ctx context.Context, db *store.DB) error {
	return db.Write(ctx, store.Synced, func(tx *store.Tx) error {
		_, err := tx.Exec(`DELETE FROM workspace_pending WHERE rollback`)
		return err
	})
}
