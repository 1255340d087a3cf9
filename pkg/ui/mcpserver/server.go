// Package mcpserver serves Palyra's sessions as the tools of an MCP server. It is only
// a client of the daemon. Package mcpclient is the other direction.
package mcpserver

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/palyra/palyra/pkg/base/build"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/rpcline"
)

// Options say what a bridge lets its client do.
type Options struct {
	// ReadOnly leaves out every tool that changes something.
	ReadOnly bool
	// AllowApprovals lets approval_decide allow, and not only deny.
	AllowApprovals bool
	// Workspace is for new sessions that name none. It is absolute, or empty.
	Workspace string
}

// bridge is the server for one holder of a token.
type bridge struct {
	Options
	pass   *pass
	server *sdk.Server
	// leaving is closed when the bridge is ending, which cancels calls but not their runs.
	leaving <-chan struct{}
}

// ServeStdio serves one client until in or ctx ends.
func ServeStdio(ctx context.Context, c *client.Client, o Options, in io.Reader, out io.Writer) error {
	stream := rpcline.New(out)
	stream.Check = func(line []byte) error { _, err := jsonrpc.DecodeMessage(line); return err }
	b := newBridge(c, o, stream.Leaving())
	defer b.pass.revoke(ctx)
	go stream.Pump(ctx, in)
	err := b.server.Run(context.WithoutCancel(ctx), &sdk.IOTransport{Reader: stream, Writer: stream, MaxLineLength: -1})
	if b.ending() {
		return nil
	}
	return err
}

func newBridge(c *client.Client, o Options, leaving <-chan struct{}) *bridge {
	b := &bridge{Options: o, pass: newPass(c, o), leaving: leaving}
	b.server = sdk.NewServer(&sdk.Implementation{Name: "palyra", Title: "Palyra", Version: build.Version}, &sdk.ServerOptions{
		Instructions: "Palyra runs AI agents on this workstation. A session is a conversation with one, and a run is its work on one prompt.",
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	// Deriving the tools' schemas takes milliseconds, which the handshake need not wait for.
	addTools := sync.OnceFunc(b.addTools)
	b.server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			if strings.HasPrefix(method, "tools/") {
				addTools()
			}
			return next(ctx, method, req)
		}
	})
	return b
}

func (b *bridge) addTools() {
	b.addSessionTools()
	b.addRunTools()
	b.addApprovalTools()
	add(b, reads, "memory_search", "Search memory", "Search the notes that Palyra's agents and their user have saved, by words and meaning.", searchMemory)
}

func (b *bridge) ending() bool {
	select {
	case <-b.leaving:
		return true
	default:
		return false
	}
}

// effect is what a tool may do, for its annotations.
type effect int

const (
	reads effect = iota
	adds
	stops
	acts // an agent may change files and reach the web
)

// call is one call of a tool.
type call struct {
	*bridge
	// Client has no more rights than the options give.
	*client.Client
	request *sdk.CallToolRequest
}

// add adds a tool, whose schemas come from In and Out.
func add[In, Out any](b *bridge, does effect, name, title, description string, run func(context.Context, call, In) (Out, error)) {
	if b.ReadOnly && does != reads {
		return
	}
	t := &sdk.Tool{Name: name, Title: title, Description: description, Annotations: &sdk.ToolAnnotations{
		Title: title, ReadOnlyHint: does == reads, IdempotentHint: does == reads || does == stops,
		DestructiveHint: new(does >= stops), OpenWorldHint: new(does == acts),
	}}
	sdk.AddTool(b.server, t, func(ctx context.Context, request *sdk.CallToolRequest, in In) (_ *sdk.CallToolResult, out Out, _ error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() {
			select {
			case <-b.leaving:
				cancel()
			case <-ctx.Done():
			}
		}()
		c, err := b.pass.client(ctx)
		if err == nil {
			out, err = run(ctx, call{b, c, request}, in)
		}
		if err != nil {
			return nil, out, errors.New(client.Message(err))
		}
		outcome, _ := any(out).(runOutcome)
		return &sdk.CallToolResult{IsError: outcome.State == "failed"}, out, nil
	})
}

// briefly returns a context for tidying up after ctx has ended.
func briefly(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
}
