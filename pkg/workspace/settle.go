package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/ignore"
	"github.com/palyra/palyra/pkg/store"
)

// A record is one entry in a session's log of changes.
type record struct {
	spot
	old, new state
	// uncertain means that someone else may have made the change.
	uncertain bool
}

func (r record) insert(tx *store.Tx, session, call ids.ID) error {
	_, err := tx.Exec(`INSERT INTO workspace_changes (session, checkpoint, call, root, path, old, new, uncertain, created)
		VALUES (?1, (SELECT coalesce(max(number), 0) FROM workspace_checkpoints WHERE session = ?1), ?2, ?3, ?4, ?5, ?6, ?7, ?8)`,
		session, call, r.root, r.path, r.old, r.new, r.uncertain, time.Now().UnixNano())
	return err
}

// settleRunning gives the running commands whose roots overlap the locked
// roots all that they have changed so far.
func (s *Store) settleRunning(ctx context.Context, roots []string) error {
	for _, root := range s.commandRoots(roots) {
		if _, err := s.settle(ctx, root); err != nil {
			return err
		}
	}
	return nil
}

// settle brings the baseline of a locked root up to date, and logs each
// difference for the command that was running, if any.
func (s *Store) settle(ctx context.Context, root string) (*tree, error) {
	t, err := s.tree(ctx, root)
	if err != nil {
		return nil, err
	}
	l := &settlement{capture: s.newCapture(ctx), root: root, calls: s.running(root)}
	defer l.close()
	sc := scan{
		capture: l.capture, t: t, emit: l.add, start: time.Now(), rules: map[*node]*ignore.Rules{},
		quiet: !slices.ContainsFunc(l.calls, func(c *Tracking) bool { return slices.Contains(c.watched, root) }),
	}
	if sc.quiet && t.entries == 0 && t.unscanned {
		err = s.measure(ctx, root)
	}
	if err == nil {
		err = sc.run()
	}
	if err == nil {
		err = l.flush()
	}
	if err != nil {
		s.unload(root) // it may be ahead of the database
		return nil, fmt.Errorf("snapshot %s: %w", root, err)
	}
	return t, nil
}

// running returns the calls in progress that may touch root.
func (s *Store) running(root string) (calls []*Tracking) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.active {
		if overlaps(t.roots, root) {
			calls = append(calls, t)
		}
	}
	return calls
}

// A settlement writes a scan's updates, and the records that they give rise
// to, together: a crash cannot move the baseline past a change that is not logged.
type settlement struct {
	*capture
	root    string
	calls   []*Tracking
	updates []update
}

func (l *settlement) add(u update) error {
	const batch = 2048 // every other write waits for the transaction
	if l.updates = append(l.updates, u); len(l.updates) < batch {
		return nil
	}
	return l.flush()
}

func (l *settlement) flush() error {
	if len(l.updates) == 0 {
		return nil
	}
	owed := map[*Tracking][]record{}
	for _, u := range l.updates {
		if len(l.calls) > 0 && !u.old.same(u.new) {
			l.attribute(record{spot: spot{l.root, u.path}, old: u.old, new: u.new}, owed)
		}
	}
	err := l.commit(store.Lazy, func(tx *store.Tx) error {
		for _, u := range l.updates {
			if err := u.write(tx, l.root); err != nil {
				return err
			}
		}
		for t, records := range owed {
			if err := t.log(tx, records); err != nil {
				return err
			}
		}
		return nil
	})
	l.updates = l.updates[:0]
	return err
}

func (u update) write(tx *store.Tx, root string) (err error) {
	if u.new.kind == absent {
		_, err = tx.Exec(`DELETE FROM workspace_baseline WHERE root = ? AND path = ?`, root, u.path)
	} else {
		_, err = tx.Exec(`INSERT OR REPLACE INTO workspace_baseline VALUES (?, ?, ?, ?)`, root, u.path, u.new, u.stamp)
	}
	return err
}

// attribute decides whose change r is. A call that named the path logs it
// itself. If commands of several sessions could have made it, each session
// gets it, as uncertain.
func (l *settlement) attribute(r record, owed map[*Tracking][]record) {
	abs := r.abs()
	suspects := map[ids.ID]*Tracking{}
	for _, t := range l.calls {
		if _, claimed := t.claims[abs]; claimed {
			return
		}
		if slices.Contains(t.watched, l.root) {
			suspects[t.session] = t
		} else if overlaps(t.watched, abs) && suspects[t.session] == nil {
			suspects[t.session] = nil // it has a baseline of its own to find this in
		}
	}
	for _, t := range suspects {
		if t != nil {
			r.uncertain = len(suspects) > 1 || t.outlivedBy(abs)
			owed[t] = append(owed[t], r)
		}
	}
}

// outlivedBy reports whether path changed after the daemon that ran t had died.
// A deletion is dated by the nearest folder that is left.
func (t *Tracking) outlivedBy(path string) bool {
	if t.lastAlive.IsZero() {
		return false
	}
	info, err := os.Lstat(path)
	if err != nil {
		return path == filepath.Dir(path) || t.outlivedBy(filepath.Dir(path))
	}
	return identify(info).changed.After(t.lastAlive.Add(2 * upkeepInterval))
}
