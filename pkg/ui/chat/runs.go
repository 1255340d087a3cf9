package chat

import (
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
)

func (c *Chat) retry(ctx context.Context, model string) (Result, error) {
	again, err := c.Client.Gateway().RetryRun(ctx, &v1.RetryRunRequest{Session: c.Session, Model: home.AbsModel(model), Caller: c.Client.Caller})
	return Result{Run: again.GetRun()}, err
}

// activeRun returns the id of the run that is working or parked, or nil.
func (c *Chat) activeRun(ctx context.Context) (*v1.CanonicalId, error) {
	found, err := c.Client.Sessions().GetSession(ctx, &v1.GetSessionRequest{Session: c.Session})
	return found.GetSession().GetActiveRunId(), err
}

// idle refuses a session that has an active run. The daemon would too, but would name a command of the shell.
func (c *Chat) idle(ctx context.Context) error {
	active, err := c.activeRun(ctx)
	if active != nil {
		return fault.State("the session has an active run; wait for it, or end it with /stop")
	}
	return err
}

func (c *Chat) stop(ctx context.Context, _ string) (Result, error) {
	active, err := c.activeRun(ctx)
	if err != nil {
		return Result{}, err
	}
	if active == nil {
		return said("No run is at work in this session.")
	}
	_, err = c.Client.Gateway().AbortRun(ctx, &v1.AbortRunRequest{RunId: active})
	return Result{}, err
}

func (c *Chat) resume(ctx context.Context, _ string) (Result, error) {
	found, err := c.Client.Sessions().GetSession(ctx, &v1.GetSessionRequest{Session: c.Session})
	if err != nil {
		return Result{}, err
	}
	if found.Session.State != v1.RunState_RUN_STATE_PARKED {
		return said("No run is parked in this session.")
	}
	woken, err := c.Client.Gateway().ResumeRun(ctx, &v1.ResumeRunRequest{RunId: found.Session.ActiveRunId, Caller: c.Client.Caller})
	return Result{Run: woken.GetRun()}, err
}

func (c *Chat) queue(ctx context.Context, args string) (Result, error) {
	title := func(r *v1.Run) string { return plain(r.Title) }
	switch verb, _ := firstWord(args); verb {
	case "":
		all, err := c.Client.Gateway().ListRuns(ctx, &v1.ListRunsRequest{Session: c.Session, Queued: true, PageSize: MaxListed})
		return listed(all.GetRuns(), err, "No prompt is waiting.", title)
	case "pause":
		_, err := c.Client.Sessions().PauseQueue(ctx, &v1.PauseQueueRequest{Session: c.Session})
		return Result{Text: "The queue is paused: prompts wait until `/queue resume`."}, err
	case "resume":
		_, err := c.Client.Sessions().ResumeQueue(ctx, &v1.ResumeQueueRequest{Session: c.Session})
		return Result{Text: "The queue goes on."}, err
	case "clear":
		drained, err := c.Client.Sessions().DrainQueue(ctx, &v1.DrainQueueRequest{Session: c.Session})
		return listed(drained.GetRuns(), err, "No prompt is waiting.", func(r *v1.Run) string { return "Removed: " + title(r) })
	}
	return Result{}, fault.Invalid("write /queue alone, or with pause, resume or clear")
}

func (c *Chat) background(ctx context.Context, prompt string) (Result, error) {
	if prompt == "" {
		all, err := c.Client.Gateway().ListRuns(ctx, &v1.ListRunsRequest{Background: true})
		return listed(all.GetRuns(), err, "There are no background tasks. Start one with `/background PROMPT`.", func(r *v1.Run) string {
			return "**" + output.Word(r.State) + "** " + plain(r.Title) + " " + text.Code(r.SessionId.GetUlid())
		})
	}
	now, err := c.Setting(ctx)
	if err != nil {
		return Result{}, err
	}
	req := c.request(&v1.MessageEnvelope{Text: prompt})
	req.Background, req.Model, req.ApprovalMode = true, now.Model, now.Mode
	if _, err := c.Client.Gateway().GetAgent(ctx, &v1.GetAgentRequest{Agent: now.Agent}); err == nil { // the built-in agent has no record
		req.Agent = now.Agent
	}
	run, err := c.Client.StartRun(ctx, req)
	if err != nil {
		return Result{}, err
	}
	c.Attachments = nil
	return said("Started in the background, in the session %s.", text.Code(run.SessionId.GetUlid()))
}
