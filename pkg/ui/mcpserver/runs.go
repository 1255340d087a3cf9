package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/fold"
)

func (b *bridge) addRunTools() {
	add(b, acts, "session_prompt", "Prompt an agent", "Give a Palyra agent a task, and return its answer. It can read and edit files and run commands. "+
		"If it needs an approval or takes long, this returns its state, and run_wait comes back for the answer.", prompt)
	add(b, reads, "run_wait", "Wait for a run", "Wait until a run ends or needs an approval, and return its answer.", awaitRun)
	add(b, stops, "run_abort", "Stop a run", "Stop a run. What it has done stays done.", abortRun)
}

type waiting struct {
	Seconds *float64 `json:"wait_seconds,omitempty" jsonschema:"How long to wait for the answer: 50 by default. The run goes on after that."`
}

func (w waiting) duration() (time.Duration, error) {
	switch {
	case w.Seconds == nil:
		return DefaultWait, nil
	case *w.Seconds < 0 || *w.Seconds > MaxWait.Seconds():
		return 0, fmt.Errorf("wait_seconds must be from 0 to %.0f (MaxWait)", MaxWait.Seconds())
	}
	return time.Duration(*w.Seconds * float64(time.Second)), nil
}

type promptInput struct {
	Prompt    string `json:"prompt" jsonschema:"The task or question."`
	Session   string `json:"session,omitempty" jsonschema:"The id, key or label of a session to go on with. Without it, a new one starts."`
	Workspace string `json:"workspace,omitempty" jsonschema:"The absolute path of the folder that a new session works in."`
	waiting
}

type runName struct {
	RunID string `json:"run_id"`
}

type waitInput struct {
	runName
	waiting
}

type runOutcome struct {
	Text      string    `json:"text" jsonschema:"The agent's last complete answer."`
	State     string    `json:"state" jsonschema:"done, failed, aborted or limited when it has ended; else queued, running, waiting_approval or parked."`
	Message   string    `json:"message,omitempty" jsonschema:"What went wrong or what it waits for, and the next step."`
	SessionID string    `json:"session_id"`
	RunID     string    `json:"run_id"`
	Workspace string    `json:"workspace"`
	Approval  *approval `json:"approval,omitempty" jsonschema:"The call that waits for approval."`
}

func prompt(ctx context.Context, c call, in promptInput) (runOutcome, error) {
	wait, err := in.duration()
	if err != nil {
		return runOutcome{}, err
	}
	req := &v1.RunRequest{
		RunId: client.NewID(), Workspace: cmp.Or(in.Workspace, c.Workspace),
		Message: &v1.MessageEnvelope{Text: in.Prompt, Origin: &v1.Origin{Channel: v1.Channel_CHANNEL_MCP}},
	}
	var s *v1.Session
	if in.Session != "" {
		found, err := c.Sessions().GetSession(ctx, &v1.GetSessionRequest{Session: in.Session})
		if err != nil {
			return runOutcome{}, err
		}
		s, req.SessionId, req.Workspace = found.Session, found.Session.Id, in.Workspace
	}
	if req.ApprovalMode, err = c.pass.mode(ctx, s); err != nil {
		return runOutcome{}, err
	}
	// Not cut short, or a cancelled call could leave a run that nobody knows of.
	starting, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if _, err := c.StartRun(starting, req); err != nil {
		return runOutcome{}, err
	}
	outcome, err := c.await(ctx, req.RunId, wait)
	if ctx.Err() != nil && !c.ending() {
		ctx, cancel := briefly(ctx)
		defer cancel()
		return abortRun(ctx, c, runName{req.RunId.Ulid})
	}
	return outcome, err
}

func awaitRun(ctx context.Context, c call, in waitInput) (runOutcome, error) {
	wait, err := in.duration()
	if err != nil {
		return runOutcome{}, err
	}
	return c.await(ctx, &v1.CanonicalId{Ulid: in.RunID}, wait)
}

func abortRun(ctx context.Context, c call, in runName) (runOutcome, error) {
	id := &v1.CanonicalId{Ulid: in.RunID}
	if _, err := c.Gateway().AbortRun(ctx, &v1.AbortRunRequest{RunId: id}); err != nil {
		return runOutcome{}, err
	}
	return c.outcome(ctx, id)
}

// await returns a run once it ends, needs a person, or has had its time.
func (c call) await(ctx context.Context, run *v1.CanonicalId, wait time.Duration) (runOutcome, error) {
	watching, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	var talk fold.Conversation
	steps := 0
	for e, err := range c.FollowRun(watching, run, 0) {
		if err != nil && watching.Err() == nil {
			return runOutcome{}, err
		}
		for _, change := range talk.Apply(e) {
			if change.What == fold.RunChanged && c.stuck(ctx, change.Run) {
				return c.outcome(ctx, run)
			}
			if step := progress(change); step != "" {
				steps++
				c.notify(ctx, steps, step)
			}
		}
		talk.Trim()
	}
	return c.outcome(ctx, run)
}

// notify reports a step to a caller that asked for progress. That is a courtesy: the result says it all.
func (c call) notify(ctx context.Context, steps int, step string) {
	if token := c.request.Params.GetProgressToken(); token != nil {
		params := &sdk.ProgressNotificationParams{ProgressToken: token, Progress: float64(steps), Message: step}
		_ = c.request.Session.NotifyProgress(ctx, params)
	}
}

// stuck reports whether a run that once had a status now needs a person, or is queued behind one that does.
func (c call) stuck(ctx context.Context, status *v1.Run) bool {
	if !fold.NeedsPerson(status.GetState()) && status.GetState() != v1.RunState_RUN_STATE_QUEUED {
		return false
	}
	now, _ := c.Gateway().GetRun(ctx, &v1.GetRunRequest{RunId: status.Id}) // an error also ends the watch
	if state := now.GetRun().GetState(); state != v1.RunState_RUN_STATE_QUEUED {
		return fold.NeedsPerson(state)
	}
	found, _ := c.Sessions().GetSession(ctx, &v1.GetSessionRequest{Session: status.SessionId.GetUlid()})
	return fold.NeedsPerson(found.GetSession().GetState()) || found.GetSession().GetQueuePaused()
}

func progress(change fold.Change) string {
	if change.What == fold.SubtaskChanged {
		return change.Subtask.Line()
	}
	if change.What != fold.Added {
		return ""
	}
	switch it := change.Item; it.Kind {
	case fold.Prompt:
		return "run " + it.RunID + " is working"
	case fold.Call:
		return text.Line(it.Call.Tool()+" "+it.Call.Proposal.GetTitle(), 200)
	case fold.Note:
		return it.Text()
	}
	return ""
}

func (c call) outcome(ctx context.Context, id *v1.CanonicalId) (runOutcome, error) {
	res, err := c.Gateway().GetRun(ctx, &v1.GetRunRequest{RunId: id})
	if err != nil {
		return runOutcome{}, err
	}
	r := res.Run
	o := runOutcome{Text: res.Text, State: stateWord(r.State), Message: r.Message, SessionID: r.SessionId.GetUlid(), RunID: r.Id.GetUlid(), Workspace: r.Workspace}
	if !client.Ended(r.State) {
		o.Message = cmp.Or(r.Message, "the run goes on") + "; run_wait comes back for its answer"
	}
	if q := res.Approval; q != nil {
		o.Approval = new(approvalOf(&v1.ApprovalRecord{Id: q.ApprovalId, SessionId: r.SessionId, RunId: r.Id, State: v1.ApprovalState_APPROVAL_STATE_PENDING, Request: q}))
	}
	return o, nil
}
