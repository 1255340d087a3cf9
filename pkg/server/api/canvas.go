package api

import (
	"context"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/tool/canvas"
)

// Canvases serves CanvasService.
type Canvases struct {
	Store    *canvas.Store
	Sessions *session.Store
}

func (h Canvases) CreateCanvas(ctx context.Context, req *v1.CreateCanvasRequest) (*v1.CreateCanvasResponse, error) {
	s, err := h.Sessions.Resolve(ctx, req.Session)
	if err != nil {
		return nil, err
	}
	c, err := h.Store.Create(ctx, ids.Of(s.Id), req)
	return &v1.CreateCanvasResponse{Canvas: c}, err
}

func (h Canvases) UpdateCanvas(ctx context.Context, req *v1.UpdateCanvasRequest) (*v1.UpdateCanvasResponse, error) {
	c, err := h.Store.Update(ctx, req)
	return &v1.UpdateCanvasResponse{Canvas: c}, err
}

func (h Canvases) GetCanvas(ctx context.Context, req *v1.GetCanvasRequest) (*v1.GetCanvasResponse, error) {
	c, err := h.Store.Get(ctx, ids.Of(req.CanvasId))
	return &v1.GetCanvasResponse{Canvas: c}, err
}

func (h Canvases) ListCanvases(ctx context.Context, req *v1.ListCanvasesRequest) (*v1.ListCanvasesResponse, error) {
	only, err := optionalSession(ctx, h.Sessions, req.Session)
	if err != nil {
		return nil, err
	}
	all, next, err := h.Store.List(ctx, req, only)
	return &v1.ListCanvasesResponse{Canvases: all, NextPageToken: next}, err
}

func (h Canvases) CloseCanvas(ctx context.Context, req *v1.CloseCanvasRequest) (*v1.CloseCanvasResponse, error) {
	c, err := h.Store.Close(ctx, ids.Of(req.CanvasId))
	return &v1.CloseCanvasResponse{Canvas: c}, err
}

func (h Canvases) SubscribeCanvas(ctx context.Context, req *v1.SubscribeCanvasRequest, stream *connect.ServerStream[v1.SubscribeCanvasResponse]) error {
	if err := stream.Send(nil); err != nil { // the headers, so that the client knows it is subscribed
		return err
	}
	return h.Store.Subscribe(ctx, ids.Of(req.CanvasId), req.Version, func(c *v1.Canvas) error {
		return stream.Send(&v1.SubscribeCanvasResponse{Canvas: c})
	})
}

func (h Canvases) ExportCanvas(ctx context.Context, req *v1.ExportCanvasRequest) (*v1.ExportCanvasResponse, error) {
	c, err := h.Store.Get(ctx, ids.Of(req.CanvasId))
	if err != nil {
		return nil, err
	}
	return &v1.ExportCanvasResponse{Html: canvas.Export(c)}, nil
}
