// Package runview shows a run in a plain terminal, and takes the answers to its questions.
package runview

import (
	"context"
	"fmt"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
	"github.com/palyra/palyra/pkg/ui/fold"
)

// abortPatience is how long Ctrl-C waits for the run to end.
const abortPatience = 40 * time.Second

const queueInterval = time.Second

// follower shows one run as it goes, and takes the answers to its questions.
type follower struct {
	*kit.Call
	view *View
	run  *v1.Run

	lines   <-chan string    // set while a person is being asked
	timeout <-chan time.Time // set while the run is parked and nobody is
	recheck <-chan time.Time // set while it is queued
}

type followed struct {
	event *v1.RunStreamEvent
	err   error
}

// Follow shows a run until it ends, and returns its exit. If the run is the
// command's own, Ctrl-C aborts it; otherwise it only stops the watching.
func Follow(ctx context.Context, c *kit.Call, run *v1.Run, began time.Time, own bool) error {
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	events := make(chan followed, 64)
	go func() {
		defer close(events)
		for e, err := range c.Client.FollowRun(watching, run.Id, 0) {
			select {
			case events <- followed{e, err}:
			case <-watching.Done():
				return
			}
		}
	}()
	f := &follower{Call: c, run: run, view: New(c.Printer, !own)}
	f.view.silent = c.IsSet("output-schema")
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
			kit.TookLine()
			f.answer(watching, line, open)
		case <-f.recheck:
			f.checkQueue(watching)
		case <-f.timeout:
			return f.finish(watching, began, nil)
		case <-interrupted:
			f.view.endLine()
			if f.lines != nil {
				f.Err.Print(output.Plain, "\n")
			}
			if interrupted, f.lines = nil, nil; !own || !Abort(ctx, c, f.run.Id) {
				return context.Canceled
			}
		}
	}
}

// Abort stops a run after Ctrl-C, and reports whether it has ended.
func Abort(ctx context.Context, c *kit.Call, run *v1.CanonicalId) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortPatience)
	defer cancel()
	_, err := c.Client.Gateway().AbortRun(ctx, &v1.AbortRunRequest{RunId: run})
	return err == nil
}

func (f *follower) take(ctx context.Context, e *v1.RunStreamEvent) error {
	changes := f.view.talk.Apply(e)
	defer f.view.talk.Trim()
	if f.lines != nil && (e.GetStatus() != nil || f.view.talk.Question() == nil) {
		f.Err.Print(output.Plain, "\n") // someone else answered
		f.lines = nil
	}
	if f.Format != output.NDJSON {
		// While a person is asked, the other sub-tasks go on without writing over the question.
		if f.lines == nil || e.GetSubtask() == nil {
			f.view.show(changes)
		}
	} else if err := f.Record(e, nil); err != nil {
		return err
	}
	for _, change := range changes {
		if change.What == fold.RunChanged {
			f.setRun(ctx, change.Run)
		}
	}
	return nil
}

// setRun starts whatever wait the run's new state calls for.
func (f *follower) setRun(ctx context.Context, status *v1.Run) {
	f.run = status
	f.timeout = nil
	f.recheck = nil
	switch status.State {
	case v1.RunState_RUN_STATE_WAITING_APPROVAL:
		// A watcher that joins late reads of questions that were settled long ago.
		found, err := f.Client.Approvals().GetApproval(ctx, &v1.GetApprovalRequest{ApprovalId: status.ApprovalId})
		if err == nil && found.Approval.State != v1.ApprovalState_APPROVAL_STATE_PENDING {
			return
		}
		f.view.endLine()
		ShowQuestion(f.Err, f.view.talk.Question())
		if f.CanAsk() {
			f.putQuestion()
			return
		}
		f.wait(status.Message)
	case v1.RunState_RUN_STATE_PARKED:
		f.wait(status.Message)
	case v1.RunState_RUN_STATE_QUEUED:
		f.Err.Linef(output.Dim, "%s", status.Message)
		f.checkQueue(ctx)
	}
}

