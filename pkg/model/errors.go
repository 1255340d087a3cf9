package model

import (
	"errors"
	"fmt"
	"time"
)

// The ways in which Resolve fails. The errors that wrap them say what to do.
var (
	ErrNoModel = errors.New(`no model is set up. Do one of these:
  - export a key: ANTHROPIC_API_KEY, OPENAI_API_KEY, OPENROUTER_API_KEY or GEMINI_API_KEY
  - start Ollama, LM Studio or a llama.cpp server, with a model loaded
  - put llama-server (llama.cpp) on your PATH, and Palyra runs a model itself
  - name any other server with OPENAI_BASE_URL and --model openai/MODEL
  - run "palyra demo" to see a recorded run, which needs no model`)
	ErrNoCredential = errors.New("no credential")
	ErrUnknownModel = errors.New("unknown model")
)

// DownloadNeededError says that a local model must be fetched first, with
// Router.Pull, once the user agrees.
type DownloadNeededError struct {
	// Name is what to pass to Pull.
	Name string
	// Bytes is zero if the size could not be learned.
	Bytes int64
}

func (e *DownloadNeededError) Error() string {
	size := ""
	if e.Bytes > 0 {
		size = fmt.Sprintf(" (%d MB)", (e.Bytes+999_999)/1_000_000)
	}
	return fmt.Sprintf("the model %s%s is not on this machine yet: run Palyra in a terminal to agree to the download, or set local.model to a GGUF file", e.Name, size)
}

// ErrorKind says what a caller can do about an Error.
type ErrorKind string

// The kinds of Error.
const (
	Overflow    ErrorKind = "overflow"    // the request does not fit the model's window
	Auth        ErrorKind = "auth"        // no credential was accepted
	Quota       ErrorKind = "quota"       // credit or quota is spent
	Rejected    ErrorKind = "rejected"    // the provider finds fault with the request
	Declined    ErrorKind = "declined"    // the provider's policy forbids the request
	Unavailable ErrorKind = "unavailable" // anything else, once retries are used up
)

// ItemRef points into Request.Messages.
type ItemRef struct{ Message, Part int }

// Error is a failed Generate. If the context ended, it wraps the context's error.
type Error struct {
	Kind ErrorKind
	// Message names the cause and the next step. It holds no key.
	Message string
	// Spent is what the last attempt has used. Earlier attempts
	// were reported by their RetryEvent.
	Spent Usage
	// Item is the part that a Rejected error points at, if any.
	Item *ItemRef
	// Image says that a Rejected error blames an image.
	Image bool

	cause   error
	retry   bool          // the same request may well succeed
	limited bool          // by a rate limit
	wait    time.Duration // as the server asked
	said    string        // the server's own words, in lower case
	advice  string        // replaces the usual next step
	server  serverKind    // what the server has shown itself to be
	noTools bool          // the server has shown that it gives the model no tools
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.cause }

// transient is a failure that is worth another attempt.
func transient(format string, args ...any) *Error {
	return &Error{Kind: Unavailable, Message: fmt.Sprintf(format, args...), retry: true}
}

// permanent is a failure that another attempt would repeat.
func permanent(kind ErrorKind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) advise(advice string) *Error {
	e.advice = advice
	return e
}
