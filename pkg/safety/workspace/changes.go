package workspace

import (
	"cmp"
	"context"
	"slices"

	"github.com/palyra/palyra/pkg/base/ids"
)

// Op is what happened to a path.
type Op string

// What can happen to a path.
const (
	Created  Op = "created"
	Modified Op = "modified"
	Deleted  Op = "deleted"
	Renamed  Op = "renamed"
)

// Change is the net change to one path, or to those in a generated folder or a repository.
type Change struct {
	// Path is absolute. From is where it was, if it was renamed.
	Path, From string
	Op         Op
	Folder     bool
	// Count, if set, is how many paths the change stands for. Path is then their folder.
	Count int
	// NotCaptured, if set, says why the change cannot be undone.
	NotCaptured string
	Diff
}

// Changes returns the net effect of a session's calls and rollbacks since a
// checkpoint, by path. With no checkpoint, it covers all that has not expired.
func (s *Store) Changes(ctx context.Context, session, since ids.ID) (changes []Change, err error) {
	err = s.flushed(ctx, session, func() error {
		h, _, err := s.since(ctx, session, since)
		if err != nil {
			return err
		}
		d := differ{ctx: ctx, s: s}
		for _, line := range h.changed() {
			ops := map[Action]Op{Delete: Created, Restore: Modified, Recreate: Deleted, Rename: Renamed}
			c := Change{Path: line.Path, From: line.From, Op: ops[line.Action], Folder: line.Folder, Count: line.Count}
			if it := line.step; it != nil {
				c.NotCaptured = it.old.keeping.why()
				if c.Diff, err = d.diff(it.item, side{state: it.old}, side{it.new, it.path()}); err != nil {
					return err
				}
			}
			changes = append(changes, c)
		}
		return nil
	})
	return changes, err
}

// ChangedFiles returns the paths that Changes covers, each by itself, less folders and what a build or git has made.
func (s *Store) ChangedFiles(ctx context.Context, session, since ids.ID) (paths []string, err error) {
	err = s.flushed(ctx, session, func() error {
		h, _, err := s.since(ctx, session, since)
		if err != nil {
			return err
		}
		for _, line := range h.eachChanged() {
			if st := line.step; (!line.Folder || line.From != "") && st.generated == nil && st.repository() == nil {
				paths = append(paths, cmp.Or(line.From, line.Path), line.Path)
			}
		}
		return nil
	})
	slices.Sort(paths)
	return slices.Compact(paths), err
}

// changed lists what a history has changed, each by the action that would undo it.
func (h *history) changed() []Step {
	all := summarize(h.eachChanged(), false)
	slices.SortStableFunc(all, func(a, b Step) int { return cmp.Compare(a.Path, b.Path) })
	return all
}

func (h *history) eachChanged() []Step {
	var all []Step
	for _, it := range h.touched {
		st := &step{item: it, from: it.new, to: it.old, lifted: it.moved() && it.old.kind != absent && it.new.kind != absent}
		if !st.lifted && st.isBack() {
			continue
		}
		line := Step{Path: it.path(), Action: st.verb(), Folder: cmp.Or(it.new.kind, it.old.kind) == folder, step: st}
		switch line.Action {
		case Rename:
			line.From = it.homePath()
		case Recreate:
			line.Path = it.homePath()
		}
		all = append(all, line)
	}
	return all
}
