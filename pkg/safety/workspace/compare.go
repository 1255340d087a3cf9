package workspace

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/disk"
)

// differences returns the records that lead from a picture to what is there now.
func (t *Tracking) differences(ctx context.Context, root string, before picture) ([]*record, error) {
	s := t.ledger.s
	uncovered := map[uint64]keeping{}
	for _, st := range before {
		if st.kind == folder && st.keeping != kept && st.id != 0 {
			uncovered[st.id] = st.keeping
		}
	}
	// The room for entries grows, so that what was covered before the command is covered after it.
	v := survey{s: s, ctx: ctx, root: root, left: 2 * s.maxEntries, skip: func(path string, st state) keeping {
		if old := before[path]; old.kind == folder && old.keeping != kept {
			return old.keeping
		}
		return uncovered[st.id]
	}}
	now, err := v.take()
	if err != nil {
		return nil, err
	}
	records := renames(before, now)
	paths := slices.Collect(maps.Keys(now))
	for path := range before {
		if _, still := now[path]; !still && !now.hides(root, path) {
			paths = append(paths, path)
		}
	}
	// As a command would do it: what goes, from the bottom up, and then the rest from the top down.
	slices.SortFunc(paths, func(a, b string) int {
		switch goneA, goneB := now[a].kind == absent, now[b].kind == absent; {
		case goneA && goneB:
			return cmp.Compare(b, a)
		case goneA:
			return -1
		case goneB:
			return 1
		}
		return cmp.Compare(a, b)
	})
	for _, path := range paths {
		if r := s.difference(ctx, path, before[path], now[path]); r != nil && !s.leftByACall(t, path, r.new) {
			records = append(records, r)
		}
	}
	generated := generatedFolders{}
	for _, r := range records {
		r.call, r.author, r.root = t.call.ID, byScan, root
		r.generated = generated.prefix(root, r.path, cmp.Or(r.new.kind, r.old.kind) == folder)
		r.uncertain = t.scan.contested.Load() || t.job() != nil || outlived(r.path, t.scan.lastAlive, 2*upkeepInterval)
		if why := r.old.keeping.why(); why != "" && r.generated == 0 && r.old.keeping != missSpecial {
			t.lose(r.path + ": " + why)
		}
	}
	return records, context.Cause(ctx)
}

// hides reports whether a path is in a folder that the picture does not cover.
func (p picture) hides(root, path string) bool {
	for len(path) > len(root) {
		path = path[:strings.LastIndexByte(path, '/')]
		if st, known := p[path]; known {
			return st.kind == folder && st.keeping != kept
		}
	}
	return false
}

// difference returns the record of a path's change, or nil if there is none.
func (s *Store) difference(ctx context.Context, path string, old, now state) *record {
	if old.keeping == missReserved {
		return nil
	}
	if old.kind == now.kind && old.hashed() && (old.id == 0 || old.modified == 0) {
		now = s.hashIfUnchanged(ctx, path, now) // its stamp could not be trusted
	}
	if old.hasAttrs && (now.kind == folder || now.hashed() || now.linked) {
		now = now.withAttrs(path)
	}
	parted := old.linked && old.id != now.id
	if old.same(now) && old.sameAttributes(now) && !parted || old.id == 0 && old.keeping != kept && old.kind == now.kind && old.size == now.size {
		return nil
	}
	return &record{path: path, old: old, new: now}
}

// renames returns a record for each file or folder that is at a name that was free, and
// changes before to match.
func renames(before, now picture) (records []*record) {
	left := map[uint64]string{}
	for path, st := range before {
		if st.id != 0 && !st.linked && now[path].id != st.id {
			left[st.id] = path
		}
	}
	if len(left) == 0 {
		return nil
	}
	const mostFolders = 100 // each costs a pass over the picture
	folders := 0
	for _, to := range slices.Sorted(maps.Keys(now)) {
		from, moved := left[now[to].id]
		old := before[from]
		if _, taken := before[to]; !moved || taken || old.kind != now[to].kind || disk.Within(from, to) || !before.canHold(to) {
			continue
		}
		if old.kind == folder {
			if folders++; folders > mostFolders {
				continue
			}
			before.moveContents(from, to, left)
		}
		r := &record{path: from, movedTo: to, old: old, new: old}
		if old.size == now[to].size && old.modified == now[to].modified && old.hasContent() {
			old.changed = now[to].changed // the rename set it
			r.new = old
		}
		r.old.sum, r.new.sum = old.digest(), old.digest()
		r.old.keeping, r.new.keeping = kept, kept
		if old.hasContent() {
			r.old.keeping = untouched
		}
		delete(before, from)
		before[to] = old
		records = append(records, r)
	}
	return records
}

// canHold reports whether nothing but folders is on the way to a path.
func (p picture) canHold(path string) bool {
	for at := strings.LastIndexByte(path, '/'); at > 0; at = strings.LastIndexByte(path[:at], '/') {
		if st, known := p[path[:at]]; known {
			return st.kind == folder
		}
	}
	return true
}

// moveContents moves what is below one folder to another, in the picture and in an index of it by id.
func (p picture) moveContents(from, to string, index map[uint64]string) {
	moved := picture{}
	for path, st := range p {
		if rest, below := strings.CutPrefix(path, from+"/"); below {
			delete(p, path)
			moved[to+"/"+rest] = st
			if _, indexed := index[st.id]; indexed {
				index[st.id] = to + "/" + rest
			}
		}
	}
	maps.Copy(p, moved)
}

// leftByACall reports whether another call is known to have made a path what it is now.
func (s *Store) leftByACall(t *Tracking, path string, now state) bool {
	for _, l := range s.loadedLedgers() {
		l.mu.Lock()
		n := l.top.find(path, false)
		left := n != nil && (n.change != nil || n.touched && n.left.same(now) && n.left.id == now.id && n.when.After(t.scan.taken))
		l.mu.Unlock()
		if left {
			return true
		}
	}
	return false
}
