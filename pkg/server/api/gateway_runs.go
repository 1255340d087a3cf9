package api

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/safety/approval"
)

const (
	defaultPollWait = 30 * time.Second
	pollPageBytes   = 4 << 20
)

func (g *Gateway) StartRun(ctx context.Context, req *v1.RunRequest) (*v1.StartRunResponse, error) {
	r, err := g.Runs.Start(ctx, req)
	return &v1.StartRunResponse{Run: r}, err
}

func (g *Gateway) Run(ctx context.Context, req *v1.RunRequest) (*v1.RunResponse, error) {
	r, err := g.Runs.Start(ctx, req)
	if err == nil && !g.Runs.Blocked(ctx, r) {
		r, err = g.Runs.Wait(ctx, ids.Of(r.Id), run.Resting)
	}
	if err == nil && r.MergedIntoId != nil {
		r, err = g.Runs.Wait(ctx, ids.Of(r.MergedIntoId), run.Resting)
	}
	if err != nil {
		return nil, err
	}
	g.Work.Delivered(ctx, r)
	answer, question, err := g.Runs.Outcome(ctx, r)
	return &v1.RunResponse{
		Text: answer, RunId: r.Id, SessionId: r.SessionId, State: r.State, Reason: r.Reason, Message: r.Message,
		Model: r.Model, Usage: r.Usage, Approval: question, Refusals: r.Refusals, Goal: r.Goal,
	}, err
}

func (g *Gateway) RunStream(ctx context.Context, stream *connect.BidiStream[v1.RunStreamRequest, v1.RunStreamEvent]) error {
	first, err := stream.Receive()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if first.GetStart() == nil {
		return fault.Invalid("the first message of RunStream must be start")
	}
	r, err := g.Runs.Start(ctx, first.GetStart())
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { // ends when the handler returns, which closes the stream
		if err := g.receive(ctx, stream, first.GetStart(), r); !errors.Is(err, io.EOF) {
			stop(err)
		}
	}()
	return g.watch(ctx, ids.Of(r.Id), 0, stream.Send)
}

// receive acts on what a client sends during a run.
func (g *Gateway) receive(ctx context.Context, stream *connect.BidiStream[v1.RunStreamRequest, v1.RunStreamEvent], start *v1.RunRequest, r *v1.Run) error {
	for {
		req, err := stream.Receive()
		switch {
		case err != nil:
		case req.GetSteer() != nil:
			_, err = g.Runs.Start(ctx, &v1.RunRequest{
				Message: req.GetSteer(), SessionId: r.SessionId, Delivery: v1.Delivery_DELIVERY_STEER,
				Agent: r.Agent, Model: start.Model, ApprovalMode: start.ApprovalMode, Caller: start.Caller,
			})
		case req.GetApproval() != nil:
			// If another client answered first, the stream shows that decision.
			if _, err = g.Runs.Decide(ctx, req.GetApproval()); errors.Is(err, approval.ErrSettled) {
				err = nil
			}
		case req.GetAbort():
			_, err = g.Runs.Abort(ctx, ids.Of(r.Id))
		default:
			err = fault.Invalid("after start, each message of RunStream must be steer, approval or abort")
		}
		if err != nil {
			return err
		}
	}
}

func (g *Gateway) WatchRun(ctx context.Context, req *v1.WatchRunRequest, stream *connect.ServerStream[v1.RunStreamEvent]) error {
	return g.watch(ctx, ids.Of(req.RunId), req.Cursor, stream.Send)
}

func (g *Gateway) watch(ctx context.Context, id ids.ID, after uint64, send func(*v1.RunStreamEvent) error) error {
	var sendErr error
	err := g.Runs.Watch(ctx, id, after, func(e *v1.RunStreamEvent) bool {
		if sendErr = send(e); sendErr == nil {
			g.Work.Delivered(ctx, e.GetStatus())
		}
		return sendErr == nil
	}, nil)
	return cmp.Or(err, sendErr)
}

func pollWait(asked *durationpb.Duration) time.Duration {
	if asked == nil {
		return defaultPollWait
	}
	return min(asked.AsDuration(), MaxPollWait)
}

func (g *Gateway) ListRunEvents(ctx context.Context, req *v1.ListRunEventsRequest) (*v1.ListRunEventsResponse, error) {
	// The wait begins only once the stored events have been read.
	waiting, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	nothingCame := errors.New("nothing came")
	timer := time.AfterFunc(MaxPollWait, func() { stop(nothingCame) })
	defer timer.Stop()

	result, size, more, timed := &v1.ListRunEventsResponse{Cursor: req.Cursor}, 0, false, false
	err := g.Runs.Watch(waiting, ids.Of(req.RunId), req.Cursor, func(e *v1.RunStreamEvent) bool {
		result.Events, result.Cursor, size = append(result.Events, e), e.Cursor, size+proto.Size(e)
		g.Work.Delivered(ctx, e.GetStatus())
		full := len(result.Events) >= page.Size(req.PageSize) || size >= pollPageBytes
		more = full && !run.Ended(e.GetStatus().GetState())
		return !full
	}, func() bool {
		if more = len(result.Events) > 0; !timed {
			timed = timer.Reset(pollWait(req.Wait))
		}
		return !more
	})
	if errors.Is(context.Cause(waiting), nothingCame) {
		return result, nil
	}
	result.Ended = !more
	return result, err
}

func (g *Gateway) GetRun(ctx context.Context, req *v1.GetRunRequest) (*v1.GetRunResponse, error) {
	r, err := g.Runs.Get(ctx, ids.Of(req.RunId))
	if err != nil {
		return nil, err
	}
	answer, question, err := g.Runs.Outcome(ctx, r)
	return &v1.GetRunResponse{Run: r, Text: answer, Approval: question}, err
}

func (g *Gateway) ListRuns(ctx context.Context, req *v1.ListRunsRequest) (*v1.ListRunsResponse, error) {
	session, err := optionalSession(ctx, g.Sessions, req.Session)
	if err != nil {
		return nil, err
	}
	runs, next, err := g.Runs.List(ctx, req, session)
	return &v1.ListRunsResponse{Runs: runs, NextPageToken: next}, err
}

func (g *Gateway) AbortRun(ctx context.Context, req *v1.AbortRunRequest) (*v1.AbortRunResponse, error) {
	r, err := g.Runs.Abort(ctx, ids.Of(req.RunId))
	return &v1.AbortRunResponse{Run: r}, err
}

func (g *Gateway) ResumeRun(ctx context.Context, req *v1.ResumeRunRequest) (*v1.ResumeRunResponse, error) {
	r, err := g.Runs.Resume(ctx, ids.Of(req.RunId), req.Caller, req.KeysOnly)
	return &v1.ResumeRunResponse{Run: r}, err
}

func (g *Gateway) RetryRun(ctx context.Context, req *v1.RetryRunRequest) (*v1.RetryRunResponse, error) {
	if (req.RunId == nil) == (req.Session == "") {
		return nil, fault.Invalid("give either the run to repeat, or the session whose last turn it is")
	}
	session, err := optionalSession(ctx, g.Sessions, req.Session)
	if err != nil {
		return nil, err
	}
	r, err := g.Runs.Retry(ctx, req, session)
	return &v1.RetryRunResponse{Run: r}, err
}
