// Package fold turns a session's events into a conversation: prompts, answers
// and calls in order, the run that is active, and the questions that wait.
//
// Every client uses it, so that they agree on what a retry, a rewind or a
// sub-task means, and differ only in how they show it. One that draws a screen
// reads the Items. One that can only print reads the Changes.
//
// The rules are also kept as data, in testdata/cases.json, for a client in
// another language to pass.
package fold

import (
	"slices"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

// Conversation is a session as its events have told it. The zero value is
// empty and ready. It serves one goroutine at a time.
type Conversation struct {
	// Items are in order, with the void ones among them.
	Items []*Item
	// Cursor is the point from which to watch for more.
	Cursor uint64

	// Active is the run that is working or parked, or nil.
	Active *v1.Run
	// Queued are the runs that wait for their turn.
	Queued []*v1.Run
	// Questions wait for an answer, oldest first. Sub-tasks can each have one.
	Questions []*v1.ToolApprovalRequest
	// Usage is the report of the latest call to the model.
	Usage *v1.UsageReport

	calls      map[string]*Item // by the call's id
	streaming  []*Item          // the answers and thinking whose message has not ended
	plan       *Item            // the latest, which alone counts
	delegating []*Item          // the calls of the active run that have sub-tasks
	rewinds    []rewind
	changes    []Change // of the event being applied
}

// Apply takes the next event of a watch, and returns what it changed. An event
// that was applied before changes nothing, so watches may overlap. One of an
// unknown kind only moves the cursor.
func (c *Conversation) Apply(e *v1.RunStreamEvent) []Change {
	if e.GetCursor() <= c.Cursor {
		return nil
	}
	return c.Recall(e)
}

// Recall is Apply for the events of a transcript, where the parts of a message share a cursor.
func (c *Conversation) Recall(e *v1.RunStreamEvent) []Change {
	c.Cursor = e.Cursor
	c.changes = nil
	switch event := e.Event.(type) {
	case *v1.RunStreamEvent_Status:
		c.setRun(e, event.Status)
	case *v1.RunStreamEvent_Usage:
		c.Usage = event.Usage
		c.report(Change{What: UsageChanged})
	case *v1.RunStreamEvent_Rewind:
		c.rewind(rewind{at: e.Cursor, to: event.Rewind.Cursor})

	case *v1.RunStreamEvent_Prompt:
		c.add(e, Prompt, event.Prompt.Text).Prompt = event.Prompt
	case *v1.RunStreamEvent_Text:
		c.addPiece(e, Answer, event.Text)
	case *v1.RunStreamEvent_Thinking:
		c.addPiece(e, Thinking, event.Thinking)
	case *v1.RunStreamEvent_Discard:
		c.discard(attempt{event.Discard.MessageId.GetUlid(), event.Discard.Attempt})
	case *v1.RunStreamEvent_MessageEnd:
		c.endMessage(event.MessageEnd.MessageId.GetUlid())

	case *v1.RunStreamEvent_ToolProposal:
		c.call(e, event.ToolProposal.CallId).Call.Proposal = event.ToolProposal
	case *v1.RunStreamEvent_ApprovalRequest:
		c.ask(e, event.ApprovalRequest)
	case *v1.RunStreamEvent_ToolDecision:
		c.decide(event.ToolDecision)
	case *v1.RunStreamEvent_ToolStart:
		c.start(c.call(e, event.ToolStart.CallId))
	case *v1.RunStreamEvent_ToolOutput:
		c.grow(c.call(e, event.ToolOutput.CallId), event.ToolOutput.Text)
	case *v1.RunStreamEvent_ToolResult:
		it := c.call(e, event.ToolResult.CallId)
		it.Call.Delegated = false // if it seemed so, its proposal is on an older page
		c.finish(it, event.ToolResult)

	case *v1.RunStreamEvent_Subtask:
		c.setSubtask(e, event.Subtask)

	case *v1.RunStreamEvent_Plan:
		it := c.add(e, Plan, "")
		it.Plan = event.Plan
		c.setPlan(it)
	case *v1.RunStreamEvent_Compaction:
		c.add(e, Summary, event.Compaction.Summary).Summary = event.Compaction
	case *v1.RunStreamEvent_CompactionUndo:
		c.add(e, Note, "The summary was undone.")
	case *v1.RunStreamEvent_Blanking:
		c.add(e, Note, "Old tool output was cleared to make room. The model can read it again.")
	case *v1.RunStreamEvent_Exclusion:
		c.add(e, Note, "Left out for the model: "+event.Exclusion.Reason).Warning = true
	case *v1.RunStreamEvent_Log:
		c.add(e, Note, event.Log.Text).Warning = event.Log.Level == v1.LogLevel_LOG_LEVEL_WARNING
	}
	return c.changes
}

// Trim forgets the items that no event will add to. A client that has printed
// them calls it, so that its memory does not grow with the run.
func (c *Conversation) Trim() {
	c.Items = slices.DeleteFunc(c.Items, func(it *Item) bool {
		if slices.Contains(c.delegating, it) { // one in the background has a result before it ends
			return false
		}
		if !it.open && it.Kind == Call && c.calls[it.Call.ID.GetUlid()] == it {
			delete(c.calls, it.Call.ID.GetUlid())
		}
		return !it.open
	})
}

func (c *Conversation) report(change Change) {
	if change.Item != nil {
		change.Item.Version++
	}
	c.changes = append(c.changes, change)
}

func (c *Conversation) add(e *v1.RunStreamEvent, kind Kind, text string) *Item {
	it := &Item{Kind: kind, Cursor: e.Cursor, RunID: e.RunId.GetUlid()}
	it.text.WriteString(text)
	c.Items = append(c.Items, it)
	c.report(Change{What: Added, Item: it})
	return it
}

func (c *Conversation) grow(it *Item, piece string) {
	it.text.WriteString(piece)
	c.report(Change{What: Grew, Item: it, Piece: piece})
}

// addPiece continues the latest part of the piece's attempt, if that is of the
// same kind. What else arrives meanwhile, such as a note, does not split an answer.
func (c *Conversation) addPiece(e *v1.RunStreamEvent, kind Kind, piece *v1.TextPiece) {
	from := attempt{piece.MessageId.GetUlid(), piece.Attempt}
	var latest *Item
	for _, it := range c.streaming {
		if it.attempt == from {
			latest = it
		}
	}
	if latest == nil || latest.Kind != kind {
		latest = c.add(e, kind, "")
		latest.attempt = from
		latest.open = true
		c.streaming = append(c.streaming, latest)
	}
	c.grow(latest, piece.Text)
}

func (c *Conversation) discard(void attempt) {
	for _, it := range c.streaming {
		if it.attempt == void {
			it.dropped = true
			it.open = false
			c.report(Change{What: Discarded, Item: it})
		}
	}
	c.streaming = slices.DeleteFunc(c.streaming, closed)
}

func (c *Conversation) endMessage(message string) {
	for _, it := range c.streaming {
		if it.attempt.message == message {
			it.open = false
		}
	}
	c.streaming = slices.DeleteFunc(c.streaming, closed)
	c.report(Change{What: MessageEnded})
}

func closed(it *Item) bool { return !it.open }

// setPlan makes a plan the one that counts, in place of the one that did.
func (c *Conversation) setPlan(plan *Item) {
	if c.plan != nil {
		c.plan.superseded = true
		c.plan.Version++
	}
	c.plan = plan
	if plan != nil {
		plan.superseded = false
		plan.Version++
	}
}
