package api

import (
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/compact"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/core/undo"
	"github.com/palyra/palyra/pkg/core/work"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/tool/shell"
)

// Sessions serves SessionService. The RPCs for history and for files have files of their own.
type Sessions struct {
	Store       *session.Store
	DB          *store.DB
	Runs        *run.Manager
	Compactions *compact.Manual
	Undo        undo.Service
	Work        *work.Service
	Shell       *shell.Shell
	// Clean masks the secrets in a text.
	Clean func(string) string
}

// inSession calls handle with the session that a request names, if the caller may see it.
func inSession[R any](ctx context.Context, h *Sessions, req interface{ GetSession() string }, handle func(*v1.Session) (*R, error)) (*R, error) {
	s, err := h.Store.Resolve(ctx, req.GetSession())
	if err != nil {
		return nil, err
	}
	return handle(s)
}

// inWorkspace is inSession for an RPC that reads or changes the session's files, which a token's folders bound.
func inWorkspace[R any](
	ctx context.Context, h *Sessions, req interface{ GetSession() string }, handle func(*v1.Session) (*R, error),
) (*R, error) {
	return inSession(ctx, h, req, func(s *v1.Session) (*R, error) {
		if err := h.Runs.Reach(ctx, s); err != nil {
			return nil, err
		}
		return handle(s)
	})
}

func (h *Sessions) CreateSession(ctx context.Context, req *v1.CreateSessionRequest) (*v1.CreateSessionResponse, error) {
	s, err := h.Runs.CreateSession(ctx, req)
	return &v1.CreateSessionResponse{Session: s}, err
}

func (h *Sessions) GetSession(ctx context.Context, req *v1.GetSessionRequest) (*v1.GetSessionResponse, error) {
	s, err := h.Store.Resolve(ctx, req.Session)
	return &v1.GetSessionResponse{Session: s}, err
}

func (h *Sessions) ResolveSession(ctx context.Context, req *v1.ResolveSessionRequest) (*v1.ResolveSessionResponse, error) {
	all, err := h.Store.Candidates(ctx, access.From(ctx), req.Session)
	return &v1.ResolveSessionResponse{Candidates: all}, err
}

func (h *Sessions) ListSessions(ctx context.Context, req *v1.ListSessionsRequest) (*v1.ListSessionsResponse, error) {
	all, next, err := h.Store.List(ctx, req)
	return &v1.ListSessionsResponse{Sessions: all, NextPageToken: next}, err
}

func (h *Sessions) UpdateSession(ctx context.Context, req *v1.UpdateSessionRequest) (*v1.UpdateSessionResponse, error) {
	return inSession(ctx, h, req, func(s *v1.Session) (*v1.UpdateSessionResponse, error) {
		s, err := h.Runs.UpdateSession(ctx, s, req)
		return &v1.UpdateSessionResponse{Session: s}, err
	})
}

func (h *Sessions) ResetSession(ctx context.Context, req *v1.ResetSessionRequest) (*v1.ResetSessionResponse, error) {
	return inSession(ctx, h, req, func(s *v1.Session) (*v1.ResetSessionResponse, error) {
		err := h.DB.Write(ctx, store.Synced, func(tx *store.Tx) error { return h.Store.Rewind(tx, ids.Of(s.Id), 0) })
		s.ContextTokens = 0
		return &v1.ResetSessionResponse{Session: s}, err
	})
}

func (h *Sessions) DeleteSession(ctx context.Context, req *v1.DeleteSessionRequest) (*v1.DeleteSessionResponse, error) {
	return inSession(ctx, h, req, func(s *v1.Session) (*v1.DeleteSessionResponse, error) {
		return &v1.DeleteSessionResponse{}, h.Runs.DeleteSession(ctx, ids.Of(s.Id))
	})
}

func (h *Sessions) AbortSession(ctx context.Context, req *v1.AbortSessionRequest) (*v1.AbortSessionResponse, error) {
	return inSession(ctx, h, req, func(s *v1.Session) (*v1.AbortSessionResponse, error) {
		if s.ActiveRunId == nil {
			return &v1.AbortSessionResponse{}, nil
		}
		r, err := h.Runs.Abort(ctx, ids.Of(s.ActiveRunId))
		return &v1.AbortSessionResponse{Run: r}, err
	})
}

func (h *Sessions) PauseQueue(ctx context.Context, req *v1.PauseQueueRequest) (*v1.PauseQueueResponse, error) {
	return inSession(ctx, h, req, func(s *v1.Session) (*v1.PauseQueueResponse, error) {
		s, err := h.Runs.PauseQueue(ctx, ids.Of(s.Id), true)
		return &v1.PauseQueueResponse{Session: s}, err
	})
}

func (h *Sessions) ResumeQueue(ctx context.Context, req *v1.ResumeQueueRequest) (*v1.ResumeQueueResponse, error) {
	return inSession(ctx, h, req, func(s *v1.Session) (*v1.ResumeQueueResponse, error) {
		s, err := h.Runs.PauseQueue(ctx, ids.Of(s.Id), false)
		return &v1.ResumeQueueResponse{Session: s}, err
	})
}

func (h *Sessions) DrainQueue(ctx context.Context, req *v1.DrainQueueRequest) (*v1.DrainQueueResponse, error) {
	return inSession(ctx, h, req, func(s *v1.Session) (*v1.DrainQueueResponse, error) {
		runs, err := h.Runs.DrainQueue(ctx, ids.Of(s.Id))
		return &v1.DrainQueueResponse{Runs: runs}, err
	})
}

func (h *Sessions) GetSessionUsage(ctx context.Context, req *v1.GetSessionUsageRequest) (*v1.GetSessionUsageResponse, error) {
	return inSession(ctx, h, req, func(s *v1.Session) (*v1.GetSessionUsageResponse, error) {
		family, err := h.Runs.Family(ctx, ids.Of(s.Id))
		if err != nil {
			return nil, err
		}
		models, err := h.Store.UsageByModel(ctx, s.Usage, family)
		return &v1.GetSessionUsageResponse{Usage: s.Usage, Models: models, ContextTokens: s.ContextTokens, ContextWindow: s.ContextWindow}, err
	})
}