// checkQueue starts the wait for a person once the run's queue needs one, and looks again soon.
func (f *follower) checkQueue(ctx context.Context) {
	f.recheck = time.After(queueInterval)
	found, err := f.Client.Sessions().GetSession(ctx, &v1.GetSessionRequest{Session: f.run.SessionId.GetUlid()})
	s := found.GetSession()
	switch parked := fold.NeedsPerson(s.GetState()); {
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
	f.Err.Linef(output.Yellow, "%s", message)
	f.timeout = time.After(f.Duration("approval-timeout"))
}

func choicesFor(q *v1.ToolApprovalRequest) string {
	switch {
	case q.GetQuestion() != nil:
		return consultPrompt(q.Question)
	case len(q.GetGrantRules()) > 0:
		return "Allow? [y] once  [s] for this session  [a] " + output.Always(q) + "  [n] no, or n and a reason:"
	}
	return "Allow? [y] yes  [n] no, or n and a reason:"
}

// answerTo reads what a person typed at a question, or returns nil.
func answerTo(q *v1.ToolApprovalRequest, line string) *v1.ToolApprovalResponse {
	if q.GetQuestion() != nil {
		return parseReply(q.Question, line)
	}
	return parseAnswer(line)
}

func (f *follower) putQuestion() {
	kit.DropTypeAhead()
	f.Err.Print(output.Bold, choicesFor(f.view.talk.Question())+" ")
	f.lines = kit.NextLine()
}

func (f *follower) answer(ctx context.Context, line string, open bool) {
	if f.lines = nil; !open {
		f.wait("\n" + f.run.Message)
		return
	}
	answer := answerTo(f.view.talk.Question(), line)
	if answer == nil {
		f.putQuestion()
		return
	}
	answer.ApprovalId = f.run.ApprovalId
	if _, err := f.Client.Approvals().DecideApproval(ctx, answer); err != nil {
		f.Err.Linef(output.Red, "%s", client.Message(err))
		f.putQuestion()
	}
}

// finish prints the run's result, and returns its exit.
func (f *follower) finish(ctx context.Context, began time.Time, err error) error {
	if f.view.endLine(); err != nil {
		return err
	}
	r := f.run
	if f.Format == output.JSON {
		found, err := f.Client.Gateway().GetRun(ctx, &v1.GetRunRequest{RunId: r.Id})
		if err != nil {
			return err
		}
		err = f.Record(&v1.RunResponse{
			Text: found.Text, RunId: r.Id, SessionId: r.SessionId, State: r.State, Reason: r.Reason, Message: r.Message,
			Model: r.Model, Usage: found.Run.Usage, Approval: found.Approval, Refusals: r.Refusals, Goal: r.Goal,
		}, nil)
		if err != nil {
			return err
		}
	}
	if f.Format == output.Text && f.view.silent && r.State == v1.RunState_RUN_STATE_DONE {
		found, err := f.Client.Gateway().GetRun(ctx, &v1.GetRunRequest{RunId: r.Id})
		if err != nil {
			return err
		}
		f.Out.Print(output.Plain, found.Text+"\n")
	}
	if f.Format == output.Text {
		for _, refusal := range r.Refusals {
			f.Err.Linef(output.Yellow, "Refused, as nobody was there: %s %s", refusal.Tool, refusal.Title)
			f.Err.Linef(output.Dim, "  %s\n  To allow it: %s", refusal.Reason, refusal.Command)
		}
		showGoal(f.Err, r.Goal)
		if r.InWorktree && client.Ended(r.State) && f.Name != "apply" {
			showCopy(ctx, f.Call, r.SessionId.GetUlid())
		}
	}
	if f.Format == output.Text && r.Usage != nil {
		f.Err.Linef(output.Dim, "%s · %s · %s · session %s", output.Usage(r.Usage), output.Duration(time.Since(began)), output.Model(r.Model), ids.Of(r.SessionId))
	}
	return ExitOf(r)
}
