package workspace

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/palyra/palyra/pkg/store"
)

const (
	upkeepInterval = 5 * time.Second
	// A tree is unloaded after idleTime, or at once if maxLoaded others were used later.
	idleTime  = 10 * time.Minute
	maxLoaded = 16
)

func (s *Store) scheduleLocked() {
	if s.upkeep == nil && !s.closed && len(s.trees)+len(s.active) > 0 {
		s.upkeep = time.AfterFunc(upkeepInterval, func() {
			s.tend(time.Now())
			s.mu.Lock()
			defer s.mu.Unlock()
			s.upkeep = nil
			s.scheduleLocked()
		})
	}
}

// tend notes that running calls are alive, which is how Recover dates a crash,
// and unloads idle trees.
func (s *Store) tend(now time.Time) {
	ctx, cancel := context.WithTimeout(context.Background(), upkeepInterval)
	defer cancel()
	calls := slices.DeleteFunc(s.running(everything[0]), func(t *Tracking) bool { return !t.lastAlive.IsZero() })
	if len(calls) > 0 {
		err := s.db.Write(ctx, store.Lazy, func(tx *store.Tx) (err error) {
			for _, t := range calls {
				_, updateErr := tx.Exec(`UPDATE workspace_pending SET alive = ? WHERE call = ?`, now.UnixNano(), t.id)
				err = errors.Join(err, updateErr)
			}
			return err
		})
		if err != nil && !errors.Is(err, store.ErrClosed) {
			s.cfg.Log.Warn("could not note that calls are running", "error", err)
		}
	}
	var idle []string
	trees := s.loaded()
	s.mu.Lock()
	for i, t := range trees {
		if i >= maxLoaded || now.Sub(t.used) > idleTime {
			idle = append(idle, t.root)
		}
	}
	maps.DeleteFunc(s.refusals, func(_ string, r refusal) bool { return now.After(r.until) })
	s.mu.Unlock()
	for _, root := range idle {
		if unlock, err := s.lock(ctx, []string{root}); err == nil {
			if len(s.running(root)) == 0 {
				s.unload(root)
			}
			unlock()
		}
	}
}
