// Package tool says what a tool is. A tool validates a call and declares its
// effects; it decides nothing. Package gate decides, records, runs,
// redacts and bounds.
package tool

import (
	"context"
	"encoding/json"
	"io"
	"net/url"
	"time"

	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/effect"
)

// Spec is how a tool looks to the model. Every byte of a Spec that is not
// OnDemand is paid for on each request.
type Spec struct {
	Name        string
	Description string
	// Schema is a JSON Schema whose root is an object.
	Schema json.RawMessage
	// OnDemand keeps the tool out of the prompt: the model reaches it through
	// find_tools and call_tool.
	OnDemand bool
	// Forgiving says that arguments which are nearly right are mended. New sets it.
	Forgiving bool
}

// Tool is something that a model can call.
type Tool struct {
	Spec
	// Prepare validates a call and says what it would do. It changes nothing,
	// and runs again for the same call after an approval or a restart. Its
	// error is the call's result, so it should tell the model what to do.
	Prepare func(ctx context.Context, env *Env, input json.RawMessage) (*Action, error)
}

// Env is where and for whom a call runs.
type Env struct {
	Session, Run, Call ids.ID
	Principal          string
	// Agent is the agent's key in agents.toml.
	Agent string
	// Roots are the workspace's folders: absolute, with symlinks resolved.
	// Relative paths and commands start from the first.
	Roots []string
	// Origin, if the first root is a copy, is the folder that it was made from.
	Origin string
	// Enclosed keeps the run from the rest of a repository that a root is only a part of.
	Enclosed bool
	// Artifacts is the session's folder in Palyra's home for long output,
	// attachments and downloads. It may not exist yet. File tools may read it.
	Artifacts string
	// Path is the caller's PATH.
	Path string
	// Variables are those of the caller that commands get, and Readable more folders that they may read.
	Variables map[string]string
	Readable  []string
	// Hidden reports files whose content must stay out of a search, because
	// reading them needs approval or is denied. Nil hides nothing.
	Hidden func(path string) bool
	// Mask masks the secrets in text. The gate does so to all output, but a tool
	// that shortens a line calls this first, or it could cut one in two. It may be nil.
	Mask func(text string) string
	// Unmask replaces each redaction placeholder in text by the secret that it
	// stands for, and fails unless that secret occurs in original. Tools call it
	// on text that they match against a file or write to one. Nil changes nothing.
	Unmask func(text, original string) (string, error)
	// OwnApp returns the proxy through which to load a URL that one of the session's sandboxed jobs serves,
	// and nil for any other. Use ProxyFor, since it may be nil.
	OwnApp func(*url.URL) *url.URL
	// HeldFor returns how long the call has been held for a person's answer. It may be nil.
	HeldFor func() time.Duration
	// Outside finds a path that is not in the workspace, but that a sandboxed command could read. It
	// returns that with its symlinks resolved, and the readable folder that holds it. It may be nil.
	Outside func(name string) (root, path string, ok bool)
	// Temp is Outside for the temp folder of sandboxed commands, which file tools may write to as well. It may be nil.
	Temp func(name string) (root, path string, ok bool)
	// Routine is the one that started the run, if any, and Notify is where the run reports.
	Routine ids.ID
	Notify  string
	// Planning says that the run is in plan mode.
	Planning bool
	// Answered says that a person has said yes to the call's Question, and Answer holds their words.
	Answered bool
	Answer   string
}

// ProxyFor calls OwnApp, if there is one.
func (e *Env) ProxyFor(u *url.URL) *url.URL {
	if e == nil || e.OwnApp == nil {
		return nil
	}
	return e.OwnApp(u)
}

// Kind is what sort of thing a call does, for display. The values are ACP's.
type Kind string

// The kinds of call.
const (
	Read    Kind = "read"
	Edit    Kind = "edit"
	Search  Kind = "search"
	Execute Kind = "execute"
	Think   Kind = "think"
	Fetch   Kind = "fetch"
	Other   Kind = "other"
)

// Action is a validated call, ready to run.
type Action struct {
	// Title is the call's subject in one line, such as a path or a command.
	Title   string
	Kind    Kind
	Effects effect.Effects
	// Shows is the file whose content the call gives the model. Replaces are those that it
	// writes whole, which the gate refuses unless the model knows what is there.
	Shows    string
	Replaces []string
	// Question, if set, is put to a person in every mode. The call runs once they have said yes.
	Question *Question
	// InOrder keeps a call that only reads from running beside others, since the next may depend on it.
	InOrder bool
	// Together marks a call with no effects that only starts work elsewhere and waits for it. Any number run at once.
	Together bool
	// Diffs previews the changes to files, for whoever approves the call.
	Diffs []Diff
	// Warm, if set, is called while the call's start is being synced, to get ready
	// for Run. It must have no effect, since Run may not follow; ctx ends with the call.
	Warm func(ctx context.Context, permit effect.Permit)
	// Run does the work, and returns soon after ctx ends. What it writes to out
	// streams to watchers and reaches the model ahead of Result.Text; the gate
	// bounds both. An error becomes a failed result.
	Run func(ctx context.Context, permit effect.Permit, out io.Writer) (Result, error)
}

// Question is what the model asks a person.
type Question struct {
	// Text is Markdown.
	Text    string
	Choices []string
	// Plan says that Text is a plan to accept.
	Plan bool
}

// Result is a call's outcome.
type Result struct {
	// Text and Images are for the model.
	Text   string
	Images []Image
	Failed bool
	// Untrusted marks text from a web page or an outside server. The gate
	// labels it for the model, and the session's saved grants narrow.
	Untrusted bool

	// The rest is for the screen.
	Diffs    []Diff
	ExitCode *int
	// Link is a URL for the user to open.
	Link string
}

// Image is a picture for the model to see.
type Image struct {
	MediaType string
	Data      []byte
}

// Diff is a change to one text file.
type Diff struct {
	// Path is absolute.
	Path string
	// Unified is the change in unified format, in UTF-8, cut if very long.
	Unified        string
	Added, Removed int
	Created        bool
}
