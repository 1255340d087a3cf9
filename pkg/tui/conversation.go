package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/output"
	"github.com/palyra/palyra/pkg/tui/rich"
)

// conversation is a session as its events have told it.
type conversation struct {
	blocks []*block
	calls  map[string]*block // by the call's id
	older  string            // the token of the page before the first block
	typed  string            // the latest prompt, if it came from a TUI
	plan   *block            // the latest, which alone is shown

	active   *v1.Run
	queued   []*v1.Run
	approval *v1.ToolApprovalRequest
	usage    *v1.UsageReport // of the latest model call
}

func newConversation() *conversation { return &conversation{calls: map[string]*block{}} }

// conversationOf returns a page of the past, in which no run is active.
func conversationOf(page *v1.GetTranscriptResponse) *conversation {
	c := newConversation()
	for _, e := range page.Events {
		c.apply(e)
	}
	c.older, c.active, c.queued, c.approval = page.NextPageToken, nil, nil, nil
	return c
}

func (c *conversation) add(e *v1.RunStreamEvent, kind kind, body string) *block {
	b := &block{kind: kind, cursor: e.Cursor}
	b.body.WriteString(body)
	c.blocks = append(c.blocks, b)
	return b
}

func (c *conversation) apply(e *v1.RunStreamEvent) {
	switch event := e.Event.(type) {
	case *v1.RunStreamEvent_Status:
		c.setRun(e, event.Status)
	case *v1.RunStreamEvent_Prompt:
		c.addPrompt(e, event.Prompt)
	case *v1.RunStreamEvent_Text:
		c.addPiece(e, answerBlock, event.Text)
	case *v1.RunStreamEvent_Thinking:
		c.addPiece(e, thinkingBlock, event.Thinking)
	case *v1.RunStreamEvent_Discard:
		void := attempt{event.Discard.MessageId.GetUlid(), event.Discard.Attempt}
		c.hide(func(b *block) bool { return b.attempt == void })
	case *v1.RunStreamEvent_Rewind:
		c.hide(func(b *block) bool { return b.cursor > event.Rewind.Cursor })
	case *v1.RunStreamEvent_Usage:
		c.usage = event.Usage
	case *v1.RunStreamEvent_Log:
		if c.add(e, noteBlock, event.Log.Text).style = rich.Muted; event.Log.Level == v1.LogLevel_LOG_LEVEL_WARNING {
			c.last().style = rich.Amber
		}
	case *v1.RunStreamEvent_Plan:
		c.plan.hide()
		c.plan = c.add(e, planBlock, "")
		c.plan.tasks = event.Plan.Items
	case *v1.RunStreamEvent_Compaction:
		c.add(e, summaryBlock, event.Compaction.Summary).title = fmt.Sprintf("Summarized %d messages · %s → %s tokens",
			event.Compaction.SummarizedMessages, output.Count(event.Compaction.TokensBefore), output.Count(event.Compaction.TokensAfter))
	case *v1.RunStreamEvent_CompactionUndo:
		c.add(e, noteBlock, "The summary was undone.").style = rich.Muted
	case *v1.RunStreamEvent_Exclusion:
		c.add(e, noteBlock, "Left out for the model: "+event.Exclusion.Reason).style = rich.Amber
	default:
		c.applyToCall(e)
	}
}

func (c *conversation) last() *block {
	if len(c.blocks) == 0 {
		return nil
	}
	return c.blocks[len(c.blocks)-1]
}

func (c *conversation) hide(void func(*block) bool) {
	for _, b := range c.blocks {
		if void(b) {
			b.hide()
		}
	}
}

func (c *conversation) addPrompt(e *v1.RunStreamEvent, prompt *v1.MessageEnvelope) {
	if prompt.Origin.GetAutomatic() {
		c.add(e, noteBlock, prompt.Text).style = rich.Muted
		return
	}
	if c.typed = ""; prompt.Origin.GetChannel() == v1.Channel_CHANNEL_TUI {
		c.typed = prompt.Text
	}
	c.add(e, promptBlock, prompt.Text).title = attachmentNames(prompt.Attachments)
}

func attachmentNames(all []*v1.Attachment) string {
	var names []string
	for _, a := range all {
		names = append(names, "+ "+a.Name)
	}
	return strings.Join(names, "  ")
}

