package api

import (
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/core/work"
)

// Work serves WorkService.
type Work struct {
	Service  *work.Service
	Sessions *Sessions
}

func (h Work) ListWork(ctx context.Context, req *v1.ListWorkRequest) (*v1.ListWorkResponse, error) {
	items, next, err := h.Service.List(ctx, req)
	return &v1.ListWorkResponse{Items: items, NextPageToken: next}, err
}

func (h Work) MarkSeen(ctx context.Context, req *v1.MarkSeenRequest) (*v1.MarkSeenResponse, error) {
	if req.All == (req.Session != "") {
		return nil, fault.Invalid("give either a session, or all")
	}
	id, err := optionalSession(ctx, h.Sessions.Store, req.Session)
	if err != nil {
		return nil, err
	}
	return &v1.MarkSeenResponse{}, h.Service.MarkSeen(ctx, id)
}

func (h Work) GetSessionDiff(ctx context.Context, req *v1.GetSessionDiffRequest) (*v1.GetSessionDiffResponse, error) {
	return inWorkspace(ctx, h.Sessions, req, func(s *v1.Session) (*v1.GetSessionDiffResponse, error) {
		all, err := h.Service.Diff(ctx, s)
		if err != nil {
			return nil, err
		}
		changes, next, err := page.Of(all, req)
		return &v1.GetSessionDiffResponse{Changes: changes, Stat: work.Stat(all), Worktree: s.Worktree, NextPageToken: next}, err
	})
}

func (h Work) ApplySession(ctx context.Context, req *v1.ApplySessionRequest) (*v1.ApplySessionResponse, error) {
	return inWorkspace(ctx, h.Sessions, req, func(s *v1.Session) (*v1.ApplySessionResponse, error) { return h.Service.Apply(ctx, s, req) })
}

func (h Work) UndoApply(ctx context.Context, req *v1.UndoApplyRequest) (*v1.UndoApplyResponse, error) {
	return inWorkspace(ctx, h.Sessions, req, func(s *v1.Session) (*v1.UndoApplyResponse, error) { return h.Service.UndoApply(ctx, s, req) })
}

func (h Work) ResolveConflicts(ctx context.Context, req *v1.ResolveConflictsRequest) (*v1.ResolveConflictsResponse, error) {
	return inWorkspace(ctx, h.Sessions, req, func(s *v1.Session) (*v1.ResolveConflictsResponse, error) {
		return h.Service.Resolve(ctx, s, req)
	})
}

func (h Work) DiscardSession(ctx context.Context, req *v1.DiscardSessionRequest) (*v1.DiscardSessionResponse, error) {
	return inWorkspace(ctx, h.Sessions, req, func(s *v1.Session) (*v1.DiscardSessionResponse, error) {
		return &v1.DiscardSessionResponse{}, h.Service.Discard(ctx, s)
	})
}

func (h Work) StartAttempts(ctx context.Context, req *v1.StartAttemptsRequest) (*v1.StartAttemptsResponse, error) {
	return h.Sessions.Runs.StartAttempts(ctx, req)
}
