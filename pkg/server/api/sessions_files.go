package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/tool/files"
)

const artifactPartBytes = 4 << 20

func (h *Sessions) CreateCheckpoint(ctx context.Context, req *v1.CreateCheckpointRequest) (*v1.CreateCheckpointResponse, error) {
	return inSession(ctx, h, req, func(s *v1.Session) (*v1.CreateCheckpointResponse, error) {
		c, err := h.Undo.Create(ctx, s, req.Label)
		return &v1.CreateCheckpointResponse{Checkpoint: c}, err
	})
}

func (h *Sessions) ListCheckpoints(ctx context.Context, req *v1.ListCheckpointsRequest) (*v1.ListCheckpointsResponse, error) {
	return inSession(ctx, h, req, func(s *v1.Session) (*v1.ListCheckpointsResponse, error) {
		all, err := h.Undo.List(ctx, s)
		if err != nil {
			return nil, err
		}
		checkpoints, next, err := page.Of(all, req)
		return &v1.ListCheckpointsResponse{Checkpoints: checkpoints, NextPageToken: next}, err
	})
}

func (h *Sessions) ListChanges(ctx context.Context, req *v1.ListChangesRequest) (*v1.ListChangesResponse, error) {
	return inWorkspace(ctx, h, req, func(s *v1.Session) (*v1.ListChangesResponse, error) {
		all, err := h.Undo.Changes(ctx, s, req.Checkpoint)
		if err != nil {
			return nil, err
		}
		changes, next, err := page.Of(all, req)
		return &v1.ListChangesResponse{Changes: changes, NextPageToken: next}, err
	})
}

func (h *Sessions) Rollback(ctx context.Context, req *v1.RollbackRequest) (*v1.RollbackResponse, error) {
	return inWorkspace(ctx, h, req, func(s *v1.Session) (*v1.RollbackResponse, error) {
		applied, err := h.Work.Reopen(ctx, s, req.Preview)
		if err != nil {
			return nil, err
		}
		result, err := h.Undo.Rollback(ctx, s, req)
		if err == nil && applied {
			const note = "This changes the session's copy. What was applied from it stays; `palyra sessions apply %s --undo` takes that back."
			result.Notes = append(result.Notes, fmt.Sprintf(note, ids.Of(s.Id)))
		}
		return result, err
	})
}

func (h *Sessions) ListWorkspaceFiles(ctx context.Context, req *v1.ListWorkspaceFilesRequest) (*v1.ListWorkspaceFilesResponse, error) {
	return inWorkspace(ctx, h, req, func(s *v1.Session) (*v1.ListWorkspaceFilesResponse, error) {
		all, _, err := files.List(ctx, s.Workspace, MaxListedFiles)
		if err != nil {
			return nil, fault.State("list the workspace: %w", err)
		}
		paths, next, err := page.Of(slices.DeleteFunc(all, func(path string) bool { return !utf8.ValidString(path) }), req)
		return &v1.ListWorkspaceFilesResponse{Paths: paths, NextPageToken: next}, err
	})
}

func (h *Sessions) ListArtifacts(ctx context.Context, req *v1.ListArtifactsRequest) (*v1.ListArtifactsResponse, error) {
	return inSession(ctx, h, req, func(s *v1.Session) (*v1.ListArtifactsResponse, error) {
		all, err := h.Store.Artifacts.List(ids.Of(s.Id))
		if err != nil {
			return nil, err
		}
		result := new(v1.ListArtifactsResponse)
		all, result.NextPageToken, err = page.Of(all, req)
		for _, info := range all {
			result.Artifacts = append(result.Artifacts, &v1.Artifact{Name: info.Name(), SizeBytes: info.Size(), CreateTime: timestamppb.New(info.ModTime())})
		}
		return result, err
	})
}

func (h *Sessions) GetArtifact(ctx context.Context, req *v1.GetArtifactRequest) (*v1.GetArtifactResponse, error) {
	return inSession(ctx, h, req, func(s *v1.Session) (*v1.GetArtifactResponse, error) {
		f, err := h.Store.Artifacts.Open(ids.Of(s.Id), req.Name)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		info, err := f.Stat()
		if err != nil || req.Offset < 0 || req.Offset > info.Size() {
			return nil, errors.Join(err, fault.Invalid("the offset %d is outside the artifact", req.Offset))
		}
		data, err := io.ReadAll(io.NewSectionReader(f, req.Offset, artifactPartBytes))
		return &v1.GetArtifactResponse{Data: data, SizeBytes: info.Size()}, err
	})
}
