package fold

import (
	"slices"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

// Of returns the conversation on a page of a transcript. A transcript stops
// before the active run, so a watch from its Cursor tells all of that run.
func Of(page *v1.GetTranscriptResponse) *Conversation {
	c := new(Conversation)
	for _, e := range page.Events {
		c.Recall(e)
	}
	c.Cursor = page.Cursor
	c.Active = nil
	c.Queued = nil
	c.Questions = nil
	return c
}

// Prepend puts the page before the first item in front, and returns how many items that added.
func (c *Conversation) Prepend(page *v1.GetTranscriptResponse) int {
	older := Of(page)
	for id, begun := range older.calls {
		rest := c.calls[id]
		if rest == nil {
			c.index(begun)
			continue
		}
		// The edge of the page split this call. It stays where the reader has seen it.
		if begun.Call.Proposal != nil {
			rest.Call.Proposal = begun.Call.Proposal
		}
		if len(rest.Call.Subtasks) == 0 {
			rest.Call.Subtasks = begun.Call.Subtasks
		}
		rest.Version++
		begun.dropped = true
	}
	if c.plan == nil {
		c.plan = older.plan
	} else {
		older.setPlan(nil)
	}
	c.Items = append(older.Items, c.Items...)
	return len(older.Items)
}

// rewind is an event, at a cursor, that put the conversation back as it was at another.
type rewind struct{ at, to uint64 }

// rewind works out again which items count. It may go to a point that an
// earlier rewind left behind, which is how a rollback is undone, and then items
// come back. A transcript holds none of those, so a client that began with one
// loads it again.
func (c *Conversation) rewind(latest rewind) {
	c.rewinds = append(c.rewinds, latest)
	var inForce []rewind
	end := latest.at
	for _, r := range slices.Backward(c.rewinds) {
		if r.at <= end {
			inForce = append(inForce, r)
			end = r.to
		}
	}
	var plan *Item
	for _, it := range c.Items {
		rewound := slices.ContainsFunc(inForce, func(r rewind) bool { return r.to < it.Cursor && it.Cursor < r.at })
		if rewound != it.rewound {
			it.rewound = rewound
			it.Version++
		}
		if it.Kind == Plan && !rewound {
			plan = it
		}
	}
	c.setPlan(plan)
	c.Usage = nil
	c.report(Change{What: Rewound})
}
