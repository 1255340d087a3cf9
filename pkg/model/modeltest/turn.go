package modeltest

import (
	"net/http"
	"time"
)

// Turn is one scripted answer. The zero value is an empty answer.
type Turn struct {
	Thinking string
	Text     string
	// Deltas is how many pieces Text arrives in, at most one for each
	// character. Zero means one.
	Deltas int
	Calls  []Call
	Stop   Stop
	// Usage defaults to a token for every four bytes.
	Usage *Usage

	// Status, if set, is sent in place of an answer, with Body, or else with
	// Message in the protocol's error shape. Without a Status, Body is sent as the stream.
	Status  int
	Message string
	Body    string
	Header  http.Header
	// Overflow refuses the request as too long for the context window.
	Overflow bool

	// Fault strikes after the text, and halfway through the last call's arguments.
	Fault Fault
	// Drip is a pause before each event.
	Drip time.Duration
	// OnText is called as the first piece of Text is written.
	OnText func()
	// Hold delays the whole response, headers too, until it is closed.
	Hold <-chan struct{}
	// HoldEnd delays the end of the response, from where a Fault would strike, until it is closed.
	HoldEnd <-chan struct{}
}

// PatchItem, as the name of a Call over Responses, makes it a call of that API's own apply_patch tool. Its Input is the operation.
const PatchItem = "apply_patch_call"

// Call is a tool call, scripted or found in a request.
type Call struct {
	// ID is made up if it is empty.
	ID   string
	Name string
	// Input is JSON, sent as it stands.
	Input string
}

// Stop is an unusual end to a turn.
type Stop string

// The ways to stop. By default the turn ends, or asks for its calls.
const (
	MaxTokens Stop = "max_tokens"
	Refusal   Stop = "refusal"
	Pause     Stop = "pause_turn" // Anthropic only
)

// Usage counts tokens. Input includes CacheRead and CacheWrite.
type Usage struct{ Input, CacheRead, CacheWrite, Output, Thinking int }

// Fault is a way for a stream to go wrong.
type Fault int

// The faults.
const (
	Cut         Fault = iota + 1 // the body ends cleanly, without the last events
	Reset                        // the connection is dropped
	Stall                        // only keep-alives follow, until the client leaves
	Garbage                      // an event that is not JSON
	StreamError                  // the protocol's error event, saying Message or that the server is overloaded
)
