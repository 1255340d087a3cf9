package api

import (
	"cmp"
	"context"
	"unicode/utf8"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/store/journal"
)

func (h *Sessions) GetTranscript(ctx context.Context, req *v1.GetTranscriptRequest) (*v1.GetTranscriptResponse, error) {
	return inSession(ctx, h, req, func(s *v1.Session) (*v1.GetTranscriptResponse, error) {
		settled, err := h.Runs.Settled(ctx, ids.Of(s.Id))
		if err != nil {
			return nil, err
		}
		end, err := page.AfterNumber(req, int64(settled))
		if err != nil {
			return nil, err
		}
		events, next, err := h.Store.Transcript(ctx, ids.Of(s.Id), uint64(end), page.Size(req.PageSize))
		return &v1.GetTranscriptResponse{Session: s, Events: events, Cursor: uint64(end), NextPageToken: next}, err
	})
}

func (h *Sessions) WatchSession(ctx context.Context, req *v1.WatchSessionRequest, stream *connect.ServerStream[v1.RunStreamEvent]) error {
	s, err := h.Store.Resolve(ctx, req.Session)
	if err != nil {
		return err
	}
	sendErr := stream.Send(nil) // the headers, so that the client knows it is watching
	err = h.Store.Journal.Watch(ctx, journal.Range{Session: ids.Of(s.Id), After: req.Cursor}, func(e *v1.RunStreamEvent) bool {
		sendErr = stream.Send(e)
		return sendErr == nil
	}, nil)
	return cmp.Or(err, sendErr)
}

func (h *Sessions) SearchSessions(ctx context.Context, req *v1.SearchSessionsRequest) (*v1.SearchSessionsResponse, error) {
	only, err := optionalSession(ctx, h.Store, req.Session)
	if err != nil {
		return nil, err
	}
	hits, next, err := h.Store.Search(ctx, req, only)
	return &v1.SearchSessionsResponse{Hits: hits, NextPageToken: next}, err
}

func (h *Sessions) ExportSession(ctx context.Context, req *v1.ExportSessionRequest, stream *connect.ServerStream[v1.ExportSessionResponse]) error {
	s, err := h.Store.Resolve(ctx, req.Session)
	if err != nil {
		return err
	}
	return h.Store.Export(ctx, s, req.Format, &exportWriter{stream: stream})
}

// exportWriter sends text in parts that each end on a whole character.
type exportWriter struct {
	stream *connect.ServerStream[v1.ExportSessionResponse]
	rest   string
}

func (w *exportWriter) Write(p []byte) (int, error) {
	all := w.rest + string(p)
	whole := all
	if last, size := utf8.DecodeLastRuneInString(all); last == utf8.RuneError && size == 1 {
		whole = text.Head(all, len(all)-1)
	}
	w.rest = all[len(whole):]
	return len(p), w.stream.Send(&v1.ExportSessionResponse{Text: whole})
}

func (h *Sessions) BranchSession(ctx context.Context, req *v1.BranchSessionRequest) (*v1.BranchSessionResponse, error) {
	return inSession(ctx, h, req, func(s *v1.Session) (*v1.BranchSessionResponse, error) {
		end, err := h.Runs.Settled(ctx, ids.Of(s.Id))
		if err == nil && req.Checkpoint != "" {
			var from *v1.Checkpoint
			from, err = h.Undo.Find(ctx, s, req.Checkpoint)
			end = from.GetCursor()
		}
		if err != nil {
			return nil, err
		}
		branch, err := h.Store.Branch(ctx, s, end, req.Key, req.Label)
		return &v1.BranchSessionResponse{Session: branch}, err
	})
}

func (h *Sessions) PreviewCompaction(ctx context.Context, req *v1.PreviewCompactionRequest) (*v1.PreviewCompactionResponse, error) {
	return inSession(ctx, h, req, func(s *v1.Session) (*v1.PreviewCompactionResponse, error) {
		return h.Compactions.Preview(ctx, s, req)
	})
}

func (h *Sessions) ApplyCompaction(ctx context.Context, req *v1.ApplyCompactionRequest) (*v1.ApplyCompactionResponse, error) {
	return inSession(ctx, h, req, func(s *v1.Session) (*v1.ApplyCompactionResponse, error) {
		c, err := h.Compactions.Apply(ctx, ids.Of(s.Id), ids.Of(req.PreviewId))
		return &v1.ApplyCompactionResponse{Compaction: c}, err
	})
}

func (h *Sessions) UndoCompaction(ctx context.Context, req *v1.UndoCompactionRequest) (*v1.UndoCompactionResponse, error) {
	return inSession(ctx, h, req, func(s *v1.Session) (*v1.UndoCompactionResponse, error) {
		c, err := h.Compactions.Undo(ctx, ids.Of(s.Id))
		return &v1.UndoCompactionResponse{Compaction: c}, err
	})
}
