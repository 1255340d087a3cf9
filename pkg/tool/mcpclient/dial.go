package mcpclient

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/palyra/palyra/pkg/base/build"
	"github.com/palyra/palyra/pkg/store/config"
)

// lastHandshake is the newest revision of MCP that begins with initialize.
const lastHandshake = "2025-11-25"

// connection is a session, and the process behind it if there is one.
type connection struct {
	session *sdk.ClientSession
	process *process
}

// dial connects, and signals changed when the server's tools or prompts do. It tries the
// handshake first, because older servers hang or crash on the probe of the
// newest revision, while newer ones refuse a handshake cleanly.
func (s *server) dial(ctx context.Context, changed chan<- struct{}) (*connection, error) {
	entry, err := s.pool.reveal(ctx, s.entry)
	if err != nil {
		return nil, err
	}
	signal := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "palyra", Version: build.Version}, &sdk.ClientOptions{
		Capabilities:             &sdk.ClientCapabilities{},
		ToolListChangedHandler:   func(context.Context, *sdk.ToolListChangedRequest) { signal() },
		PromptListChangedHandler: func(context.Context, *sdk.PromptListChangedRequest) { signal() },
	})
	c, refused, err := s.open(ctx, client, entry, lastHandshake)
	if refused {
		if c, _, newest := s.open(ctx, client, entry, ""); newest == nil {
			return c, nil
		}
	}
	return c, err
}

// open makes one try. refused means that the server is there, and may want another revision.
func (s *server) open(ctx context.Context, client *sdk.Client, entry config.MCPServer, revision string) (_ *connection, refused bool, err error) {
	c := &connection{}
	var transport sdk.Transport
	if entry.URL != "" {
		transport = s.webTransport(entry)
	} else {
		if c.process, err = startProcess(entry, s.pool.c.Getenv); err != nil {
			return nil, false, err
		}
		context.AfterFunc(ctx, c.process.stop) // which also ends a write that it never reads
		transport = &sdk.IOTransport{Reader: c.process.messages, Writer: c.process.stdin, MaxLineLength: -1}
	}
	if c.session, err = client.Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: revision}); err != nil {
		_, answered := errors.AsType[*jsonrpc.Error](err)
		err = c.explain(err)
		c.close()
		return nil, ctx.Err() == nil && (entry.URL != "" || answered && !errors.Is(err, errExited)), err
	}
	return c, false, nil
}

// explain adds what the process said as it ended to the error of its session.
func (c *connection) explain(err error) error {
	if c.process != nil {
		if last := c.process.lastWords(); last != nil {
			return last
		}
	}
	return cmp.Or(err, io.EOF)
}

func (c *connection) close() {
	if c.process != nil {
		c.process.stop()
	}
	if c.session != nil {
		_ = c.session.Close() // nothing more is wanted of it
	}
}
