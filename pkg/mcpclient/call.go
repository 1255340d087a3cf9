package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/palyra/palyra/pkg/tool"
)

// call calls a tool. A failure is a result, since its text may be the server's.
func (s *server) call(ctx context.Context, name string, input json.RawMessage) (tool.Result, error) {
	res, err := s.send(ctx, name, input)
	if errors.Is(err, sdk.ErrSessionMissing) { // so the server did not take the call
		res, err = s.send(ctx, name, input)
	}
	var result tool.Result
	switch {
	case err == nil:
		result = convert(res)
	case ctx.Err() != nil:
		return result, context.Cause(ctx)
	default:
		result = tool.Result{Failed: true, Text: fmt.Sprintf("The MCP server %s failed: %v", s.name, err)}
	}
	result.Untrusted = !s.entry.Trusted
	return result, nil
}

func (s *server) send(ctx context.Context, name string, input json.RawMessage) (*sdk.CallToolResult, error) {
	l, err := s.connect(ctx, false)
	if err != nil {
		return nil, err
	}
	limit := s.entry.Timeout.Or(DefaultCallTimeout)
	timed, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	// A server that ignores even the cancelling, as one that reads nothing does, is replaced.
	stuck := time.AfterFunc(limit+exitGrace, func() { s.drop(l) })
	defer stuck.Stop()
	res, err := l.session.CallTool(timed, &sdk.CallToolParams{Name: name, Arguments: input})
	switch {
	case err == nil || ctx.Err() != nil:
		return res, err
	case errors.Is(err, sdk.ErrSessionMissing):
		s.drop(l)
		return nil, err
	case timed.Err() != nil:
		err = fmt.Errorf("it did not answer within %s (the server's timeout, by default DefaultCallTimeout), and may have done the work", limit)
	}
	if !alive(ctx, l) {
		err = fmt.Errorf("%w; the connection is lost, and the next call makes another", err)
		_ = s.lose(l, err)
		s.drop(l)
	}
	return nil, err
}

// alive reports whether a server still answers, after a call that failed.
func alive(ctx context.Context, l *link) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*exitGrace)
	defer cancel()
	_, err := l.session.ListTools(ctx, &sdk.ListToolsParams{})
	return err == nil || errors.Is(err, context.Canceled)
}

func convert(res *sdk.CallToolResult) tool.Result {
	result := tool.Result{Failed: res.IsError}
	var parts []string
	binary := func(what string, data []byte) {
		// By its content: a wrong type would make the provider refuse the request.
		kind := http.DetectContentType(data)
		if slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind) {
			result.Images = append(result.Images, tool.Image{MediaType: kind, Data: data})
		} else {
			parts = append(parts, fmt.Sprintf("[%s: %d bytes that cannot be shown]", what, len(data)))
		}
	}
	for _, content := range res.Content {
		switch c := content.(type) {
		case *sdk.TextContent:
			parts = append(parts, c.Text)
		case *sdk.ImageContent:
			binary(c.MIMEType, c.Data)
		case *sdk.AudioContent:
			binary(c.MIMEType, c.Data)
		case *sdk.ResourceLink:
			parts = append(parts, fmt.Sprintf("[%s](%s) %s", c.Name, c.URI, c.Description))
		case *sdk.EmbeddedResource:
			if r := c.Resource; r != nil && len(r.Blob) > 0 {
				binary(r.URI, r.Blob)
			} else if r != nil {
				parts = append(parts, r.URI+":\n"+r.Text)
			}
		}
	}
	if len(parts) == 0 && res.StructuredContent != nil {
		structured, _ := json.Marshal(res.StructuredContent) // it came from JSON
		parts = append(parts, string(structured))
	}
	result.Text = strings.Join(parts, "\n")
	return result
}
