// Package effect describes what a tool call may do. Tools declare effects, policy
// judges them, and the gate answers with a Permit.
package effect

import "net/url"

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
	// Lasting marks an Internal change that later sessions will trust, such as a memory.
	Lasting bool `json:",omitempty"`
	// Pins marks a Lasting change that every later prompt will hold.
	Pins bool `json:",omitempty"`
	// External describes a change that Palyra can neither confine nor undo,
	// such as a call to an MCP server or a new routine. It needs approval.
	External string
	// Family starts the names of the tools that come from the same server as this one.
	Family string `json:"-"`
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
	// Opens are the credential files that the model asks to let it read.
	Opens []string `json:",omitempty"`
}

// Host is a web host that a call reaches.
type Host struct {
	// Name is a lower-case host name or address, with a port if the URL has one.
	Name string
	// URL is the page that the call fetches, if it names one. An approval's digest leaves it out,
	// since a call's arguments cannot change.
	URL string `json:"-"`
	// Sends means that the call does more than fetch a page, as typing does.
	Sends bool
	// Private means that the call asks to reach a loopback or private address.
	Private bool
	// Browses means that the call opens or uses a page in the browser, and Does says how, as in "click ‘Save’".
	Browses bool   `json:"-"`
	Does    string `json:"-"`
	// SecretTo is the origin of the page that a secret is typed into.
	SecretTo *url.URL `json:"-"`
	// Pays means that it may make a payment.
	Pays bool `json:",omitempty"`
	// Own means that one of the session's sandboxed jobs serves it, and that the call gets no further than that job.
	Own bool `json:",omitempty"`
	// Chosen means that the user's settings name it for calls like this, as they do a search engine.
	Chosen bool `json:",omitempty"`
}

// Permit is what the gate granted to one call.
type Permit struct {
	// Unsandboxed lets a command run outside the sandbox.
	Unsandboxed bool
	// Credentials lets a sandboxed command read the workspace's credential files.
	Credentials bool
	// Opens reports whether a sandboxed command may read one credential file. Nil opens none.
	Opens func(path string) bool
	// Tainted keeps a sandboxed command from changing the workspace's instructions for agents.
	Tainted bool
	// Instructions are the files that the session's instructions come from, by imports and symlinks too.
	Instructions []string
	// Git lets a sandboxed command change a repository's data, but not its config or its hooks.
	Git bool
	// GitWrite lets it write to all of the workspace's .git, and to other files that run later.
	GitWrite bool
	// Keeper keeps what the call changes, for undo. It is nil where nothing is kept.
	Keeper Keeper
	// Network is a sandboxed command's way to other hosts. Nil gives it none.
	Network Network
	// Secrets holds the value of each name in Effects.Secrets.
	Secrets map[string]string
}