func (c *conversation) addPiece(e *v1.RunStreamEvent, kind kind, piece *v1.TextPiece) {
	from := attempt{piece.MessageId.GetUlid(), piece.Attempt}
	if b := c.last(); b != nil && b.kind == kind && b.attempt == from {
		b.body.WriteString(piece.Text)
		b.touch()
		return
	}
	c.add(e, kind, piece.Text).attempt = from
}

func (c *conversation) setRun(e *v1.RunStreamEvent, run *v1.Run) {
	same := func(r *v1.Run) bool { return r.GetId().GetUlid() == run.Id.GetUlid() }
	if run.State == v1.RunState_RUN_STATE_QUEUED {
		if !slices.ContainsFunc(c.queued, same) {
			c.queued = append(c.queued, run)
		}
		return
	}
	c.queued = slices.DeleteFunc(c.queued, same)
	ended := client.Ended(run.State)
	if ended && c.active != nil && !same(c.active) || run.State == v1.RunState_RUN_STATE_MERGED {
		return // it never left the queue
	}
	if c.active = run; run.State != v1.RunState_RUN_STATE_WAITING_APPROVAL {
		c.approval = nil
	}
	if ended {
		c.active = nil
	}
	switch run.State {
	case v1.RunState_RUN_STATE_FAILED:
		c.add(e, noteBlock, run.Message).style = rich.Red
	case v1.RunState_RUN_STATE_ABORTED:
		if run.StartTime != nil {
			c.add(e, noteBlock, "Interrupted.").style = rich.Amber
		}
	case v1.RunState_RUN_STATE_LIMITED, v1.RunState_RUN_STATE_PARKED, v1.RunState_RUN_STATE_DONE:
		if run.Message != "" {
			c.add(e, noteBlock, run.Message).style = rich.Amber
		}
	}
}

// callBlock returns a call's block, making it if the call's beginning is on an older page.
func (c *conversation) callBlock(e *v1.RunStreamEvent, id *v1.CanonicalId) *block {
	b := c.calls[id.GetUlid()]
	if b == nil {
		b = c.add(e, toolBlock, "")
		c.calls[id.GetUlid()] = b
	}
	b.touch()
	return b
}

func (c *conversation) applyToCall(e *v1.RunStreamEvent) {
	switch event := e.Event.(type) {
	case *v1.RunStreamEvent_ToolProposal:
		c.callBlock(e, event.ToolProposal.CallId).call.proposal = event.ToolProposal
	case *v1.RunStreamEvent_ApprovalRequest: // a sub-task's has no block, and never gets a result here
		c.approval = event.ApprovalRequest
	case *v1.RunStreamEvent_ToolDecision:
		if event.ToolDecision.ApprovalId.GetUlid() == c.approval.GetApprovalId().GetUlid() {
			c.approval = nil
		}
	case *v1.RunStreamEvent_ToolStart:
		c.callBlock(e, event.ToolStart.CallId).call.started = true
	case *v1.RunStreamEvent_ToolOutput:
		c.callBlock(e, event.ToolOutput.CallId).body.WriteString(event.ToolOutput.Text)
	case *v1.RunStreamEvent_ToolResult:
		b := c.callBlock(e, event.ToolResult.CallId)
		b.call.result = event.ToolResult
		b.body.Reset()
		b.body.WriteString(event.ToolResult.Text)
	}
}

// prepend puts an older page first, and returns how many blocks it has.
func (c *conversation) prepend(older *conversation) int {
	for id, b := range older.calls {
		if rest := c.calls[id]; rest != nil { // the page's end split this call
			rest.call.proposal = cmp.Or(rest.call.proposal, b.call.proposal)
			rest.touch()
			b.hide()
		} else {
			c.calls[id] = b
		}
	}
	if c.plan == nil {
		c.plan = older.plan
	} else {
		older.plan.hide()
	}
	c.blocks, c.older = append(older.blocks, c.blocks...), older.older
	return len(older.blocks)
}

func (c *conversation) lastAnswer() string {
	for _, b := range slices.Backward(c.blocks) {
		if b.kind == answerBlock {
			return b.body.String()
		}
	}
	return ""
}
