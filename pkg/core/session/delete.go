package session

import (
	"context"

	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/journal"
)

// Delete removes a session, which is quick. Tables of other features go with it by their foreign keys.
// The caller then has Erase remove what it said, and scrubs the log.
func (st *Store) Delete(tx *store.Tx, id ids.ID) error {
	tx.OnCommit(func() { st.Journal.Interrupt(id, journal.ErrDeleted) })
	_, err := tx.Exec("DELETE FROM sessions WHERE id = ?", id)
	return err
}

// Erase removes what a deleted session leaves behind: its artifacts, its words in the index and its journal.
// The journal goes last, since it is how Sweep knows that there is work left.
func (st *Store) Erase(ctx context.Context, id ids.ID) error {
	if err := st.Artifacts.Delete(id); err != nil {
		return err
	}
	if err := st.unindex(ctx, id); err != nil {
		return err
	}
	return st.DB.InSlices(ctx, func(tx *store.Tx) (bool, error) { return journal.Shorten(tx, id) })
}

// Sweep finishes the deletions, and takes back the branchings, that the end of a daemon cut short.
// Sessions with an id from before on may still be in the making, and are left alone.
func (st *Store) Sweep(ctx context.Context, before ids.ID) error {
	left, err := store.All(ctx, st.DB, store.Column[ids.ID],
		"SELECT session FROM journal_heads WHERE session < ? AND session NOT IN (SELECT id FROM sessions)", before)
	for _, id := range left {
		if err == nil {
			err = st.Erase(ctx, id)
		}
	}
	if err != nil || len(left) == 0 {
		return err
	}
	return st.DB.Scrub(ctx)
}
