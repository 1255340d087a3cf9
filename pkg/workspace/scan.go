package workspace

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/ignore"
	"github.com/palyra/palyra/pkg/rootfs"
)

// An update is a difference between a tree and the disk. Folders come before
// what is added to them and after what is removed, so that any prefix of the
// updates leaves a whole tree.
type update struct {
	path     string
	old, new state
	stamp    int64
}

// A scan brings a tree into line with the disk.
type scan struct {
	*capture
	t *tree
	// quiet means that no command is running, so differences are nobody's. Only
	// then may a path pass into or out of capture: otherwise a folder that a
	// command stopped ignoring would look created, and be deleted by a rollback.
	quiet bool
	emit  func(update) error
	start time.Time
	rules map[*node]*ignore.Rules
	// linked means that a changed file has other names, which raise no event.
	linked bool
}

func (s *scan) run() error {
	t := s.t
	var dirty map[*node]map[string]bool
	complete := false
	if t.watcher != nil {
		dirty, complete = t.watcher.drain()
	}
	info, err := os.Stat(t.root)
	if complete && !t.unscanned && err == nil && identify(info).inode == t.inode {
		if err := s.events(dirty); err != nil || !s.linked && (!s.quiet || !t.review) {
			return err
		}
	}
	return s.whole()
}

func (s *scan) whole() error {
	t := s.t
	t.unscanned, t.review, t.short = false, !s.quiet, t.short && !s.quiet
	dir, err := os.OpenRoot(t.root)
	if gone(err) {
		t.unscanned = true
		return s.empty(t.top, true)
	} else if err != nil {
		return err
	}
	defer dir.Close()
	info, err := dir.Stat(".")
	if err != nil {
		return err
	}
	t.inode = identify(info).inode
	return s.content(t.top, dir)
}

func (s *scan) events(dirty map[*node]map[string]bool) error {
	parentsFirst := func(a, b *node) int { return len(a.path()) - len(b.path()) }
	for _, n := range slices.SortedFunc(maps.Keys(dirty), parentsFirst) {
		if !n.attached() || n.children == nil {
			continue
		}
		if err := s.names(n, dirty[n]); err != nil {
			return err
		}
	}
	return nil
}

func (s *scan) names(n *node, names map[string]bool) error {
	dir, err := rootfs.OpenDir(s.t.root, n.path())
	if err != nil {
		s.t.unscanned = true
		return nil
	}
	defer dir.Close()
	s.t.review = s.t.review || names[".gitignore"]
	for name := range names {
		info, err := dir.Lstat(name)
		switch {
		case gone(err):
			err = s.remove(n.children[name], true)
		case err != nil:
			s.t.unscanned, err = true, nil
		default:
			s.linked = s.linked || !info.IsDir() && identify(info).linked
			err = s.visit(n, dir, info, true)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// content compares all that is below n. It watches before it lists, so that
// nothing falls between the two. A folder that cannot be listed stays as it was.
func (s *scan) content(n *node, dir *os.Root) error {
	s.t.watch(n)
	infos, err := list(dir)
	if err != nil {
		s.t.unscanned = true
		return nil
	}
	present := make(map[string]bool, len(infos))
	for _, info := range infos {
		present[info.Name()] = true
		if err := s.visit(n, dir, info, false); err != nil {
			return err
		}
	}
	for name, child := range n.children {
		if !present[name] {
			if err := s.remove(child, true); err != nil {
				return err
			}
		}
	}
	return nil
}

func list(dir *os.Root) ([]fs.FileInfo, error) {
	f, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdir(-1)
}

// visit compares one entry of parent. If touched, its stamp is not trusted.
func (s *scan) visit(parent *node, dir *os.Root, info fs.FileInfo, touched bool) error {
	if err := s.ctx.Err(); err != nil {
		return err
	}
	name := info.Name()
	n, now := parent.children[name], stamp(info, s.start)
	switch {
	case strings.HasPrefix(name, rootfs.TempPrefix):
		return nil
	case isGit(name), info.IsDir() && s.reserved(spot{s.t.root, path.Join(parent.path(), name)}):
		return s.set(parent, name, state{kind: special, missed: missReserved}, 0)
	case info.IsDir():
		return s.folder(parent, dir, info)
	case n != nil && !touched && now != 0 && now == n.stamp && (n.state.missed == captured || !s.quiet):
		return nil
	}
	limit := s.lim.maxFile
	if mustKeep := !s.quiet && n != nil && n.state.hasBlob(); info.Size() > MaxIgnoredFileSize && !mustKeep && s.ignored(parent, name, false) {
		limit = min(limit, MaxIgnoredFileSize)
	}
	st, err := s.entry(dir, info, limit)
	if err != nil {
		return err
	} else if st.kind == absent {
		return s.remove(n, true)
	}
	return s.set(parent, name, st, now)
}

func (s *scan) folder(parent *node, dir *os.Root, info fs.FileInfo) error {
	name, st := info.Name(), describe(info)
	n := parent.children[name]
	sub, err := rootfs.Sub(dir, name)
	if err == nil {
		defer sub.Close()
	}
	switch wasFolder := n != nil && n.state.kind == folder; {
	case wasFolder && !s.quiet:
		st.missed = n.state.missed
	case s.ignored(parent, name, true):
		st.missed = missIgnored
	case wasFolder && n.children != nil:
	case err != nil:
		st.missed = missUnreadable
	case s.t.entries >= s.maxEntries:
		st.missed = missNoRoom
	}
	if err := s.set(parent, name, st, 0); err != nil || st.missed != captured {
		return err
	}
	if err != nil {
		s.t.unscanned = true
		return nil
	}
	return s.content(parent.children[name], sub)
}

func (s *scan) set(parent *node, name string, st state, stamp int64) error {
	if st.missed == missNoRoom {
		s.t.short, s.t.review = true, true
	}
	n := parent.children[name]
	if n == nil {
		n = s.t.add(parent, name)
	} else if n.state == st && n.stamp == stamp {
		return nil
	}
	if st.kind != folder || st.missed != captured {
		if err := s.empty(n, st.kind != folder); err != nil {
			return err
		}
	}
	old := n.state
	n.set(st, stamp)
	return s.emit(update{n.path(), old, st, stamp})
}

// remove takes n out of the tree: because it was deleted, or else only because
// it is no longer captured, which is not a change.
func (s *scan) remove(n *node, deleted bool) error {
	if n == nil {
		return nil
	}
	if err := s.empty(n, deleted); err != nil {
		return err
	}
	delete(n.parent.children, n.name)
	s.t.entries--
	u := update{path: n.path()}
	if deleted {
		u.old = n.state
	}
	return s.emit(u)
}

func (s *scan) empty(n *node, deleted bool) error {
	if s.t.watcher != nil && n.watch != 0 {
		s.t.watcher.remove(n)
	}
	for _, child := range n.children {
		if err := s.remove(child, deleted); err != nil {
			return err
		}
	}
	return nil
}

func (s *scan) ignored(parent *node, name string, isDir bool) bool {
	return s.rulesIn(parent).Ignored(path.Join(parent.path(), name), isDir)
}

func (s *scan) rulesIn(n *node) *ignore.Rules {
	rules, known := s.rules[n]
	if n == nil || known {
		return rules
	}
	rules = s.rulesIn(n.parent)
	if dir, err := rootfs.OpenDir(s.t.root, n.path()); err == nil {
		rules = rules.Enter(dir, n.path())
		dir.Close()
	}
	s.rules[n] = rules
	return rules
}
