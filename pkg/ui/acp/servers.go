package acp

import (
	"context"
	"fmt"

	sdk "github.com/coder/acp-go-sdk"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/mcpserver"
)

// servers holds the editor's MCP servers to a session. The daemon keeps them
// while a stream is open, so they end with the bridge however that ends.
type servers struct {
	open    context.Context
	client  *client.Client
	request *v1.AttachMcpServersRequest

	// started gives the problems of the latest try, once. lost is closed when that try's stream has ended.
	started chan []string
	lost    chan struct{}
}

// attach begins to start servers, which last until open ends. It returns nil if there are none.
func attach(open context.Context, c *client.Client, session string, wanted []sdk.McpServer) *servers {
	s := &servers{open: open, client: c, request: &v1.AttachMcpServersRequest{Session: session}}
	for _, w := range wanted {
		if server := convertServer(w, c.Caller.GetEnv()["PATH"]); !mcpserver.IsPalyra(server) {
			s.request.Servers = append(s.request.Servers, server)
		}
	}
	if len(s.request.Servers) == 0 {
		return nil
	}
	s.try()
	return s
}

// convertServer gives a transport that was not advertised no command and no URL, for the daemon to report.
func convertServer(w sdk.McpServer, path string) *v1.McpServer {
	s := &v1.McpServer{Name: "unsupported", Env: map[string]string{}, Headers: map[string]string{}}
	switch {
	case w.Stdio != nil:
		s.Name, s.Command, s.Args, s.Env["PATH"] = w.Stdio.Name, w.Stdio.Command, w.Stdio.Args, path
		for _, variable := range w.Stdio.Env {
			s.Env[variable.Name] = variable.Value
		}
	case w.Http != nil:
		s.Name, s.Url = w.Http.Name, w.Http.Url
		for _, header := range w.Http.Headers {
			s.Headers[header.Name] = header.Value
		}
	}
	s.Name = mcpserver.ServerName(s.Name)
	return s
}

func (s *servers) try() {
	started, lost := make(chan []string, 1), make(chan struct{})
	s.started, s.lost = started, lost
	go func() {
		defer close(lost)
		stream, err := s.client.MCP().AttachMcpServers(s.open, s.request)
		if err == nil {
			defer stream.Close()
			if !stream.Receive() {
				err = fmt.Errorf("attach them: %w", stream.Err())
			}
		}
		var problems []string
		if err != nil {
			problems = append(problems, "The editor's MCP servers are not connected: "+client.Message(err))
		} else {
			for _, status := range stream.Msg().Servers {
				if status.Problem != "" {
					problems = append(problems, fmt.Sprintf("The MCP server %s is not connected: %s", status.Server.GetName(), status.Problem))
				}
			}
		}
		started <- problems
		close(started)
		if err == nil {
			stream.Receive() // it returns when the stream ends
		}
	}()
}

// ready waits until the servers have been tried, again if the daemon has
// restarted, and returns the problems that are news. It serves one caller at a time.
func (s *servers) ready(ctx context.Context) []string {
	if s == nil {
		return nil
	}
	select {
	case <-s.lost:
		s.try()
	default:
	}
	select {
	case problems := <-s.started:
		return problems
	case <-ctx.Done():
		return nil
	}
}
