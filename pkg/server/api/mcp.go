package api

import (
	"context"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/tool/mcpclient"
)

// MCP serves McpService.
type MCP struct {
	Pool     *mcpclient.Pool
	Sessions *session.Store
}

// AddMcpServer adds a server.
func (s MCP) AddMcpServer(ctx context.Context, req *v1.AddMcpServerRequest) (*v1.AddMcpServerResponse, error) {
	return s.Pool.Add(ctx, req)
}

// ListMcpServers lists servers.
func (s MCP) ListMcpServers(ctx context.Context, req *v1.ListMcpServersRequest) (*v1.ListMcpServersResponse, error) {
	servers, next, err := page.Of(s.Pool.List(ctx), req)
	return &v1.ListMcpServersResponse{Servers: servers, NextPageToken: next}, err
}

// CheckMcpServer tries a server.
func (s MCP) CheckMcpServer(ctx context.Context, req *v1.CheckMcpServerRequest) (*v1.CheckMcpServerResponse, error) {
	status, err := s.Pool.Check(ctx, req.GetServer())
	return &v1.CheckMcpServerResponse{Status: status}, err
}

// RemoveMcpServer removes a server.
func (s MCP) RemoveMcpServer(ctx context.Context, req *v1.RemoveMcpServerRequest) (*v1.RemoveMcpServerResponse, error) {
	server, err := s.Pool.Remove(ctx, req.GetServer())
	return &v1.RemoveMcpServerResponse{Server: server}, err
}

// LoginMcpServer logs in to a server.
func (s MCP) LoginMcpServer(ctx context.Context, req *v1.LoginMcpServerRequest, stream *connect.ServerStream[v1.LoginMcpServerResponse]) error {
	status, err := s.Pool.Login(ctx, req, func(address string) error { return stream.Send(&v1.LoginMcpServerResponse{Url: address}) })
	if err != nil {
		return err
	}
	return stream.Send(&v1.LoginMcpServerResponse{Status: status})
}

// LogoutMcpServer forgets a login.
func (s MCP) LogoutMcpServer(ctx context.Context, req *v1.LogoutMcpServerRequest) (*v1.LogoutMcpServerResponse, error) {
	status, err := s.Pool.Logout(ctx, req.GetServer())
	return &v1.LogoutMcpServerResponse{Status: status}, err
}

// AttachMcpServers gives a session servers while the stream is open.
func (s MCP) AttachMcpServers(ctx context.Context, req *v1.AttachMcpServersRequest, stream *connect.ServerStream[v1.AttachMcpServersResponse]) error {
	found, err := s.Sessions.Resolve(ctx, req.GetSession())
	if err != nil {
		return err
	}
	return s.Pool.Attach(ctx, found, req.GetServers(), func(servers []*v1.McpServerStatus) error {
		return stream.Send(&v1.AttachMcpServersResponse{Servers: servers})
	})
}
