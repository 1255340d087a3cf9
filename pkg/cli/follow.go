package cli

import (
	"context"
	"fmt"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/output"
)

// abortPatience is how long Ctrl-C waits for the run to end.
const abortPatience = 40 * time.Second

const queueInterval = time.Second

// follower shows one run as it goes, and takes the answers to its questions.
type follower struct {
	*call
	view *runView
	run  *v1.Run

	// question is what the run waits on, from its event until it is settled.
	question *v1.ToolApprovalRequest
	lines    <-chan string    // set while a person is being asked
	timeout  <-chan time.Time // set while the run is parked and nobody is
	recheck  <-chan time.Time // set while it is queued
}

type followed struct {
	event *v1.RunStreamEvent
	err   error
}

// follow shows a run until it ends, and returns its exit. If the run is the
// command's own, Ctrl-C aborts it; otherwise it only stops the watching.
func (c *call) follow(ctx context.Context, run *v1.Run, began time.Time, own bool) error {
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	events := make(chan followed, 64)
	go func() {
		defer close(events)
		for e, err := range c.client.FollowRun(watching, run.Id, 0) {
			select {
			case events <- followed{e, err}:
			case <-watching.Done():
				return
			}
		}
	}()
	f := &follower{call: c, run: run, view: newRunView(c.p, !own)}
	for interrupted := ctx.Done(); ; {
		select {
		case next, open := <-events:
			if !open || next.err != nil {
				return f.finish(watching, began, next.err)
			}
			if err := f.take(watching, next.event); err != nil {
				return err
			}
		case line, open := <-f.lines:
			tookLine()
			f.answer(watching, line, open)
		case <-f.recheck:
			f.checkQueue(watching)
		case <-f.timeout:
			return f.finish(watching, began, nil)
		case <-interrupted:
			f.view.endLine()
			if interrupted, f.lines = nil, nil; !own || !c.abort(ctx, f.run.Id) {
				return context.Canceled
			}
		}
	}
}

// abort stops a run after Ctrl-C, and reports whether it has ended.
func (c *call) abort(ctx context.Context, run *v1.CanonicalId) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortPatience)
	defer cancel()
	_, err := c.client.Gateway().AbortRun(ctx, &v1.AbortRunRequest{RunId: run})
	return err == nil
}

func (f *follower) take(ctx context.Context, e *v1.RunStreamEvent) error {
	if q := e.GetApprovalRequest(); q != nil {
		f.question = q
	}
	status := e.GetStatus()
	if status != nil {
		if f.run = status; f.lines != nil {
			f.p.Err.Print(output.Plain, "\n") // someone else answered
		}
		f.lines, f.timeout, f.recheck = nil, nil, nil
	}
	if f.p.Format == output.NDJSON {
		if err := f.p.Record(e, nil); err != nil {
			return err
		}
	} else {
		f.view.show(e)
	}
	switch status.GetState() {
	case v1.RunState_RUN_STATE_WAITING_APPROVAL:
		// A watcher that joins late reads of questions that were settled long ago.
		found, err := f.client.Approvals().GetApproval(ctx, &v1.GetApprovalRequest{ApprovalId: status.ApprovalId})
		if err == nil && found.Approval.State != v1.ApprovalState_APPROVAL_STATE_PENDING {
			return nil
		}
		f.view.endLine()
		if showQuestion(f.p.Err, f.question); f.canAsk() {
			f.putQuestion()
			return nil
		}
		f.wait(status.Message)
	case v1.RunState_RUN_STATE_PARKED:
		f.wait(status.Message)
	case v1.RunState_RUN_STATE_QUEUED:
		f.p.Err.Linef(output.Dim, "%s", status.Message)
		f.checkQueue(ctx)
	}
	return nil
}

// checkQueue starts the wait for a person once the run's queue needs one, and looks again soon.
func (f *follower) checkQueue(ctx context.Context) {
	f.recheck = time.After(queueInterval)
	found, err := f.client.Sessions().GetSession(ctx, &v1.GetSessionRequest{Session: f.run.SessionId.GetUlid()})
	s := found.GetSession()
	switch parked := s.GetState() == v1.RunState_RUN_STATE_WAITING_APPROVAL || s.GetState() == v1.RunState_RUN_STATE_PARKED; {
	case err != nil || !parked && !s.QueuePaused:
		f.timeout = nil
	case f.timeout == nil && parked:
		f.wait(fmt.Sprintf("the run ahead is parked; `palyra sessions watch %s` shows why", s.Id.GetUlid()))
	case f.timeout == nil:
		f.wait(fmt.Sprintf("the queue is paused; run `palyra sessions queue resume %s`", s.Id.GetUlid()))
	}
}

func (f *follower) wait(message string) {
	f.view.endLine()
	f.p.Err.Linef(output.Yellow, "%s", message)
	f.timeout = time.After(f.duration("approval-timeout"))
}

func (f *follower) putQuestion() {
	choices := "Allow? [y] yes  [n] no, or n and a reason:"
	if len(f.question.GetGrantRules()) > 0 {
		choices = "Allow? [y] once  [s] for this session  [a] always here  [n] no, or n and a reason:"
	}
	f.p.Err.Print(output.Bold, choices+" ")
	f.lines = nextLine()
}

func (f *follower) answer(ctx context.Context, line string, open bool) {
	if f.lines = nil; !open {
		f.wait("\n" + f.run.Message)
		return
	}
	answer := parseAnswer(line)
	if answer == nil {
		f.putQuestion()
		return
	}
	answer.ApprovalId = f.question.ApprovalId
	if _, err := f.client.Approvals().DecideApproval(ctx, answer); err != nil {
		f.p.Err.Linef(output.Red, "%s", client.Message(err))
		f.putQuestion()
	}
}

// finish prints the run's result, and returns its exit.
func (f *follower) finish(ctx context.Context, began time.Time, err error) error {
	if f.view.endLine(); err != nil {
		return err
	}
	r := f.run
	if f.p.Format == output.JSON {
		found, err := f.client.Gateway().GetRun(ctx, &v1.GetRunRequest{RunId: r.Id})
		if err != nil {
			return err
		}
		err = f.p.Record(&v1.RunResponse{
			Text: found.Text, RunId: r.Id, SessionId: r.SessionId, State: r.State, Reason: r.Reason, Message: r.Message,
			Model: r.Model, Usage: found.Run.Usage, Approval: found.Approval,
		}, nil)
		if err != nil {
			return err
		}
	}
	if f.p.Format == output.Text && r.Usage != nil {
		f.p.Err.Linef(output.Dim, "%s · %s · %s · session %s", output.Usage(r.Usage), output.Duration(time.Since(began)), output.Model(r.Model), ids.Of(r.SessionId))
	}
	switch r.State {
	case v1.RunState_RUN_STATE_DONE, v1.RunState_RUN_STATE_MERGED:
		return nil
	case v1.RunState_RUN_STATE_FAILED:
		return exit{exitFailed, r.Message}
	case v1.RunState_RUN_STATE_ABORTED:
		return exit{exitAborted, r.Message}
	case v1.RunState_RUN_STATE_LIMITED:
		return exit{exitLimit, r.Message}
	}
	return exit{exitWaiting, fmt.Sprintf("the run stays where it is, %s", r.Message)}
}
