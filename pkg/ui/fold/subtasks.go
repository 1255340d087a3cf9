package fold

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/client"
)

// Subtask is a run below this session's, at its place in a tree.
type Subtask struct {
	*v1.Subtask
	// Depth is 0 for the one that a call started, 1 for those that this one started, and so on.
	Depth int
}

// Name returns what to call it: its title, after its agent if it has one.
func (s Subtask) Name() string {
	if s.Role != "" {
		return s.Role + ": " + s.Title
	}
	return s.Title
}

// Status returns in a few words what it does, or how it ended.
func (s Subtask) Status() string {
	switch {
	case s.State == v1.RunState_RUN_STATE_RUNNING && s.Activity != "":
		return s.Activity
	case NeedsPerson(s.State):
		return "waits for you"
	}
	return output.Word(s.State)
}

// Line returns it as a line of plain text, indented to its place in the tree.
func (s Subtask) Line() string {
	return strings.Repeat("  ", s.Depth) + text.Line(s.Name(), 80) + " · " + text.Line(s.Status(), 100)
}

// setSubtask puts a sub-task into the tree of the call that it comes from: after its parent, and the others below that.
func (c *Conversation) setSubtask(e *v1.RunStreamEvent, news *v1.Subtask) {
	is := func(id *v1.CanonicalId) func(Subtask) bool {
		return func(s Subtask) bool { return s.RunId.GetUlid() == id.GetUlid() }
	}
	var it *Item
	if news.ParentId.GetUlid() == e.RunId.GetUlid() {
		it = c.call(e, news.RunId)
	} else if at := slices.IndexFunc(c.delegating, func(it *Item) bool { return slices.ContainsFunc(it.Call.Subtasks, is(news.ParentId)) }); at >= 0 {
		it = c.delegating[at]
	} else {
		return // its parent is on an older page
	}
	tree := it.Call.Subtasks
	if len(tree) == 0 {
		c.delegating = append(c.delegating, it)
	}
	at := slices.IndexFunc(tree, is(news.RunId))
	if at < 0 {
		parent, depth := slices.IndexFunc(tree, is(news.ParentId)), 0
		if parent >= 0 {
			depth = tree[parent].Depth + 1
		}
		for at = parent + 1; at < len(tree) && tree[at].Depth >= depth; {
			at++
		}
		tree = slices.Insert(tree, at, Subtask{Depth: depth})
	}
	tree[at].Subtask = news
	it.Call.Subtasks = tree
	c.report(Change{What: SubtaskChanged, Item: it, Subtask: tree[at]})
}

// endSubtasks follows the end of the active run, which aborts those that are left and is told no more of them.
func (c *Conversation) endSubtasks() {
	for _, it := range c.delegating {
		for i, s := range it.Call.Subtasks {
			if !client.Ended(s.State) {
				it.Call.Subtasks[i].Subtask = proto.CloneOf(s.Subtask)
				it.Call.Subtasks[i].State = v1.RunState_RUN_STATE_ABORTED
				it.Version++
			}
		}
	}
	c.delegating = nil
}
