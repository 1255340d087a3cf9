package api

import (
	"context"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/model/embed"
	"github.com/palyra/palyra/pkg/tool/memory"
)

// Memory serves MemoryService.
type Memory struct {
	Store  *memory.Store
	Models *embed.Source
}

// IngestMemory stores items.
func (s Memory) IngestMemory(ctx context.Context, req *v1.IngestMemoryRequest) (*v1.IngestMemoryResponse, error) {
	return s.Store.Ingest(ctx, req)
}

// SearchMemory searches items.
func (s Memory) SearchMemory(ctx context.Context, req *v1.SearchMemoryRequest) (*v1.SearchMemoryResponse, error) {
	return s.Store.Search(ctx, req)
}

// GetMemory returns an item.
func (s Memory) GetMemory(ctx context.Context, req *v1.GetMemoryRequest) (*v1.GetMemoryResponse, error) {
	item, err := s.Store.Get(ctx, req.Item)
	return &v1.GetMemoryResponse{Item: item}, err
}

// ListMemories lists items.
func (s Memory) ListMemories(ctx context.Context, req *v1.ListMemoriesRequest) (*v1.ListMemoriesResponse, error) {
	items, next, err := s.Store.List(ctx, req)
	return &v1.ListMemoriesResponse{Items: items, NextPageToken: next}, err
}

// UpdateMemory changes an item.
func (s Memory) UpdateMemory(ctx context.Context, req *v1.UpdateMemoryRequest) (*v1.UpdateMemoryResponse, error) {
	item, err := s.Store.Update(ctx, req)
	return &v1.UpdateMemoryResponse{Item: item}, err
}

// DeleteMemory removes an item.
func (s Memory) DeleteMemory(ctx context.Context, req *v1.DeleteMemoryRequest) (*v1.DeleteMemoryResponse, error) {
	item, err := s.Store.Delete(ctx, req.Item)
	return &v1.DeleteMemoryResponse{Item: item}, err
}

// PurgeMemory removes the items that match.
func (s Memory) PurgeMemory(ctx context.Context, req *v1.PurgeMemoryRequest) (*v1.PurgeMemoryResponse, error) {
	removed, err := s.Store.Purge(ctx, req)
	return &v1.PurgeMemoryResponse{Removed: removed}, err
}

// PrepareMemory downloads the embedding model.
func (s Memory) PrepareMemory(ctx context.Context, req *v1.PrepareMemoryRequest, stream *connect.ServerStream[v1.PrepareMemoryResponse]) error {
	err := s.Models.Fetch(ctx, req.Retry, func(done, total int64) {
		_ = stream.Send(&v1.PrepareMemoryResponse{DoneBytes: done, TotalBytes: total}) // a client that has left ends ctx
	})
	if err == nil || ctx.Err() != nil {
		return err
	}
	return fault.State("%w", err)
}

// ReindexMemory waits for the index.
func (s Memory) ReindexMemory(ctx context.Context, _ *v1.ReindexMemoryRequest, stream *connect.ServerStream[v1.ReindexMemoryResponse]) error {
	return s.Store.Reindex(ctx, func(done, total int32) error {
		return stream.Send(&v1.ReindexMemoryResponse{Done: done, Total: total})
	})
}
