package fold

import (
	"cmp"
	"strings"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

// Kind is the sort of an item.
type Kind string

// The kinds of item.
const (
	Prompt   Kind = "prompt"
	Answer   Kind = "answer"
	Thinking Kind = "thinking"
	Call     Kind = "call"
	Plan     Kind = "plan"
	Summary  Kind = "summary" // what a compaction left the model of older messages
	Note     Kind = "note"    // something that Palyra has to say, such as a retry
	Outcome  Kind = "outcome" // why a run stopped, unless it simply finished
)

// Item is one entry of a conversation. Only its Conversation changes it.
type Item struct {
	Kind Kind
	// Cursor is that of the event that began it.
	Cursor uint64
	// RunID is the run that it belongs to, if any.
	RunID string
	// Version grows with each change, so that a drawing of the item can be kept until then.
	Version int

	// Each of these is set for the kind of its name.
	Prompt  *v1.MessageEnvelope
	Call    ToolCall
	Plan    *v1.Plan
	Summary *v1.Compaction
	Outcome *v1.Run
	// Warning marks a note which says that something is not as it should be.
	Warning bool

	text    strings.Builder
	attempt attempt
	open    bool // more events for it are expected

	// The reasons for which an item does not count. A later rewind can undo the last two.
	dropped, rewound, superseded bool
}

// attempt names one try at a message of the model.
type attempt struct {
	message string
	number  int32
}

// Text returns what the item says. For a call that is its output so far, and then its result.
func (it *Item) Text() string { return it.text.String() }

// Void reports whether the item is no longer part of the conversation. It
// keeps its index, so that a reader who has scrolled keeps their place.
func (it *Item) Void() bool { return it.dropped || it.rewound || it.superseded }

// CallState is how far a call has got.
type CallState string

// The states of a call.
const (
	Proposed  CallState = "proposed"
	Running   CallState = "running"
	Succeeded CallState = "succeeded"
	Failed    CallState = "failed" // or was denied, or exited with another code than 0
)

// ToolCall is what is known of a call. Its Proposal is nil while that is on a page which has not been loaded.
type ToolCall struct {
	ID       *v1.CanonicalId
	Proposal *v1.ToolProposal
	Decision *v1.ToolDecision
	Started  bool
	Result   *v1.ToolResult
	// Delegated marks the call of a sub-task. This session sees only its
	// question, so the answer to that stands for its result.
	Delegated bool
	// Subtasks are the run that it started, and then all below that, each after its parent.
	Subtasks []Subtask
}

// State returns how far the call has got.
func (c *ToolCall) State() CallState {
	switch {
	case c.Result.GetFailed(), c.Result.GetExitCode() != 0:
		return Failed
	case c.Result != nil:
		return Succeeded
	case c.Started:
		return Running
	}
	return Proposed
}

// Name returns what to show the call as: its purpose if Palyra made it, or else its tool.
func (c *ToolCall) Name() string { return cmp.Or(c.Proposal.GetPurpose(), c.Tool()) }

// Took returns how long the call ran, or 0 if that is not known. The result of one that delegates
// has only the last of its waits for the sub-task.
func (c *ToolCall) Took() time.Duration {
	if c.Tool() == "delegate" {
		return 0
	}
	return c.Result.GetDuration().AsDuration()
}

// Tool returns the name of the tool.
func (c *ToolCall) Tool() string {
	if c.Proposal != nil {
		return c.Proposal.Tool
	}
	return c.Result.GetTool()
}

// What is the sort of a change.
type What int

// The changes. All but the last four have an Item.
const (
	Added          What = iota + 1 // an item is new; what streams into it follows as Grew
	Grew                           // an answer, thinking or a call's output got another Piece
	Discarded                      // an answer or thinking is void, and the model tries again
	Asked                          // a call needs a person's answer
	Decided                        // a call was allowed or denied
	Started                        // a call began to run
	Finished                       // a call has its result
	SubtaskChanged                 // a Subtask of a call has a new state, or has begun a call of its own

	MessageEnded // the model's message is complete
	RunChanged   // Run has a new state
	UsageChanged // Conversation.Usage is new
	Rewound      // any item may have become void, or have come back
)

// Change is what an event did, for a client that prints as it goes.
type Change struct {
	What    What
	Item    *Item
	Piece   string
	Run     *v1.Run
	Subtask Subtask
}
