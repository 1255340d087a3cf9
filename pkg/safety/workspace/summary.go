package workspace

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// summarize makes one line of the steps in a generated folder or a repository. With
// crowds, it does the same for many steps of one kind in any folder.
func summarize(steps []Step, crowds bool) []Step {
	type class struct {
		whole  *item
		action Action
		reason string
	}
	var order []class
	classes := map[class][]Step{}
	wholes := map[*item]bool{}
	for _, st := range steps {
		wholes[st.step.whole()] = true
	}
	for _, st := range steps {
		c := class{whole: st.step.whole(), action: st.Action, reason: st.Reason}
		if c.whole == nil && wholes[st.step.item] && st.Action != Rename {
			c.whole = st.step.item
		}
		// pytest fills its cache under another name, and then renames that.
		for up := st.step.parent; c.whole == nil && st.step.old.kind == absent && up != nil; up = up.parent {
			if wholes[up] {
				c.whole = up
			}
		}
		if c.whole != nil && st.Action.acts() && st.Action != Rename {
			c.action, c.reason = Restore, ""
		}
		if classes[c] == nil {
			order = append(order, c)
		}
		classes[c] = append(classes[c], st)
	}
	var lines []Step
	for _, c := range order {
		switch members := classes[c]; {
		case c.whole != nil && len(members) > 1 && c.action != Rename:
			lines = append(lines, merge(c.whole.targetPath(), members))
		case crowds && len(members) > MaxListed:
			lines = append(lines, outlineOf(members).lines("")...)
		default:
			lines = append(lines, members...)
		}
	}
	return lines
}

// whole returns the folder whose files mean nothing to people one by one, or nil.
func (it *item) whole() *item {
	if it.generated != nil {
		return it.generated
	}
	return it.repository()
}

// merge returns one step that stands for several.
func merge(folder string, steps []Step) Step {
	merged := Step{Path: folder, Action: steps[0].Action, Reason: steps[0].Reason, Folder: true}
	for _, st := range steps {
		merged.Count += max(st.Count, 1)
		if st.Action != merged.Action {
			merged.Action = Restore
		}
	}
	return merged
}

// An outline is steps of one kind, by folder.
type outline struct {
	own      []Step
	children map[string]*outline
	// atOrAboveRoot marks the workspace's own folder, and those that lead to it.
	atOrAboveRoot bool
}

func outlineOf(steps []Step) *outline {
	top := &outline{atOrAboveRoot: true}
	for _, st := range steps {
		o := top
		depth := strings.Count(st.step.root, "/")
		for name := range strings.SplitSeq(st.Path[1:], "/") {
			if o.children == nil {
				o.children = map[string]*outline{}
			}
			if o.children[name] == nil {
				o.children[name] = &outline{atOrAboveRoot: depth > 0}
			}
			o = o.children[name]
			depth--
		}
		o.own = append(o.own, st)
	}
	return top
}

// lines returns the steps at and below a path, as one if there are too many to read.
func (o *outline) lines(path string) []Step {
	lines := slices.Clone(o.own)
	for _, name := range slices.Sorted(maps.Keys(o.children)) {
		lines = append(lines, o.children[name].lines(path+string(filepath.Separator)+name)...)
	}
	merged := merge(path, lines)
	most := MaxListed
	if o.atOrAboveRoot || merged.Action == Restore {
		most *= 10
	}
	wholeFolder := len(o.own) > 0 && merged.Action != Restore && merged.Count > MaxListed
	if len(lines) > most || wholeFolder {
		return []Step{merged}
	}
	return lines
}
