package cli

import (
	"context"
	"time"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/home"
	"github.com/palyra/palyra/pkg/output"
	"github.com/palyra/palyra/pkg/page"
)

// runCommands are the commands of `sessions` that are about its runs.
func runCommands() []*cli.Command {
	detach := func() cli.Flag { return &cli.BoolFlag{Name: "detach", Usage: "don't wait for the run"} }
	return []*cli.Command{
		command("watch", "SESSION", "Show the session's active run as it goes, or else its last", watchSession, approvalTimeoutFlag()),
		command("abort", "SESSION", "Stop the session's active run", abortSession),
		command("resume", "SESSION", "Go on with a run that is parked for its key or its age", resumeSession, approvalTimeoutFlag(), detach()),
		command("retry", "SESSION", "Take back the last turn's conversation, and run its prompt again", retrySession, modelFlag(), approvalTimeoutFlag(), detach()),
		group("queue", "Work with the prompts that wait for a session's active run",
			command("list", "[SESSION]", "List waiting prompts, in their order", listRuns(&v1.ListRunsRequest{Queued: true}, "Nothing is queued."), limitFlag()),
			command("pause", "SESSION", "Keep waiting prompts from starting", pauseQueue),
			command("resume", "SESSION", "Let waiting prompts start again", resumeQueue),
			command("cancel", "[SESSION] RUN", "Take one prompt out of the queue", cancelRun(&v1.ListRunsRequest{Queued: true})),
			command("drain", "SESSION", "Take every waiting prompt out of the queue, and list them", drainQueue)),
		group("background", "Work with the runs that were started with --detach",
			command("list", "[SESSION]", "List background tasks, newest first", listRuns(&v1.ListRunsRequest{Background: true}, "There are no background tasks."), limitFlag()),
			command("show", "RUN", "Show a background task, with its answer so far", showRun),
			command("cancel", "RUN", "Stop a background task", cancelRun(&v1.ListRunsRequest{Background: true})),
			command("retry", "RUN", "Start a background task again", retryRun, modelFlag())),
	}
}

func (c *call) runs(ctx context.Context, req *v1.ListRunsRequest) ([]*v1.Run, error) {
	return collect(c, func(size int32, token string) ([]*v1.Run, string, error) {
		req.PageSize, req.PageToken = size, token
		res, err := c.client.Gateway().ListRuns(ctx, req)
		return res.GetRuns(), res.GetNextPageToken(), err
	})
}

// runID returns the run that the last argument names, by its id or a prefix of that.
func (c *call) runID(ctx context.Context, among *v1.ListRunsRequest) (*v1.CanonicalId, error) {
	return findID("run", c.arg(c.NArg()-1), func() ([]*v1.Run, error) { return c.runs(ctx, among) })
}

func printRuns(p *output.Printer, all []*v1.Run, empty string) error {
	return output.List(p, all, empty, "RUN SESSION ACCEPTED STATE PROMPT", func(r *v1.Run) []string {
		return []string{r.Id.GetUlid(), r.SessionId.GetUlid(), output.Time(r.CreateTime), output.Word(r.State), r.Title}
	})
}

func listRuns(req *v1.ListRunsRequest, empty string) func(context.Context, *call) error {
	return func(ctx context.Context, c *call) error {
		req.Session = c.arg(0)
		all, err := c.runs(ctx, req)
		if err != nil {
			return err
		}
		return printRuns(c.p, all, empty)
	}
}

func cancelRun(among *v1.ListRunsRequest) func(context.Context, *call) error {
	return func(ctx context.Context, c *call) error {
		if c.NArg() > 1 {
			among.Session = c.arg(0)
		}
		id, err := c.runID(ctx, among)
		if err != nil {
			return err
		}
		found, err := c.client.Gateway().GetRun(ctx, &v1.GetRunRequest{RunId: id})
		if err != nil {
			return err
		}
		if state := found.Run.State; among.Queued && state != v1.RunState_RUN_STATE_QUEUED {
			return fault.State("the run has left the queue and is %s; `palyra sessions abort` stops an active run", output.Word(state))
		}
		res, err := c.client.Gateway().AbortRun(ctx, &v1.AbortRunRequest{RunId: id})
		if err != nil {
			return err
		}
		return c.p.Done(res.Run, "Run %s is %s.", id.GetUlid(), output.Word(res.Run.State))
	}
}

