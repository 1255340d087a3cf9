// Package model talks to language models: one adapter for each wire protocol,
// vendors described as data, and the retries and fallbacks around a call.
package model

import "encoding/json"

// Role says who wrote a Message. Tool results are parts of user messages.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// Message is one turn of a conversation, in no vendor's shape.
type Message struct {
	Role  Role
	Parts []Part
	// Model is the "provider/model" that wrote an assistant message. Replay
	// data and wire ids go back only to that model.
	Model string
}

// PartKind says which fields of a Part are set.
type PartKind int

// The kinds of Part.
const (
	TextPart     PartKind = iota // Text
	ThinkingPart                 // Text, which may be empty
	ImagePart                    // Image
	CallPart                     // Call
	ResultPart                   // Result
)

// Part is one block of a Message.
type Part struct {
	Kind   PartKind
	Text   string
	Image  *Image
	Call   *ToolCall
	Result *ToolResult
	// Replay is what the adapter needs to send this part back as it came: a
	// signature, encrypted reasoning, a phase. Callers store it unread. A
	// thinking part without it is left out where the provider wants it signed.
	Replay json.RawMessage
}

// Image is a picture for the model to see.
type Image struct {
	MediaType string
	Data      []byte
}

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	// ID is Palyra's own id for the call, a ULID, unique whatever the provider sent.
	ID string
	// WireID is the provider's id for the call, which may be empty or repeated.
	WireID string
	Name   string
	// Input is always a JSON object: {} when the model sent none or a broken one.
	Input json.RawMessage
	// Malformed says what was wrong with the arguments that the model sent.
	// Such a call gets an error result and never runs.
	Malformed string
}

// ToolResult answers the ToolCall whose ID is CallID.
type ToolResult struct {
	CallID  string
	Text    string
	Images  []Image
	IsError bool
}

// ToolSpec offers a tool to the model.
type ToolSpec struct {
	Name        string
	Description string
	Schema      json.RawMessage
}

// Example is a request, and how to go about it.
type Example struct {
	Request string
	Steps   []Step
	// Answer may be empty, and then the example ends with its last call.
	Answer string
}

// Step is a call in an Example. Input is JSON.
type Step struct{ Tool, Input, Result string }

// Request is one call to a model.
type Request struct {
	System   string
	Messages []Message
	Tools    []ToolSpec
	// Examples are shown only to a model whose template has no tools, since it may never have seen a call.
	Examples []Example
	// CacheKey groups requests that share a prefix, such as those of one session.
	CacheKey string
	// MaxOutputTokens lowers the model's own limit. Zero keeps that limit.
	MaxOutputTokens int
	// Turn is how many assistant turns the session has had. It picks the line
	// of a replay file.
	Turn int
}

// Stop says why a model ended its turn.
type Stop string

// The reasons to stop.
const (
	StopEnd       Stop = "end"        // the answer is complete
	StopTools     Stop = "tools"      // the message has calls to run
	StopMaxTokens Stop = "max_tokens" // cut by the output limit; a cut call is dropped
	StopPause     Stop = "pause"      // send the history again to go on
	StopRefusal   Stop = "refusal"    // the model or a filter declined
)

// Usage counts the tokens of one call.
type Usage struct {
	Input      int64 // all input, cached or not
	CacheRead  int64 // the part of Input read from the cache
	CacheWrite int64 // the part of Input written to the cache
	Output     int64 // all output, thinking included
	Thinking   int64 // the part of Output spent on thinking, where reported
	// Estimated says that the server did not count these tokens, or not all of them.
	Estimated bool
	// CostUSD is nil when the model's price is unknown.
	CostUSD *float64
}

// Response is a model's finished turn.
type Response struct {
	Message Message
	Stop    Stop
	Usage   Usage
}

// EventKind says what an Event reports.
type EventKind int

// The kinds of Event.
const (
	TextEvent     EventKind = iota // Text is more of the answer
	ThinkingEvent                  // Text is more thinking
	RetryEvent                     // the attempt so far is void; Text says why, and what comes next
	NoticeEvent                    // Text is something that the user should know
	ProgressEvent                  // Text says what the model is busy with, after a while with nothing to show
)

// Event is progress during a call.
type Event struct {
	Kind EventKind
	Text string
	// Spent is what a void attempt has used, on a RetryEvent.
	Spent Usage
}
