package api

import (
	"context"
	"net/http"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/tool/node"
)

// NodeHandler returns all that the node listener serves. It takes no tokens:
// the hub knows each caller by its certificate.
func (s *Server) NodeHandler(hub *node.Hub) http.Handler {
	_, handler := palyrav1connect.NewNodeServiceHandler(nodes{hub}, s.commonOptions()...)
	return handler
}

type nodes struct{ hub *node.Hub }

func (n nodes) JoinNode(ctx context.Context, req *v1.JoinNodeRequest) (*v1.JoinNodeResponse, error) {
	return n.hub.Join(ctx, req)
}

func (n nodes) RegisterNode(ctx context.Context, req *v1.RegisterNodeRequest) (*v1.RegisterNodeResponse, error) {
	return n.hub.Register(ctx, req)
}

func (n nodes) Heartbeat(ctx context.Context, _ *v1.HeartbeatRequest) (*v1.HeartbeatResponse, error) {
	return &v1.HeartbeatResponse{}, n.hub.Heartbeat(ctx)
}

func (n nodes) Work(ctx context.Context, stream *connect.BidiStream[v1.WorkRequest, v1.WorkResponse]) error {
	return n.hub.Work(ctx, stream)
}

func (n nodes) RenewCertificate(ctx context.Context, req *v1.RenewCertificateRequest) (*v1.RenewCertificateResponse, error) {
	certificate, err := n.hub.Renew(ctx, req.CertificateRequest)
	return &v1.RenewCertificateResponse{Certificate: certificate}, err
}

// NodeRegistry serves NodeRegistryService.
type NodeRegistry struct{ Hub *node.Hub }

func (n NodeRegistry) PairNode(ctx context.Context, req *v1.PairNodeRequest) (*v1.PairNodeResponse, error) {
	return n.Hub.Pair(ctx, req)
}

func (n NodeRegistry) ListNodes(ctx context.Context, req *v1.ListNodesRequest) (*v1.ListNodesResponse, error) {
	all, err := n.Hub.List(ctx)
	if err != nil {
		return nil, err
	}
	found, next, err := page.Of(all, req)
	return &v1.ListNodesResponse{Nodes: found, NextPageToken: next}, err
}

func (n NodeRegistry) GetNode(ctx context.Context, req *v1.GetNodeRequest) (*v1.GetNodeResponse, error) {
	found, err := n.Hub.Get(ctx, req.Node)
	return &v1.GetNodeResponse{Node: found}, err
}

func (n NodeRegistry) RevokeNode(ctx context.Context, req *v1.RevokeNodeRequest) (*v1.RevokeNodeResponse, error) {
	revoked, err := n.Hub.Revoke(ctx, req.Node)
	return &v1.RevokeNodeResponse{Node: revoked}, err
}
