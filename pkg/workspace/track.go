package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/config"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/rootfs"
	"github.com/palyra/palyra/pkg/store"
)

// Call is a tool call that may change files.
type Call struct {
	Session, ID ids.ID
	// Roots are absolute, with symlinks resolved.
	Roots []string
	// Writes are the absolute paths that the call is known to write. They are
	// captured even if ignored, and even in a root that Covers refuses.
	Writes []string
	// Command means that the call may touch anything in Roots.
	Command bool
}

// Tracking is a call between Track and Finish.
type Tracking struct {
	s           *Store
	session, id ids.ID
	roots       []string
	watched     []string         // roots, for a command
	claims      map[string]claim // by absolute path
	outside     []string         // the Writes that are in no root
	lastAlive   time.Time        // set if a crash interrupted the call
	logged      []record         // guarded by Store.mu
	contested   map[string]bool  // claims that another session had too; guarded by Store.mu
}

// A claim is a path that a call named, as it was before the call.
type claim struct {
	spot
	old state
}

// Track is called just before a call runs, after any wait for approval: all
// that changes from now until Finish counts as a command's doing. An error
// that wraps ErrNotCovered means that the call could run, but not be undone.
// What Track writes survives a power cut once a later write has been synced.
func (s *Store) Track(ctx context.Context, call Call) (*Tracking, error) {
	t := &Tracking{s: s, session: call.Session, id: cmp.Or(call.ID, ids.New()), roots: outermost(call.Roots), claims: map[string]claim{}}
	if config.Off(s.cfg.Settings().Enabled) {
		return nil, errDisabled
	}
	if call.Command {
		if err := s.Covers(t.roots); err != nil {
			return nil, err
		}
		t.watched = t.roots
	}
	if err := t.start(ctx, call.Writes); err != nil {
		s.keepQuota(ctx, t.session)
		return nil, err
	}
	return t, nil
}

func (t *Tracking) start(ctx context.Context, writes []string) error {
	s := t.s
	unlock, err := s.lock(ctx, t.roots)
	if err != nil {
		return err
	}
	defer unlock()
	if err := s.settleRunning(ctx, t.roots); err != nil {
		return err
	}
	if err := s.baseline(ctx, t.watched); err != nil {
		return err
	}
	c := s.newCapture(ctx)
	defer c.close()
	for _, abs := range writes {
		if err := t.claim(c, abs); err != nil {
			return err
		}
	}
	if err := c.commit(store.Lazy, t.insert); err != nil {
		return fmt.Errorf("track a call: %w", err)
	}
	s.activate(t)
	return nil
}

// baseline makes sure that locked roots are captured as they are now.
func (s *Store) baseline(ctx context.Context, roots []string) error {
	for _, root := range roots {
		t, err := s.settle(ctx, root)
		if errors.Is(err, ErrNotCovered) {
			err = errors.Unwrap(err)
		} else if err == nil && t.short {
			err = notCovered("part of %s cannot be captured, as %v; raise the limit, or add large folders to .gitignore", root, missNoRoom)
		}
		if err != nil {
			return s.refuse(root, err)
		}
	}
	return nil
}

// claim captures a path, and the folders that writing it would make.
func (t *Tracking) claim(c *capture, abs string) error {
	i := slices.IndexFunc(t.roots, func(root string) bool { return contains(root, abs) })
	if i < 0 {
		t.outside = append(t.outside, abs)
		return nil
	}
	rel, _ := rootfs.Rel(t.roots[i], abs)
	for at := (spot{t.roots[i], filepath.ToSlash(rel)}); at.path != "."; at.path = path.Dir(at.path) {
		st, err := c.at(at)
		switch {
		case err != nil:
			return err
		case st.missed == missNoRoom:
			return notCovered("%s cannot be captured, as %v", abs, st.missed)
		case st.kind == absent || at.abs() == abs:
			t.claims[at.abs()] = claim{at, st}
		}
		if st.kind != absent {
			break
		}
	}
	return nil
}

func (t *Tracking) insert(tx *store.Tx) error {
	roots := []byte(strings.Join(append(slices.Clone(t.watched), ""), "\x00"))
	_, err := tx.Exec(`INSERT OR REPLACE INTO workspace_pending VALUES (?, ?, 0, coalesce(?, x''), ?)`, t.id, t.session, roots, time.Now().UnixNano())
	for _, c := range t.claims {
		if err == nil {
			_, err = tx.Exec(`INSERT INTO workspace_claims VALUES (?, ?, ?, ?)`, t.id, c.root, c.path, c.old)
		}
	}
	if err != nil {
		return err
	}
	return use(tx, t.session, t.watched)
}

func use(tx *store.Tx, session ids.ID, roots []string) error {
	for _, root := range roots {
		if _, err := tx.Exec(`INSERT OR REPLACE INTO workspace_users VALUES (?, ?, ?)`, root, session, time.Now().UnixNano()); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) activate(t *Tracking) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t.contested = map[string]bool{}
	for _, other := range s.active {
		for abs := range t.claims {
			if _, both := other.claims[abs]; both && other.session != t.session {
				t.contested[abs], other.contested[abs] = true, true
			}
		}
	}
	s.active[t.id] = t
	s.scheduleLocked()
}

// deactivate returns what was logged for t.
func (s *Store) deactivate(t *Tracking) []record {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.active[t.id] == t {
		delete(s.active, t.id)
	}
	return t.logged
}

func (s *Store) isActive(t *Tracking) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.active[t.id] == t
}

func (t *Tracking) log(tx *store.Tx, records []record) error {
	for _, r := range records {
		if err := r.insert(tx, t.session, t.id); err != nil {
			return err
		}
	}
	tx.OnCommit(func() {
		t.s.mu.Lock()
		defer t.s.mu.Unlock()
		t.logged = append(t.logged, records...)
	})
	return nil
}
