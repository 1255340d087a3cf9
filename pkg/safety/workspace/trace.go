package workspace

import (
	"slices"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/safety/effect"
)

// A trace is what a session has done at one path in the present turn. Traces form a
// tree like the folders, so that renaming a folder takes all below it along.
type trace struct {
	parent   *trace
	name     string
	children map[string]*trace

	// left is how the session left the path, and when, if touched.
	left    state
	when    time.Time
	touched bool
	// kept means that nothing here needs keeping again in this turn.
	kept bool
	// made means that the name is from this turn, so nothing is lost when it goes.
	made bool
	// versions are the latest that only the session has changed since.
	versions []Version
	// record is the number of its last record in segment. A further change may extend that.
	segment *segment
	record  int
	// change is set while that record is open.
	change *change
}

// A change is a record whose outcome is not known yet.
type change struct {
	// holders are the calls that may still be at it. root and generated are as in its record.
	holders   []*Tracking
	root      string
	generated int
	// kind and before are those of the latest system call.
	kind   effect.ChangeKind
	before state
	began  time.Time
	// threads may still be in their system calls.
	threads []int
	// crowded means that two calls were under way at once, or a file tool is at work.
	// What is at the path then says nothing of how far they have come.
	crowded bool
	// writing means that a process may have the file open for writing.
	writing bool
}

// find returns the trace of an absolute path below t. If create is false, it may be nil.
func (t *trace) find(path string, create bool) *trace {
	for name := range strings.SplitSeq(path[1:], "/") {
		child := t.children[name]
		if child == nil && !create {
			return nil
		}
		if child == nil {
			child = new(trace)
			t.adopt(child, strings.Clone(name))
		}
		t = child
	}
	return t
}

func (t *trace) adopt(child *trace, name string) {
	if t.children == nil {
		t.children = map[string]*trace{}
	}
	child.parent = t
	child.name = name
	t.children[name] = child
}

// replace moves t to where other is, which leaves the tree.
func (t *trace) replace(other *trace) {
	delete(t.parent.children, t.name)
	other.parent.adopt(t, other.name)
}

func (t *trace) path() string {
	var names []string
	for ; t.parent != nil; t = t.parent {
		names = append(names, t.name)
	}
	slices.Reverse(names)
	return "/" + strings.Join(names, "/")
}

func (t *trace) within(ancestor *trace) bool {
	for t != nil && t != ancestor {
		t = t.parent
	}
	return t != nil
}

// remember notes a version that the session has seen to be its own, or is about to change.
func (t *trace) remember(st state) {
	const most = 16
	if v := st.version(); st.kind == regular && !slices.Contains(t.versions, v) {
		t.versions = append(t.versions[max(0, len(t.versions)-most+1):], v)
	}
}

// displaced reports whether someone else has replaced or removed the file during the change.
func (c *change) displaced(now state) bool {
	switch {
	case c.crowded || c.before.kind == absent || now.id == c.before.id:
		return false
	case c.kind == effect.Remove:
		return now.kind != absent
	}
	return true
}

// evident reports whether the system call shows in the state of its path.
func (c *change) evident(now state) bool {
	switch {
	case c.crowded:
		return false
	case now.id != c.before.id: // a file has its name a moment before it counts as open
		return now.kind != regular || now.size > 0
	case c.kind == effect.Write:
		return now.size != c.before.size || now.modified != c.before.modified
	}
	return c.kind == effect.Attributes && (now.mode != c.before.mode || now.changed != c.before.changed)
}
