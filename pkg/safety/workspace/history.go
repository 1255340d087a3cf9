package workspace

import (
	"context"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/base/ids"
)

// A history is the net effect of a run of records: a tree of what is where now, in
// which each item knows where it was, and as what, before the first of them.
type history struct {
	top *item
	// touched are the items that a record names, in the order of their first.
	touched []*item
	// files are those with several names that were changed in place, by id.
	files map[uint64]*sharedFile
}

// A slot is a name in a folder. The folder is an item, so a slot goes wherever that goes.
type slot struct {
	parent *item
	name   string
}

// An item is a file or a folder, or the lack of one.
type item struct {
	slot
	children map[string]*item
	// home is where it was.
	home slot
	// under is the item whose slot it was renamed into. That one is displaced: out of
	// the tree, until this one moves on.
	under     *item
	displaced bool

	touched  bool
	old, new state
	doubt
	// doubts holds the doubt that came with each version, which returns when a rollback brings that back.
	doubts []doubtedVersion

	// These are from its records.
	root       string
	call       ids.ID
	scanned    bool
	rolledBack bool
	generated  *item

	step *step
}

// doubt is why going back to the old state might destroy someone else's work.
type doubt struct {
	// theirs is the latest version that someone else made between the session's changes.
	theirs    *state
	uncertain bool
}

type doubtedVersion struct {
	state
	doubt
}

// A sharedFile is what was done to a file through any of its names.
type sharedFile struct {
	original, last state
	// previous is the version before last. A scan reports one change for each name, and each from that.
	previous state
	theirs   *state
}

// wasLeftAs reports whether the session itself made a version.
func (f *sharedFile) wasLeftAs(st state) bool { return f.last.same(st) || f.previous.same(st) }

func (f *sharedFile) become(st state) {
	if !f.last.same(st) {
		f.previous = f.last
	}
	f.last = st
}

func newHistory() *history { return &history{top: new(item), files: map[uint64]*sharedFile{}} }

// since returns what a session has done since a checkpoint, or with no id ever.
func (s *Store) since(ctx context.Context, session, checkpoint ids.ID) (*history, Checkpoint, error) {
	var cp Checkpoint
	var err error
	if checkpoint != "" {
		if cp, err = s.Get(ctx, session, checkpoint); err != nil {
			return nil, cp, err
		}
		if cp.Expired {
			return nil, cp, ErrExpired
		}
	}
	h := newHistory()
	err = s.eachRecord(ctx, session, cp.Number, h.add)
	h.complete()
	return h, cp, err
}

// find returns the item at an absolute path. One that no record has named has always been there.
func (h *history) find(path string) *item {
	it := h.top
	for name := range strings.SplitSeq(path[1:], "/") {
		child := it.children[name]
		if child == nil {
			child = &item{home: slot{it, name}}
			child.enter(child.home)
		}
		it = child
	}
	return it
}

func (h *history) add(r *record) {
	it := h.find(r.path)
	h.reach(it, r)
	switch f := h.files[r.new.id]; {
	case r.old.linked && r.old.id == r.new.id && r.movedTo == "":
		h.changeShared(r)
	case f != nil && (!r.new.linked || r.author == byScan):
		f.become(r.new)
	}
	if r.movedTo != "" {
		h.move(it, h.find(r.movedTo), r)
		return
	}
	// What was renamed and then deleted has simply gone from its home.
	if tomb := it.home.occupant(); it.new.kind == absent && it.moved() && tomb.isBlank() && !it.within(tomb) && !tomb.within(it) {
		it.leave(h)
		it.under = nil
		it.enter(it.home)
		tomb.displaced = true
	}
}

// reach takes an item through a record.
func (h *history) reach(it *item, r *record) {
	shared := h.files[r.old.id]
	if shared != nil && it.old.id == r.old.id { // it may have been changed through another name meanwhile
		fillIn(&it.old, shared.original)
	}
	switch {
	case !it.touched:
		h.touch(it, r.old)
		if shared != nil && shared.last.same(r.old) && shared.original.keeping != untouched {
			it.old = shared.original
		}
	case it.new.same(r.old), it.new.sameStaging(r.old), shared != nil && it.new.id == r.old.id && shared.wasLeftAs(r.old):
		fillIn(&it.old, r.old)
		fillIn(it.theirs, r.old)
	default:
		fillIn(&it.old, r.old)
		it.theirs = new(r.old)
		it.doubts = append(it.doubts, doubtedVersion{r.old, it.doubt})
	}
	it.new = r.new
	it.uncertain = it.uncertain || r.uncertain
	it.root = r.root
	it.call = r.call
	it.scanned = it.scanned || r.author == byScan
	it.rolledBack = r.author == byRollback
	if r.generated > len(r.root) && r.generated <= len(r.path) {
		it.generated = h.find(r.path[:r.generated])
	}
	switch {
	case it.rolledBack && r.movedTo == "":
		it.doubt = doubt{}
		if at := slices.IndexFunc(it.doubts, func(v doubtedVersion) bool { return v.same(r.new) }); at >= 0 && !r.new.same(it.old) {
			it.doubt = it.doubts[at].doubt
		}
	case it.doubt != doubt{}:
		it.doubts = append(it.doubts, doubtedVersion{r.new, it.doubt})
	}
	// The next record may know the digest of a version that this one has only the stamp of.
	if n := len(it.doubts); n > 1 && it.doubts[n-2].same(r.old) && !it.doubts[n-2].hashed() {
		it.doubts[n-2].sum = r.old.sum
	}
}

