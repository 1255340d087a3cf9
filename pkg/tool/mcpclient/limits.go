package mcpclient

import "time"

const (
	// StartTimeout is how long an MCP server has to start and list its tools.
	StartTimeout = time.Minute
	// SearchWait is how long a search for tools, or an editor's prompt, waits for an MCP server that is starting.
	// The server goes on starting, and a later search finds its tools.
	SearchWait = 20 * time.Second
	// DefaultCallTimeout is how long one call to an MCP server may take, unless the server's timeout says otherwise.
	DefaultCallTimeout = 5 * time.Minute
	// MaxBackoff is the longest pause before an MCP server that keeps failing is tried again.
	MaxBackoff = time.Minute
	// MaxOfferedTools is the most MCP tools that go into each request to the model. With more, all load on demand.
	MaxOfferedTools = 16
	// MaxOfferedBytes is the most that those tools may add to a request. With more, all load on demand.
	MaxOfferedBytes = 16 << 10
	// MaxTools is the most tools that one MCP server may have.
	MaxTools = 1000
	// MaxSchemaBytes is the size of the largest schema of an MCP tool. A tool with a larger one is left out.
	MaxSchemaBytes = 64 << 10
	// MaxReplyBytes is the size of the largest message from an MCP server.
	MaxReplyBytes = 16 << 20
	// MaxListed is the most prompts, and the most resources, that are listed of one MCP server.
	MaxListed = 500
	// MaxPromptBytes is how much of an MCP server's prompt the model gets, from both its ends.
	MaxPromptBytes = 128 << 10
	// LoginTimeout is how long you have to finish a login to an MCP server.
	LoginTimeout = 10 * time.Minute
	// AuthTimeout is how long each request of that login, or of its refresh, may take.
	AuthTimeout = 30 * time.Second
	// MaxAttached is the most MCP servers that an editor may give one session.
	MaxAttached = 64
	// MaxDescriptionBytes is how much of an MCP tool's description, or a server's instructions, the model gets, from both its ends.
	MaxDescriptionBytes = 4 << 10
)
