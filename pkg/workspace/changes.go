package workspace

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/textfile"
)

// Op is what happened to a path. A rename is a deletion and a creation.
type Op string

// What can happen to a path.
const (
	Created  Op = "created"
	Modified Op = "modified"
	Deleted  Op = "deleted"
)

// Change is the net change to one path.
type Change struct {
	// Path is absolute.
	Path   string
	Op     Op
	Folder bool
	// NotCaptured, if set, says why the change cannot be undone.
	NotCaptured string
	Diff
}

// Diff shows a change. It holds the files' own text, secrets included, and
// must be redacted before it is shown.
type Diff struct {
	// Unified is in unified format. It is empty if only line endings, the encoding
	// or the mode differ, if Binary, and past MaxDiffTotal.
	Unified        string
	Added, Removed int
	// Binary means that a side is not text, or is too large to compare.
	Binary bool
	// OldMode and NewMode hold the type and permissions; zero for an absent side.
	OldMode, NewMode fs.FileMode
}

// A history is what a run of records did to one path, from old to new.
type history struct {
	spot
	old, new state
	// doubt, if set, says why going back to old might destroy someone else's work.
	doubt string
	// seen holds the doubt that came with each state that the path has had, so
	// that returning to one, as a rollback does, clears what came between.
	seen map[state]string
}

const (
	doubtEdited    = "someone else edited it between this session's changes"
	doubtUncertain = "it changed while another session was working here too, or while the daemon was down"
)

// histories returns the paths that records leave changed, in order.
func histories(records []record) (all []*history) {
	byPath := map[string]*history{}
	for _, r := range records {
		h := byPath[r.abs()]
		if h == nil {
			h = &history{spot: r.spot, old: r.old, seen: map[state]string{r.old.plain(): ""}}
			byPath[r.abs()] = h
		}
		h.reach(r.old, doubtEdited)
		if r.uncertain {
			h.doubt = doubtUncertain
		}
		h.reach(r.new, h.doubt)
	}
	for _, abs := range slices.Sorted(maps.Keys(byPath)) {
		if h := byPath[abs]; !h.old.same(h.new) {
			all = append(all, h)
		}
	}
	return all
}

func (h *history) reach(st state, doubt string) {
	if _, known := h.seen[st.plain()]; !known {
		h.seen[st.plain()] = doubt
	}
	h.new, h.doubt = st, h.seen[st.plain()]
}

// missed says why the path cannot be put back, if it cannot. Deleting what was
// never captured is out: it may be the only copy of something that was moved.
func (h *history) missed() miss {
	switch {
	case h.old.kind == folder && h.new.kind == folder:
		return captured
	case h.old.kind == absent && (h.new.missed != missNoRoom || h.new.kind == folder):
		return h.new.missed
	}
	return h.old.missed
}

func (h *history) change() Change {
	c := Change{Path: h.abs(), Op: Modified, Folder: cmp.Or(h.new.kind, h.old.kind) == folder, NotCaptured: h.missed().String()}
	if h.old.kind == absent {
		c.Op = Created
	} else if h.new.kind == absent {
		c.Op = Deleted
	}
	return c
}

func scanRecord(row store.Scanner) (r record, err error) {
	err = row.Scan(&r.root, &r.path, &r.old, &r.new, &r.uncertain)
	return r, err
}

const selectRecords = `SELECT root, path, old, new, uncertain FROM workspace_changes WHERE session = ? `

// since returns what a session has done since a checkpoint, or ever.
func (s *Store) since(ctx context.Context, session, checkpoint ids.ID) ([]*history, error) {
	var cp Checkpoint
	if checkpoint != "" {
		var err error
		if cp, err = s.Get(ctx, session, checkpoint); err != nil {
			return nil, err
		} else if cp.Expired {
			return nil, ErrExpired
		}
	}
	records, err := store.All(ctx, s.db, scanRecord, selectRecords+`AND checkpoint >= ? ORDER BY checkpoint, position`, session, cp.number)
	return histories(records), err
}

// lockSession locks every root in which a session has changed something.
func (s *Store) lockSession(ctx context.Context, session ids.ID) (roots []string, unlock func(), err error) {
	roots, err = store.All(ctx, s.db, store.Column[string], `SELECT DISTINCT root FROM workspace_changes WHERE session = ?`, session)
	if err == nil {
		unlock, err = s.lock(ctx, roots)
	}
	return roots, unlock, err
}

// Changes returns the net effect of a session's calls and rollbacks since a
// checkpoint, by path. With no checkpoint, it covers all that has not expired.
func (s *Store) Changes(ctx context.Context, session, since ids.ID) ([]Change, error) {
	_, unlock, err := s.lockSession(ctx, session)
	if err != nil {
		return nil, err
	}
	defer unlock()
	all, err := s.since(ctx, session, since)
	if err != nil {
		return nil, err
	}
	changes, d := make([]Change, len(all)), differ{ctx: ctx, blobs: s.blobs}
	for i, h := range all {
		changes[i] = h.change()
		if changes[i].Diff, err = d.diff(h.spot, h.old, h.new, d.saved(h.old)); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// A differ makes diffs until they add up to MaxDiffTotal.
type differ struct {
	ctx   context.Context
	blobs *blobs
	spent int
}

func (d *differ) saved(st state) func() ([]byte, error) {
	return func() ([]byte, error) { return d.blobs.read(st.sum) }
}

// diff compares from, whose content load gives, with to, whose content is saved.
func (d *differ) diff(at spot, from, to state, load func() ([]byte, error)) (Diff, error) {
	diff := Diff{OldMode: from.fileMode(), NewMode: to.fileMode()}
	if d.spent >= MaxDiffTotal || from.sum == to.sum || from.missed != captured || to.missed != captured {
		return diff, d.ctx.Err()
	}
	var texts [2]*textfile.File
	for i, load := range []func() ([]byte, error){load, d.saved(to)} {
		if ![]state{from, to}[i].hasBlob() {
			continue
		}
		data, err := load()
		if err != nil {
			return diff, fmt.Errorf("%s: %w", at.abs(), err)
		}
		text, ok := textfile.Decode(data[:min(len(data), MaxDiffFileBytes)])
		texts[i], diff.Binary = &text, diff.Binary || !ok || len(data) > MaxDiffFileBytes
	}
	if !diff.Binary {
		text := textfile.Compare(string([]rune(at.path)), texts[0], texts[1])
		diff.Unified, diff.Added, diff.Removed = text.Unified, text.Added, text.Removed
		d.spent += len(text.Unified)
	}
	return diff, d.ctx.Err()
}

func (st state) fileMode() fs.FileMode {
	return st.mode | [...]fs.FileMode{folder: fs.ModeDir, symlink: fs.ModeSymlink, special: fs.ModeIrregular}[st.kind]
}