func (h *history) touch(it *item, old state) {
	it.touched = true
	it.old = old
	h.touched = append(h.touched, it)
}

// fillIn gives a state what a later record was the first to keep.
func fillIn(st *state, later state) {
	if st == nil {
		return
	}
	if st.keeping == untouched && st.kind == later.kind {
		*st = st.withContent(later)
	}
	if !st.hasAttrs && st.id == later.id {
		st.attrs = later.attrs
		st.hasAttrs = later.hasAttrs
	}
}

func (h *history) changeShared(r *record) {
	f := h.files[r.old.id]
	switch {
	case f == nil:
		f = &sharedFile{original: r.old, last: r.old}
		h.files[r.old.id] = f
	case !f.wasLeftAs(r.old):
		f.theirs = new(r.old)
	}
	fillIn(&f.original, r.old)
	fillIn(f.theirs, r.old)
	f.become(r.new)
}

// complete tells each name of a shared file what was done through the others.
func (h *history) complete() {
	linked := map[uint64]bool{}
	for _, it := range h.touched {
		if it.old.linked {
			linked[it.old.id] = true
		}
	}
	for _, it := range h.touched {
		it.old.linked = linked[it.old.id] // the last of a file's names to go was its only one by then
		if f := h.files[it.new.id]; f != nil && it.new.kind == regular {
			it.new = f.last
		}
		if f := h.files[it.old.id]; f != nil && it.old.kind == regular {
			fillIn(&it.old, f.original)
			if it.theirs == nil && !it.rolledBack {
				it.theirs = f.theirs
			}
		}
	}
}

func (h *history) move(it, target *item, r *record) {
	if it.within(target) || target.within(it) {
		it.uncertain = true // no rename can do that, so records are missing
		return
	}
	// A file that the session made is only new content for the name that it takes.
	if it.old.kind == absent && it.new.kind != folder && it.doubt == (doubt{}) {
		arrival := *r
		arrival.old, arrival.movedTo = state{}, ""
		h.reach(target, &arrival)
		it.new = state{}
		return
	}
	it.leave(h)
	it.under = target
	it.enter(target.slot)
	target.displaced = true
}

// leave gives an item's slot back to what it displaced, or else to nothing.
func (it *item) leave(h *history) {
	next := it.under
	if next == nil {
		next = &item{home: it.slot, root: it.root}
		h.touch(next, state{})
	}
	next.enter(it.slot)
}

func (it *item) enter(s slot) {
	if s.parent.children == nil {
		s.parent.children = map[string]*item{}
	}
	s.parent.children[s.name] = it
	it.slot = s
	it.displaced = false
}

func (s slot) occupant() *item { return s.parent.children[s.name] }

// isBlank reports whether an item stands for a name that held nothing of its own.
func (it *item) isBlank() bool {
	return it != nil && it.touched && it.old.kind == absent && it.new.kind == absent && it.theirs == nil && it.under == nil
}

func (it *item) moved() bool { return it.slot != it.home }

func (it *item) within(ancestor *item) bool {
	for it != nil && it != ancestor {
		it = it.parent
	}
	return it != nil
}

// gone reports whether an item is out of the tree, or in a folder that is.
func (it *item) gone() bool {
	for it != nil && !it.displaced {
		it = it.parent
	}
	return it != nil
}

// maxDepth is more folders than a path can hold. Only slots that form a circle lead that far.
const maxDepth = 4096

// pathBy returns an item's path if each item is in the slot that place gives, or "" if those form a circle.
func (it *item) pathBy(place func(*item) slot) string {
	var names []string
	for s := place(it); s.parent != nil; s = place(s.parent) {
		if names = append(names, s.name); len(names) > maxDepth {
			return ""
		}
	}
	slices.Reverse(names)
	return "/" + strings.Join(names, "/")
}

// path is where an item is now, and homePath where it was.
func (it *item) path() string     { return it.pathBy(func(it *item) slot { return it.slot }) }
func (it *item) homePath() string { return it.pathBy(func(it *item) slot { return it.home }) }
