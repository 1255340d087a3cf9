package client

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
)

const (
	// patience is how long a call is tried again while the daemon cannot be reached.
	patience = time.Minute
	// A daemon that was stopped on purpose is not started again, but it may be restarting.
	restartPatience = 5 * time.Second
	maxRetryDelay   = time.Second
)

// Ended reports whether a run's state is final.
func Ended(state v1.RunState) bool { return state >= v1.RunState_RUN_STATE_DONE }

// NewID returns a fresh id, such as a caller may choose for a run.
func NewID() *v1.CanonicalId { return ids.New().Proto() }

// lost reports whether err is the loss of the daemon, as against its answer.
func lost(err error) bool {
	if _, cannot := errors.AsType[*StartError](err); cannot || errors.Is(err, proto.Error) {
		return false
	}
	return !connect.IsWireError(err) || connect.CodeOf(err) == connect.CodeUnavailable
}

// outage paces the tries at reaching a daemon.
type outage struct{ began time.Time }

// wait pauses before the next try, or returns why there should be none.
func (o *outage) wait(ctx context.Context, err error, limit time.Duration) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if o.began.IsZero() {
		o.began = time.Now()
	}
	if !lost(err) || limit > 0 && time.Since(o.began) > limit {
		return err
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(min(5*time.Millisecond+time.Since(o.began)/4, maxRetryDelay)):
		return nil
	}
}

// StartRun starts a run, and returns once it is on disk. It gives the request
// an id and c.Caller if it has none, so it can try again safely.
func (c *Client) StartRun(ctx context.Context, req *v1.RunRequest) (*v1.Run, error) {
	req = proto.CloneOf(req)
	if req.RunId == nil {
		req.RunId = NewID()
	}
	if req.Caller == nil {
		req.Caller = c.Caller
	}
	limit := patience
	if c.local == nil || c.local.noStart {
		limit = time.Second // nobody here will bring it up
	}
	for o := new(outage); ; {
		started, err := c.Gateway().StartRun(ctx, req)
		if err == nil {
			return started.Run, nil
		}
		if err := o.wait(ctx, err, limit); err != nil {
			return nil, err
		}
	}
}

// FollowRun yields a run's events after a cursor, each once and in order, until
// the run ends or there is an error. If the daemon crashes it is started again,
// and given this caller's keys. If the run's prompt steers another run, it goes
// on with that run's events.
func (c *Client) FollowRun(ctx context.Context, run *v1.CanonicalId, cursor uint64) iter.Seq2[*v1.RunStreamEvent, error] {
	return func(yield func(*v1.RunStreamEvent, error) bool) {
		run, cursor, o := run, cursor, outage{}
		for attempt := ctx; ; {
			var merged *v1.CanonicalId
			stopped, err := c.receive(attempt, func(ctx context.Context) (eventStream, error) {
				return c.Gateway().WatchRun(ctx, &v1.WatchRunRequest{RunId: run, Cursor: cursor})
			}, func(e *v1.RunStreamEvent) bool {
				cursor, merged, o = e.Cursor, e.GetStatus().GetMergedIntoId(), outage{}
				return yield(e, nil) && (merged != nil || !Ended(e.GetStatus().GetState()))
			})
			switch {
			case stopped, err == nil && merged == nil:
				return
			case merged != nil:
				run = merged
				continue
			}
			limit := patience
			if errors.Is(err, ErrNotRunning) {
				limit = restartPatience
			}
			if err := o.wait(ctx, err, limit); errors.Is(err, ErrNotRunning) {
				yield(nil, fmt.Errorf("the daemon was stopped; run %s goes on when it next starts", run.GetUlid()))
				return
			} else if err != nil {
				yield(nil, err)
				return
			}
			attempt = c.afterLoss(ctx)
		}
	}
}

// FollowSession yields a session's events after a cursor, across its runs, until
// ctx ends or there is an error. It reconnects like FollowRun, but never gives
// up. If connected is set, it is told each time the connection is made or lost.
func (c *Client) FollowSession(ctx context.Context, session string, cursor uint64, connected func(bool)) iter.Seq2[*v1.RunStreamEvent, error] {
	if connected == nil {
		connected = func(bool) {}
	}
	return func(yield func(*v1.RunStreamEvent, error) bool) {
		cursor, o := cursor, outage{}
		for attempt := ctx; ; attempt = c.afterLoss(ctx) {
			stopped, err := c.receive(attempt, func(ctx context.Context) (eventStream, error) {
				if _, err := c.Gateway().GetHealth(ctx, &v1.GetHealthRequest{}); err != nil {
					return nil, err
				}
				o = outage{}
				connected(true)
				return c.Sessions().WatchSession(ctx, &v1.WatchSessionRequest{Session: session, Cursor: cursor})
			}, func(e *v1.RunStreamEvent) bool {
				cursor = e.Cursor
				return yield(e, nil)
			})
			if stopped {
				return
			}
			if o.began.IsZero() && ctx.Err() == nil {
				connected(false)
			}
			if err := o.wait(ctx, err, 0); err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// afterLoss returns the context for reconnecting, which starts a daemon only if the last one crashed.
func (c *Client) afterLoss(ctx context.Context) context.Context {
	if c.local != nil && c.local.home.StoppedOnPurpose() {
		return context.WithValue(ctx, noStartKey{}, true)
	}
	return ctx
}

type eventStream = *connect.ServerStreamForClient[v1.RunStreamEvent]

// receive reads one stream until it ends or visit returns false. A run that
// parks for want of its key is sent this caller's.
func (c *Client) receive(ctx context.Context, open func(context.Context) (eventStream, error), visit func(*v1.RunStreamEvent) bool) (stopped bool, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	stream, err := open(ctx)
	if err != nil {
		cancel()
		return false, err
	}
	defer stream.Close()
	defer cancel() // first, or Close would read the stream to its end
	for stream.Receive() {
		e := stream.Msg()
		if status := e.GetStatus(); status.GetReason() == v1.StopReason_STOP_REASON_CREDENTIAL && c.Caller != nil {
			resumed, err := c.Gateway().ResumeRun(ctx, &v1.ResumeRunRequest{RunId: status.Id, Caller: c.Caller, KeysOnly: true})
			if err != nil && lost(err) {
				return false, err
			}
			if err == nil && resumed.Run.State != v1.RunState_RUN_STATE_PARKED {
				continue // there is nothing for anyone to do about it
			}
		}
		if !visit(e) {
			return true, nil
		}
	}
	return false, stream.Err()
}
