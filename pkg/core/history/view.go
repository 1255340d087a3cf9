// Package history is the view of a session's journal that the model gets.
package history

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/store/artifact"
	"github.com/palyra/palyra/pkg/store/journal"
)

// Cipher keeps the original of a message that had a secret masked.
type Cipher interface {
	Seal(aad, plain []byte) ([]byte, error)
	Open(aad, sealed []byte) ([]byte, error)
}

// The same for every session, since a branch copies sealed messages.
const sealedFor = "palyra journal message"

// Source loads views.
type Source struct {
	Journal   *journal.Journal
	Artifacts artifact.Store
	Cipher    Cipher
}

// View is a conversation: a summary of its older part, if it was compacted, and
// the events since. It is not safe for concurrent use.
type View struct {
	// Summary is the event of the compaction in force, or nil.
	Summary *v1.RunStreamEvent
	// Events are those of class journal.Conversation, oldest first.
	Events []*v1.JournalEvent

	source  Source
	session ids.ID
	files   map[string][]model.Part // artifacts that have been read
}

// Load returns a session's conversation. It reads back only as far as the
// compaction in force keeps, so the cost follows the size of the context and
// not that of the session.
func (s Source) Load(ctx context.Context, session ids.ID) (*View, error) {
	v := &View{source: s, session: session, files: map[string][]model.Part{}}
	var undone []uint64
	err := s.Journal.Back(ctx, session, journal.End, journal.Conversation, func(e *v1.JournalEvent) bool {
		if e.Event.Cursor < v.Summary.GetCompaction().GetKeepFrom() {
			return false
		}
		switch event := e.Event.Event.(type) {
		case *v1.RunStreamEvent_CompactionUndo:
			undone = append(undone, event.CompactionUndo.Cursor)
		case *v1.RunStreamEvent_Compaction:
			if v.Summary == nil && !slices.Contains(undone, e.Event.Cursor) {
				v.Summary = e.Event
			}
		}
		v.Events = append(v.Events, e)
		return true
	})
	slices.Reverse(v.Events)
	return v, err
}

// With returns the view that a compaction would give.
func (v *View) With(c *v1.Compaction) *View {
	after := *v
	after.Summary = &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Compaction{Compaction: c}}
	after.Events = slices.DeleteFunc(slices.Clone(v.Events), func(e *v1.JournalEvent) bool { return e.Event.Cursor < c.KeepFrom })
	return &after
}

// Cursor returns the cursor of the conversation's last event, or zero.
func (v *View) Cursor() uint64 {
	if len(v.Events) == 0 {
		return 0
	}
	return v.Events[len(v.Events)-1].Event.Cursor
}

// Last returns the latest prompt, message or result, or nil.
func (v *View) Last() *v1.JournalEvent {
	for _, e := range slices.Backward(v.Events) {
		if isItem(e) {
			return e
		}
	}
	return nil
}

// isItem reports whether the model sees e: a prompt, its own message, or a result.
func isItem(e *v1.JournalEvent) bool {
	result := e.Event.GetToolResult()
	return e.Message != nil || e.Event.GetPrompt() != nil || result != nil && !result.Aside
}

// Call is a tool call that has no result yet, with how far it has got.
type Call struct {
	// ModelCall has the arguments as the model wrote them, secrets and all.
	*v1.ModelCall
	Asked    *v1.ToolApprovalRequest
	Decision *v1.ToolDecision
	Start    *v1.ToolStart
	// Purpose is set for a call that Palyra makes, of which the model knows nothing.
	Purpose string
}

// Follow notes in a call of Palyra's own how far it has got, and returns its result if it has one.
func (v *View) Follow(c *Call) *v1.ToolResult {
	for _, e := range v.Events {
		if c.note(e.Event) {
			return e.Event.GetToolResult()
		}
	}
	return nil
}

// Pending returns the calls of the latest message that have no result.
func (v *View) Pending() []*Call {
	at := len(v.Events) - 1
	for at >= 0 && v.Events[at].Message == nil && v.Events[at].Event.GetPrompt() == nil {
		at--
	}
	if at < 0 || v.Events[at].Message == nil { // a call from before a prompt must never run
		return nil
	}
	var calls []*Call
	original, err := v.original(v.Events[at])
	for _, part := range original.Parts {
		if call := part.GetCall(); call != nil {
			if err != nil {
				call = &v1.ModelCall{Id: call.Id, Tool: call.Tool, Input: call.Input, Malformed: err.Error()}
			}
			calls = append(calls, &Call{ModelCall: call})
		}
	}
	for _, e := range v.Events[at+1:] {
		calls = slices.DeleteFunc(calls, func(c *Call) bool { return c.note(e.Event) })
	}
	return calls
}

// note takes in an event that may be about c, and reports whether it ends c.
func (c *Call) note(e *v1.RunStreamEvent) bool {
	switch ids.Of(c.Id) {
	case ids.Of(e.GetApprovalRequest().GetProposal().GetCallId()):
		c.Asked, c.Decision = e.GetApprovalRequest(), nil
	case ids.Of(e.GetToolDecision().GetCallId()):
		c.Decision = e.GetToolDecision()
	case ids.Of(e.GetToolStart().GetCallId()):
		c.Start = e.GetToolStart()
	case ids.Of(e.GetToolResult().GetCallId()):
		return true
	}
	return false
}

// original returns e's message as the model wrote it. With an error it returns
// the masked one.
func (v *View) original(e *v1.JournalEvent) (*v1.ModelMessage, error) {
	if len(e.Sealed) == 0 {
		return e.Message, nil
	}
	message := new(v1.ModelMessage)
	data, err := v.source.Cipher.Open([]byte(sealedFor), e.Sealed)
	if err == nil {
		err = proto.Unmarshal(data, message)
	}
	if err != nil {
		return e.Message, fmt.Errorf("the call holds a secret that cannot be decrypted: %w", err)
	}
	return message, nil
}

// Seal encrypts the original of a message, for JournalEvent.Sealed.
func (s Source) Seal(original *v1.ModelMessage) ([]byte, error) {
	data, err := proto.Marshal(original)
	if err != nil {
		return nil, err
	}
	return s.Cipher.Seal([]byte(sealedFor), data)
}
