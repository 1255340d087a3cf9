package memory

import (
	"context"

	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/store"
)

const (
	// few is how many items are stored or removed in one transaction. More go in slices, so that no run waits.
	few = 8
	// removedAtOnce and mergedPages size one step of a large removal.
	removedAtOnce = 24
	mergedPages   = 4
)

// inSlices is write for a long job. step does a small piece, and reports whether there is more.
func (s *Store) inSlices(ctx context.Context, step func(*edit) (more bool, err error)) error {
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.vectors = vectors{} // reading them again is cheaper than following each slice
	}()
	principal := access.From(ctx).Principal
	return s.cfg.DB.InSlices(ctx, func(tx *store.Tx) (bool, error) { return step(&edit{Tx: tx, principal: principal}) })
}

// removeAll removes the items that meet a condition, and their words from the index.
func (s *Store) removeAll(ctx context.Context, c condition) (removed int32, _ error) {
	left, err := store.All(ctx, s.cfg.DB, store.Column[int64], "SELECT position FROM memories AS m WHERE "+c.sql, c.args...)
	if err != nil || len(left) == 0 {
		return 0, err
	}
	if len(left) <= few {
		err = s.write(ctx, func(e *edit) (err error) {
			removed, err = e.remove(ctx, c.at(left))
			return err
		})
		return removed, err
	}
	// Erasing each word where it stands takes milliseconds an item. So the words are only marked
	// as deleted, and merging the index afterwards drops them all in one pass.
	err = s.inSlices(ctx, func(e *edit) (bool, error) {
		some := left[:min(len(left), removedAtOnce)]
		left = left[len(some):]
		if err := e.tellIndex("secure-delete", 0); err != nil {
			return false, err
		}
		n, err := e.remove(ctx, condition{"m.position IN (SELECT value FROM json_each(?))", []any{jsonList(some)}})
		if err != nil {
			return false, err
		}
		removed += n
		return len(left) > 0, e.tellIndex("secure-delete", 1)
	})
	if removed == 0 {
		return 0, err
	}
	if mergeErr := s.merge(context.WithoutCancel(ctx)); err == nil {
		err = mergeErr
	}
	return removed, err
}

// removeExpired is no change of the turn that ctx may carry, so it is not logged for undo.
func (s *Store) removeExpired(ctx context.Context) error {
	_, err := s.removeAll(context.WithValue(ctx, turnKey{}, int64(0)), expired())
	return err
}

func (e *edit) tellIndex(command string, value int) error {
	_, err := e.Exec("INSERT INTO memory_text (memory_text, rank) VALUES (?, ?)", command, value)
	return err
}

// merge makes the index one segment again. FTS5 begins that for a negative count of pages and goes on for a
// positive one, and it has finished when a step changes no row but its own.
func (s *Store) merge(ctx context.Context) error {
	pages := -mergedPages
	return s.inSlices(ctx, func(e *edit) (bool, error) {
		changes := func() (int64, error) { return store.Column[int64](e.QueryRow(ctx, "SELECT total_changes()")) }
		before, err := changes()
		if err == nil {
			err = e.tellIndex("merge", pages)
		}
		if err != nil {
			return false, err
		}
		pages = mergedPages
		after, err := changes()
		return after-before > 1, err
	})
}
