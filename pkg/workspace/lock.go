package workspace

import (
	"context"
	"slices"

	"github.com/palyra/palyra/pkg/fspath"
)

// A hold is the sole right to work on some folders and all that is below them.
// One workspace's first snapshot does not keep another waiting.
type hold struct {
	roots    []string
	released chan struct{}
}

// everything, as roots, overlaps all others.
var everything = []string{""}

func contains(root, path string) bool {
	return root == "" || fspath.Within(root, path)
}

func overlaps(roots []string, other string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return contains(root, other) || contains(other, root) })
}

// outermost drops the roots that lie in another.
func outermost(roots []string) (kept []string) {
	for _, root := range slices.Sorted(slices.Values(roots)) {
		if !overlaps(kept, root) {
			kept = append(kept, root)
		}
	}
	return kept
}

// lock takes roots, and the overlapping roots of running commands, whose
// baselines have to be settled along with them. Blobs are only collected under
// a lock on everything, so any lock keeps them in place.
func (s *Store) lock(ctx context.Context, roots []string) (unlock func(), err error) {
	for {
		h, busy, err := s.tryLock(roots)
		if err != nil {
			return nil, err
		}
		if busy == nil {
			return func() {
				s.mu.Lock()
				defer s.mu.Unlock()
				delete(s.held, h)
				close(h.released)
			}, nil
		}
		select {
		case <-busy.released:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s *Store) tryLock(roots []string) (taken, busy *hold, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, nil, errClosed
	}
	// Dir stands in for roots when there are none, so that everything still overlaps.
	if len(roots) == 0 {
		roots = []string{s.cfg.Dir}
	}
	h := &hold{append(s.commandRootsLocked(roots), roots...), make(chan struct{})}
	for other := range s.held {
		if slices.ContainsFunc(other.roots, func(root string) bool { return overlaps(h.roots, root) }) {
			return nil, other, nil
		}
	}
	s.held[h] = true
	return h, nil, nil
}

// commandRoots returns the roots of running commands that overlap roots.
func (s *Store) commandRoots(roots []string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.commandRootsLocked(roots)
}

func (s *Store) commandRootsLocked(roots []string) (found []string) {
	for _, t := range s.active {
		for _, root := range t.watched {
			if overlaps(roots, root) && !slices.Contains(found, root) {
				found = append(found, root)
			}
		}
	}
	return found
}
