package cli

import (
	"context"
	"time"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
	"github.com/palyra/palyra/pkg/ui/cli/runview"
)

// runCommands are the commands of `sessions` that are about its runs.
func runCommands() []*cli.Command {
	detach := func() cli.Flag { return &cli.BoolFlag{Name: "detach", Usage: "don't wait for the run"} }
	return []*cli.Command{
		kit.Command("watch", "SESSION", "Show the session's active run as it goes, or else its last", watchSession, approvalTimeoutFlag()),
		kit.Command("abort", "SESSION", "Stop the session's active run", abortSession),
		kit.Command("resume", "SESSION", "Go on with a run that is parked for its key or its age", resumeSession, approvalTimeoutFlag(), detach()),
		kit.Command("retry", "SESSION", "Take back the last turn's conversation, and run its prompt again", retrySession, modelFlag(), approvalTimeoutFlag(), detach()),
		kit.Group("queue", "Work with the prompts that wait for a session's active run",
			kit.Command("list", "[SESSION]", "List waiting prompts, in their order", listRuns(&v1.ListRunsRequest{Queued: true}, "Nothing is queued."), kit.LimitFlag()),
			kit.Command("pause", "SESSION", "Keep waiting prompts from starting", pauseQueue),
			kit.Command("resume", "SESSION", "Let waiting prompts start again", resumeQueue),
			kit.Command("cancel", "[SESSION] RUN", "Take one prompt out of the queue", cancelRun(&v1.ListRunsRequest{Queued: true})),
			kit.Command("drain", "SESSION", "Take every waiting prompt out of the queue, and list them", drainQueue)),
		kit.Group("background", "Work with the runs that were started with --detach",
			kit.Command("list", "[SESSION]", "List background tasks, newest first", listRuns(&v1.ListRunsRequest{Background: true}, "There are no background tasks."), kit.LimitFlag()),
			kit.Command("show", "RUN", "Show a background task, with its answer so far", showRun),
			kit.Command("cancel", "RUN", "Stop a background task", cancelRun(&v1.ListRunsRequest{Background: true})),
			kit.Command("retry", "RUN", "Start a background task again", retryRun, modelFlag())),
	}
}

func fetchRuns(ctx context.Context, c *kit.Call, req *v1.ListRunsRequest) ([]*v1.Run, error) {
	return kit.Collect(c, func(size int32, token string) ([]*v1.Run, string, error) {
		req.PageSize, req.PageToken = size, token
		res, err := c.Client.Gateway().ListRuns(ctx, req)
		return res.GetRuns(), res.GetNextPageToken(), err
	})
}

// findRunID returns the run that the last argument names, by its id or a prefix of that.
func findRunID(ctx context.Context, c *kit.Call, among *v1.ListRunsRequest) (*v1.CanonicalId, error) {
	return kit.FindID("run", c.Arg(c.NArg()-1), func() ([]*v1.Run, error) { return fetchRuns(ctx, c, among) })
}

func printRuns(p *output.Printer, all []*v1.Run, empty string) error {
	return output.List(p, all, empty, "RUN SESSION ACCEPTED STATE PROMPT", func(r *v1.Run) []string {
		return []string{r.Id.GetUlid(), r.SessionId.GetUlid(), output.Time(r.CreateTime), output.Word(r.State), r.Title}
	})
}

func listRuns(req *v1.ListRunsRequest, empty string) func(context.Context, *kit.Call) error {
	return func(ctx context.Context, c *kit.Call) error {
		req.Session = c.Arg(0)
		all, err := fetchRuns(ctx, c, req)
		if err != nil {
			return err
		}
		return printRuns(c.Printer, all, empty)
	}
}

func cancelRun(among *v1.ListRunsRequest) func(context.Context, *kit.Call) error {
	return func(ctx context.Context, c *kit.Call) error {
		if c.NArg() > 1 {
			among.Session = c.Arg(0)
		}
		id, err := findRunID(ctx, c, among)
		if err != nil {
			return err
		}
		found, err := c.Client.Gateway().GetRun(ctx, &v1.GetRunRequest{RunId: id})
		if err != nil {
			return err
		}
		if state := found.Run.State; among.Queued && state != v1.RunState_RUN_STATE_QUEUED {
			return fault.State("the run has left the queue and is %s; `palyra sessions abort` stops an active run", output.Word(state))
		}
		res, err := c.Client.Gateway().AbortRun(ctx, &v1.AbortRunRequest{RunId: id})
		if err != nil {
			return err
		}
		return c.Done(res.Run, "Run %s is %s.", id.GetUlid(), output.Word(res.Run.State))
	}
}