func showRun(ctx context.Context, c *call) error {
	id, err := c.runID(ctx, &v1.ListRunsRequest{Background: true})
	if err != nil {
		return err
	}
	res, err := c.client.Gateway().GetRun(ctx, &v1.GetRunRequest{RunId: id})
	if err != nil {
		return err
	}
	r := res.Run
	return c.p.Record(r, func(out *output.Stream) {
		out.Fields("id", r.Id.GetUlid(), "session", r.SessionId.GetUlid(), "prompt", r.Title, "state", output.Word(r.State), "note", r.Message,
			"model", r.Model, "workspace", r.Workspace, "started", output.Time(r.StartTime), "ended", output.Time(r.EndTime), "usage", output.Usage(r.Usage))
		if res.Text != "" {
			out.Linef(output.Plain, "\n%s", res.Text)
		}
	})
}

func (c *call) retry(ctx context.Context, req *v1.RetryRunRequest) (*v1.Run, error) {
	req.Model, req.Caller = home.AbsModel(c.String("model")), c.client.Caller
	res, err := c.client.Gateway().RetryRun(ctx, req)
	return res.GetRun(), err
}

func retryRun(ctx context.Context, c *call) error {
	id, err := c.runID(ctx, &v1.ListRunsRequest{Background: true})
	if err != nil {
		return err
	}
	run, err := c.retry(ctx, &v1.RetryRunRequest{RunId: id})
	if err != nil {
		return err
	}
	return c.detached(run)
}

func retrySession(ctx context.Context, c *call) error {
	run, err := c.retry(ctx, &v1.RetryRunRequest{Session: c.arg(0)})
	return c.attend(ctx, run, err)
}

// attend follows a run that the command has set going, unless --detach was given.
func (c *call) attend(ctx context.Context, run *v1.Run, err error) error {
	switch {
	case err != nil:
		return err
	case c.Bool("detach"):
		return c.detached(run)
	}
	return c.follow(ctx, run, time.Now(), true)
}

func resumeSession(ctx context.Context, c *call) error {
	s, err := c.session(ctx, c.arg(0))
	if err != nil {
		return err
	}
	if s.ActiveRunId == nil {
		return fault.State("the session has no parked run; send it a prompt with `palyra agent run --session-id %s`", s.Id.GetUlid())
	}
	res, err := c.client.Gateway().ResumeRun(ctx, &v1.ResumeRunRequest{RunId: s.ActiveRunId, Caller: c.client.Caller})
	return c.attend(ctx, res.GetRun(), err)
}

func watchSession(ctx context.Context, c *call) error {
	res, err := c.client.Gateway().ListRuns(ctx, &v1.ListRunsRequest{Session: c.arg(0), PageSize: page.MaxSize / 5})
	if err != nil {
		return err
	}
	var last *v1.Run
	for _, run := range res.Runs {
		if run.StartTime.AsTime().After(last.GetStartTime().AsTime()) {
			last = run
		}
	}
	if last == nil {
		return fault.State("no run has started in the session yet")
	}
	return c.follow(ctx, last, last.StartTime.AsTime(), false)
}

func abortSession(ctx context.Context, c *call) error {
	res, err := c.client.Sessions().AbortSession(ctx, &v1.AbortSessionRequest{Session: c.arg(0)})
	if err != nil {
		return err
	}
	if res.Run == nil {
		return c.p.Done(res, "The session has no active run.")
	}
	return c.p.Done(res.Run, "Run %s is %s.", res.Run.Id.GetUlid(), output.Word(res.Run.State))
}

func pauseQueue(ctx context.Context, c *call) error {
	res, err := c.client.Sessions().PauseQueue(ctx, &v1.PauseQueueRequest{Session: c.arg(0)})
	if err != nil {
		return err
	}
	return c.p.Done(res.Session, "The queue is paused.")
}

func resumeQueue(ctx context.Context, c *call) error {
	res, err := c.client.Sessions().ResumeQueue(ctx, &v1.ResumeQueueRequest{Session: c.arg(0)})
	if err != nil {
		return err
	}
	return c.p.Done(res.Session, "The queue goes on.")
}

func drainQueue(ctx context.Context, c *call) error {
	res, err := c.client.Sessions().DrainQueue(ctx, &v1.DrainQueueRequest{Session: c.arg(0)})
	if err != nil {
		return err
	}
	return printRuns(c.p, res.Runs, "Nothing was queued.")
}
