package workspace

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/palyra/palyra/pkg/safety/workspace/dirfd"
)

// resolve turns into conflicts the steps that other paths stand in the way of. One
// conflict can cause another, so it goes on until nothing changes.
func (p *planner) resolve() {
	slices.SortStableFunc(p.steps, func(a, b *step) int { return cmp.Compare(a.at, b.at) })
	groups := p.groups()
	for changed := true; changed; {
		changed = false
		for _, g := range groups {
			changed = g.fall() || changed
		}
		claimed := map[slot]*step{}
		for _, st := range p.steps { // a folder before its contents
			if st.fills() {
				changed = st.block(p.obstacleAtHome(st, claimed)) || changed
			}
		}
		for _, st := range p.steps {
			if dir := st.home.parent.step; st.fills() && dir != nil && dir.action.acts() && dir.to.kind != folder {
				changed = dir.block("the folder gets back a file that someone else made") || changed
			}
		}
		for _, st := range slices.Backward(p.steps) { // the contents of a folder first
			if st.action.acts() && st.removes() && st.from.kind == folder && !emptied(st) {
				changed = st.block("the folder holds files that this rollback does not remove") || changed
			}
		}
	}
}

// block makes a step a conflict if there is a reason, and reports whether there was.
func (st *step) block(reason string) bool {
	if reason != "" {
		st.leave(Conflict, reason)
	}
	return reason != ""
}

// obstacleAtHome says why a step cannot put its item where it was, if it cannot.
func (p *planner) obstacleAtHome(st *step, claimed map[slot]*step) string {
	if claimed[st.home] != nil {
		return "something else goes back to its name"
	}
	claimed[st.home] = st
	if !st.moved() && st.from.kind != absent {
		return ""
	}
	if st.targetPath() == "" {
		return "the folder that it was in is now inside it"
	}
	if dir := st.home.parent; !dir.gone() && st.home.occupant() != st.item {
		home := filepath.Join(dir.path(), st.home.name)
		occupant := st.home.occupant()
		if look(home).kind != absent && (occupant == nil || !occupant.step.vacates()) {
			return "something else is at " + home + " now"
		}
	}
	return obstacleAbove(st.home.parent)
}

// obstacleAbove says why there will be no folder for something to go back into, if
// there will not. A folder that someone else has removed is made again.
func obstacleAbove(dir *item) string {
	for depth := 0; dir.parent != nil && depth < maxDepth; depth++ {
		if dir.step != nil && dir.step.action.acts() {
			return "" // it stays or becomes a folder, or else this step blocks it
		}
		if dir.gone() {
			return dir.homePath() + " does not come back"
		}
		switch now := look(dir.path()); {
		case now.kind == folder, now.keeping == missUnreadable && dir.inLockedFolder():
			return ""
		case now.kind != absent:
			return dir.path() + " is no longer a folder"
		case dir.step != nil:
			return dir.path() + " does not come back"
		}
		dir = dir.parent
	}
	return ""
}

// emptied reports whether the rollback takes everything out of a folder.
func emptied(st *step) bool {
	var names []string
	e, err := dirfd.At(st.at)
	if err == nil {
		defer e.Close()
		names, err = e.Names()
	}
	if errors.Is(err, fs.ErrPermission) { // if it is not empty, removing it fails
		return st.from.mode&0o500 != 0o500 || st.inLockedFolder()
	}
	stays := func(name string) bool { return st.children[name] == nil || !st.children[name].step.vacates() }
	return err == nil && !slices.ContainsFunc(names, stays)
}
