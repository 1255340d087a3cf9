package fold

import (
	"slices"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

// Question returns the question to put to a person now, or nil: the one that
// the active run names, or else the oldest.
func (c *Conversation) Question() *v1.ToolApprovalRequest {
	if len(c.Questions) == 0 {
		return nil
	}
	named := slices.IndexFunc(c.Questions, withID(c.Active.GetApprovalId()))
	return c.Questions[max(named, 0)]
}

func withID(approval *v1.CanonicalId) func(*v1.ToolApprovalRequest) bool {
	return func(q *v1.ToolApprovalRequest) bool { return q.ApprovalId.GetUlid() == approval.GetUlid() }
}

// call returns the item of a call that is about to change. Any event of a call
// can be the first that is seen, since a page may begin anywhere.
func (c *Conversation) call(e *v1.RunStreamEvent, id *v1.CanonicalId) *Item {
	it := c.calls[id.GetUlid()]
	if it == nil {
		it = c.add(e, Call, "")
		it.Call.ID = id
		it.open = true
		c.index(it)
	}
	it.Version++
	return it
}

func (c *Conversation) index(call *Item) {
	if c.calls == nil {
		c.calls = map[string]*Item{}
	}
	c.calls[call.Call.ID.GetUlid()] = call
}

func (c *Conversation) ask(e *v1.RunStreamEvent, q *v1.ToolApprovalRequest) {
	if slices.ContainsFunc(c.Questions, withID(q.ApprovalId)) {
		return
	}
	c.Questions = append(c.Questions, q)
	it := c.call(e, q.Proposal.GetCallId())
	if it.Call.Proposal == nil {
		it.Call.Proposal = q.Proposal
		it.Call.Delegated = true
	}
	// A sub-task's question can be withdrawn and then put again.
	it.Call.Result = nil
	it.text.Reset()
	it.open = true
	c.report(Change{What: Asked, Item: it})
}

func (c *Conversation) decide(d *v1.ToolDecision) {
	c.Questions = slices.DeleteFunc(c.Questions, withID(d.ApprovalId))
	it := c.calls[d.CallId.GetUlid()]
	if it == nil {
		return
	}
	it.Call.Decision = d
	c.report(Change{What: Decided, Item: it})
	if it.Call.Delegated {
		c.finish(it, &v1.ToolResult{CallId: d.CallId, Tool: it.Call.Tool(), Failed: !d.Allowed, Text: d.Reason})
	}
}

// withdrawQuestions drops the questions that the run no longer waits on, though nobody answered them.
func (c *Conversation) withdrawQuestions() {
	withdrawn := c.Questions
	c.Questions = nil
	for _, q := range withdrawn {
		it := c.calls[q.Proposal.GetCallId().GetUlid()]
		if it != nil && it.Call.Delegated {
			const why = "The question was withdrawn."
			c.finish(it, &v1.ToolResult{CallId: it.Call.ID, Tool: it.Call.Tool(), Failed: true, Text: why})
		}
	}
}

// start begins a call's output afresh, because one that is safe to repeat starts again after a crash.
func (c *Conversation) start(it *Item) {
	it.Call.Started = true
	it.Call.Delegated = false
	it.Call.Result = nil
	it.text.Reset()
	c.report(Change{What: Started, Item: it})
}

func (c *Conversation) finish(it *Item, result *v1.ToolResult) {
	c.Questions = slices.DeleteFunc(c.Questions, func(q *v1.ToolApprovalRequest) bool {
		return q.Proposal.GetCallId().GetUlid() == it.Call.ID.GetUlid()
	})
	it.Call.Result = result
	it.text.Reset()
	it.text.WriteString(result.Text)
	it.open = false
	c.report(Change{What: Finished, Item: it})
}
