package workspace

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/store"
)

// A tree is a root's baseline in memory. It matches the database whenever its
// root is not locked.
type tree struct {
	root    string
	top     *node
	inode   uint64 // of the root, which may be replaced
	entries int
	watcher *watcher // nil if there is none to be had
	// unscanned means that the watcher cannot vouch for the whole tree.
	unscanned bool
	// review means that what is captured has to be decided again, as soon as
	// no command is running.
	review bool
	// short means that something was missed for lack of room.
	short bool
	used  time.Time // guarded by Store.mu
}

type node struct {
	name   string
	parent *node
	state  state
	stamp  int64
	// children is nil unless this is a folder whose content is captured.
	children map[string]*node
	watch    int32
}

func (n *node) path() string {
	if n.parent == nil {
		return "."
	} else if n.parent.parent == nil {
		return n.name
	}
	return n.parent.path() + "/" + n.name
}

func (n *node) attached() bool {
	return n.parent == nil || n.parent.children[n.name] == n && n.parent.attached()
}

func (n *node) set(st state, stamp int64) {
	n.state, n.stamp = st, stamp
	if st.kind != folder || st.missed != captured {
		n.children = nil
	} else if n.children == nil {
		n.children = map[string]*node{}
	}
}

func (t *tree) add(parent *node, name string) *node {
	n := &node{name: name, parent: parent}
	parent.children[name] = n
	t.entries++
	return n
}

func (t *tree) watch(n *node) {
	if t.watcher != nil && !t.watcher.add(n, spot{t.root, n.path()}.abs()) {
		t.dropWatcher()
	}
}

func (t *tree) dropWatcher() {
	if t.watcher != nil {
		t.watcher.close()
		t.watcher = nil
	}
}

// tree returns the baseline of a locked root, loading it if need be.
func (s *Store) tree(ctx context.Context, root string) (*tree, error) {
	s.mu.Lock()
	t := s.trees[root]
	s.mu.Unlock()
	if t == nil {
		t = &tree{root: root, top: &node{children: map[string]*node{}}, unscanned: true, review: true}
		if err := t.load(ctx, s.db); err != nil {
			return nil, fmt.Errorf("load the baseline of %s: %w", root, err)
		}
		t.watcher = s.newWatcher(root)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trees[root], t.used = t, time.Now()
	s.scheduleLocked()
	return t, nil
}

func (t *tree) load(ctx context.Context, db *store.DB) error {
	rows, err := db.Query(ctx, `SELECT path, state, stamp FROM workspace_baseline WHERE root = ? ORDER BY path`, t.root)
	if err != nil {
		return err
	}
	defer rows.Close()
	folders := map[string]*node{".": t.top}
	for rows.Next() {
		var u update
		if err := rows.Scan(&u.path, &u.new, &u.stamp); err != nil {
			return err
		}
		parent := folders[path.Dir(u.path)]
		if parent == nil {
			return fmt.Errorf("%s has no folder", u.path)
		}
		n := t.add(parent, strings.Clone(path.Base(u.path)))
		if n.set(u.new, u.stamp); n.children != nil {
			folders[u.path] = n
		}
	}
	return rows.Err()
}

// unload forgets a locked root's tree, which the database still has.
func (s *Store) unload(root string) {
	s.mu.Lock()
	t := s.trees[root]
	delete(s.trees, root)
	s.mu.Unlock()
	if t != nil {
		t.dropWatcher()
	}
}

// loaded returns the trees in memory, the last used first.
func (s *Store) loaded() []*tree {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.trees), func(a, b *tree) int { return b.used.Compare(a.used) })
}
