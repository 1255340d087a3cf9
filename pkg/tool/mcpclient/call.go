package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/palyra/palyra/pkg/tool"
)

// request is something that is asked of a server.
type request func(context.Context, *sdk.ClientSession) (tool.Result, error)

func callTool(name string, input json.RawMessage) request {
	return func(ctx context.Context, session *sdk.ClientSession) (tool.Result, error) {
		res, err := session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: input})
		if err != nil {
			return tool.Result{}, err
		}
		return convert(res), nil
	}
}

// call makes a request. A failure is a result, since its text may be the server's.
func (s *server) call(ctx context.Context, ask request) (tool.Result, error) {
	result, err := s.send(ctx, ask)
	if errors.Is(err, sdk.ErrSessionMissing) { // so the server did not take the call
		result, err = s.send(ctx, ask)
	}
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return result, context.Cause(ctx)
	default:
		result = tool.Result{Failed: true, Text: fmt.Sprintf("The MCP server %s failed: %v", s.name, err)}
	}
	result.Untrusted = !s.entry.Trusted
	return result, nil
}

func (s *server) send(ctx context.Context, ask request) (tool.Result, error) {
	l, err := s.connect(ctx, false)
	if err != nil {
		return tool.Result{}, err
	}
	limit := s.entry.Timeout.Or(DefaultCallTimeout)
	timed, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	// A server that ignores even the cancelling, as one that reads nothing does, is replaced.
	stuck := time.AfterFunc(limit+exitGrace, func() { s.drop(l) })
	defer stuck.Stop()
	res, err := ask(timed, l.session)
	switch {
	case err == nil || ctx.Err() != nil:
		return res, err
	case errors.Is(err, sdk.ErrSessionMissing):
		s.drop(l)
		return tool.Result{}, err
	case timed.Err() != nil:
		err = fmt.Errorf("it did not answer within %s (the server's timeout, by default DefaultCallTimeout), and may have done the work", limit)
	}
	if !alive(ctx, l) {
		err = fmt.Errorf("%w; the connection is lost, and the next call makes another", err)
		_ = s.lose(l, err)
		s.drop(l)
	}
	return tool.Result{}, err
}

// alive reports whether a server still answers, after a call that failed.
func alive(ctx context.Context, l *link) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*exitGrace)
	defer cancel()
	_, err := l.session.ListTools(ctx, &sdk.ListToolsParams{})
	refusal, answered := errors.AsType[*jsonrpc.Error](err)
	return err == nil || errors.Is(err, context.Canceled) || answered && refusal.Code == jsonrpc.CodeMethodNotFound
}