func showRun(ctx context.Context, c *kit.Call) error {
	id, err := findRunID(ctx, c, &v1.ListRunsRequest{Background: true})
	if err != nil {
		return err
	}
	res, err := c.Client.Gateway().GetRun(ctx, &v1.GetRunRequest{RunId: id})
	if err != nil {
		return err
	}
	r := res.Run
	return c.Record(r, func(out *output.Stream) {
		out.Fields("id", r.Id.GetUlid(), "session", r.SessionId.GetUlid(), "prompt", r.Title, "state", output.Word(r.State), "note", r.Message,
			"model", r.Model, "workspace", r.Workspace, "started", output.Time(r.StartTime), "ended", output.Time(r.EndTime), "usage", output.Usage(r.Usage))
		if res.Text != "" {
			out.Linef(output.Plain, "\n%s", res.Text)
		}
	})
}

func startRetry(ctx context.Context, c *kit.Call, req *v1.RetryRunRequest) (*v1.Run, error) {
	req.Model, req.Caller = home.AbsModel(c.String("model")), c.Client.Caller
	res, err := c.Client.Gateway().RetryRun(ctx, req)
	return res.GetRun(), err
}

func retryRun(ctx context.Context, c *kit.Call) error {
	id, err := findRunID(ctx, c, &v1.ListRunsRequest{Background: true})
	if err != nil {
		return err
	}
	run, err := startRetry(ctx, c, &v1.RetryRunRequest{RunId: id})
	if err != nil {
		return err
	}
	return printDetached(c, run)
}

func retrySession(ctx context.Context, c *kit.Call) error {
	run, err := startRetry(ctx, c, &v1.RetryRunRequest{Session: c.Arg(0)})
	return attend(ctx, c, run, err)
}

// attend follows a run that the command has set going, unless --detach was given.
func attend(ctx context.Context, c *kit.Call, run *v1.Run, err error) error {
	switch {
	case err != nil:
		return err
	case c.Bool("detach"):
		return printDetached(c, run)
	}
	return runview.Follow(ctx, c, run, time.Now(), true)
}

func resumeSession(ctx context.Context, c *kit.Call) error {
	s, err := findSession(ctx, c, c.Arg(0))
	if err != nil {
		return err
	}
	if s.ActiveRunId == nil {
		return fault.State("the session has no parked run; send it a prompt with `palyra agent run --session-id %s`", s.Id.GetUlid())
	}
	res, err := c.Client.Gateway().ResumeRun(ctx, &v1.ResumeRunRequest{RunId: s.ActiveRunId, Caller: c.Client.Caller})
	return attend(ctx, c, res.GetRun(), err)
}

func watchSession(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Gateway().ListRuns(ctx, &v1.ListRunsRequest{Session: c.Arg(0), PageSize: page.MaxSize / 5})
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
	return runview.Follow(ctx, c, last, last.StartTime.AsTime(), false)
}

func abortSession(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Sessions().AbortSession(ctx, &v1.AbortSessionRequest{Session: c.Arg(0)})
	if err != nil {
		return err
	}
	if res.Run == nil {
		return c.Done(res, "The session has no active run.")
	}
	return c.Done(res.Run, "Run %s is %s.", res.Run.Id.GetUlid(), output.Word(res.Run.State))
}

func pauseQueue(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Sessions().PauseQueue(ctx, &v1.PauseQueueRequest{Session: c.Arg(0)})
	if err != nil {
		return err
	}
	return c.Done(res.Session, "The queue is paused.")
}

func resumeQueue(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Sessions().ResumeQueue(ctx, &v1.ResumeQueueRequest{Session: c.Arg(0)})
	if err != nil {
		return err
	}
	return c.Done(res.Session, "The queue goes on.")
}

func drainQueue(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Sessions().DrainQueue(ctx, &v1.DrainQueueRequest{Session: c.Arg(0)})
	if err != nil {
		return err
	}
	return printRuns(c.Printer, res.Runs, "Nothing was queued.")
}
