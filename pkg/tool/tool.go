// Package tool says what a tool is. A tool validates a call and declares its
// effects; it decides nothing. The gate in package run decides, records, runs,
// redacts and bounds.
package tool

import (
	"context"
	"encoding/json"
	"io"

	"github.com/palyra/palyra/pkg/ids"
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
	// Artifacts is the session's folder in Palyra's home for long output,
	// attachments and downloads. It may not exist yet. File tools may read it.
	Artifacts string
	// Path is the caller's PATH.
	Path string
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
	Effects Effects
	// Diffs previews the changes to files, for whoever approves the call.
	Diffs []Diff
	// Warm, if set, is called while the call's start is being synced, to get ready
	// for Run. It must have no effect, since Run may not follow; ctx ends with the call.
	Warm func(ctx context.Context, permit Permit)
	// Run does the work, and returns soon after ctx ends. What it writes to out
	// streams to watchers and reaches the model ahead of Result.Text; the gate
	// bounds both. An error becomes a failed result.
	Run func(ctx context.Context, permit Permit, out io.Writer) (Result, error)
}

// Effects is everything that a call may do. Policy judges nothing else.
type Effects struct {
	// Reads and Writes are absolute paths, with symlinks resolved.
	Reads, Writes []string
	Command       *Command
	Hosts         []Host
	// Secrets names the vault secrets that the call uses.
	Secrets []string
	// Node names the node where the paths and the command are. Empty is here.
	Node string
	// Internal marks a change to Palyra's own data that needs no approval
	// outside plan mode, such as a memory or a canvas.
	Internal bool
	// External describes a change that Palyra can neither confine nor undo,
	// such as a call to an MCP server or a new routine. It needs approval.
	External string
}

// ReadOnly reports whether the call changes nothing, so that it may run beside
// others, and again after a crash. Commands never count.
func (e Effects) ReadOnly() bool {
	for _, h := range e.Hosts {
		if h.Sends {
			return false
		}
	}
	return len(e.Writes) == 0 && e.Command == nil && len(e.Secrets) == 0 && !e.Internal && e.External == ""
}

// Command is a shell command.
type Command struct {
	Line string
	Dir  string
	// Unsandboxed means that the model asks to run it outside the sandbox.
	Unsandboxed bool
	// Background means that it outlives the call.
	Background bool
}

// Host is a web host that a call reaches.
type Host struct {
	// Name is a lower-case host name or address, with a port if the URL has one.
	Name string
	// Sends means that the call does more than fetch a page, as typing does.
	Sends bool
	// Private means that the call asks to reach a loopback or private address.
	Private bool
}

// Permit is what the gate granted to one call.
type Permit struct {
	// Unsandboxed lets a command run outside the sandbox.
	Unsandboxed bool
	// Credentials lets a sandboxed command read the workspace's credential files.
	Credentials bool
	// GitWrite lets a sandboxed command write to the workspace's .git.
	GitWrite bool
	// Secrets holds the value of each name in Effects.Secrets.
	Secrets map[string]string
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
