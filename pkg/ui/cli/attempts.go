package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
	"github.com/palyra/palyra/pkg/ui/cli/runview"
)

// attemptsInterval is how often the attempts are looked at.
const attemptsInterval = 250 * time.Millisecond

// runAttempts runs a request in several copies, shows the results side by side, and offers to apply one.
func runAttempts(ctx context.Context, c *kit.Call, run *v1.RunRequest) error {
	if c.IsSet("attempts") && c.Int32("attempts") < 1 {
		return kit.Misuse(c.Command, "--attempts must be at least 1")
	}
	run.Caller = c.Client.Caller
	req := &v1.StartAttemptsRequest{Run: run, Attempts: c.Int32("attempts"), Models: modelsOf(c)}
	started, err := c.Client.Work().StartAttempts(ctx, req)
	if client.ModelProblem(err) != nil {
		if err = setUp(ctx, c, err); err == nil {
			run.Caller = c.Client.Caller
			started, err = c.Client.Work().StartAttempts(ctx, req)
		}
	}
	var all []*v1.WorkItem
	switch {
	case err != nil:
	case run.Background:
		c.Err.Linef(output.Dim, "Running in the background. See them with: palyra status")
		return printRuns(c.Printer, started.Runs, "")
	default:
		c.Err.Linef(output.Dim, "%d attempts have begun, each in a copy.", len(started.Runs))
		all, err = awaitAttempts(ctx, c, run.RunId)
	}
	if ctx.Err() != nil {
		abortAttempts(ctx, c, run.RunId)
		return context.Canceled
	}
	if err != nil {
		return err
	}
	number := 0
	err = output.List(c.Printer, all, "", "# SESSION MODEL STATE CHECK CHANGES COST TIME", func(it *v1.WorkItem) []string {
		number++
		return dashed(strconv.Itoa(number), it.Session.Id.GetUlid(), output.Model(it.Run.GetModel()), output.Stage(it),
			output.Check(it.Run.GetGoal()), output.DiffSize(it.Diff), output.Cost(it.Session.Usage), output.Took(it.Run))
	})
	if err != nil {
		return err
	}
	for _, it := range all {
		_, _ = c.Client.Work().MarkSeen(ctx, &v1.MarkSeenRequest{Session: it.Session.Id.GetUlid()}) // or else it stays listed
	}
	return cmp.Or(chooseAttempt(ctx, c, all), exitOfAttempts(all))
}

func abortAttempts(ctx context.Context, c *kit.Call, group *v1.CanonicalId) {
	listing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	all, _ := fetchWork(listing, c, &v1.ListWorkRequest{AttemptGroupId: group}) // `palyra status` shows what is left
	for _, it := range all {
		runview.Abort(ctx, c, it.Run.GetId())
	}
}

// awaitAttempts returns them once none is working. It tells of each change, and puts their questions.
func awaitAttempts(ctx context.Context, c *kit.Call, group *v1.CanonicalId) ([]*v1.WorkItem, error) {
	told := map[int]string{}
	for lastWorking := time.Now(); ; {
		all, err := fetchWork(ctx, c, &v1.ListWorkRequest{AttemptGroupId: group})
		if err != nil {
			return nil, err
		}
		open := false
		for i, it := range all {
			open = open || it.Stage != v1.WorkStage_WORK_STAGE_FINISHED
			if it.Stage == v1.WorkStage_WORK_STAGE_RUNNING {
				lastWorking = time.Now()
			}
			if news := newsOf(it); news != "" && news != told[i] {
				told[i] = news
				c.Err.Linef(output.Dim, "Attempt %d: %s", i+1, news)
			}
			if it.Approval != nil && c.CanAsk() {
				if err := runview.Ask(ctx, c, it.Approval); err != nil && connect.CodeOf(err) != connect.CodeFailedPrecondition {
					return nil, err // unless someone else has answered
				}
				lastWorking = time.Now()
			}
		}
		if !open || time.Since(lastWorking) > c.Duration("approval-timeout")+attemptsInterval {
			return all, nil
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(attemptsInterval):
		}
	}
}

func newsOf(it *v1.WorkItem) string {
	switch goal := it.Run.GetGoal(); {
	case it.Stage == v1.WorkStage_WORK_STAGE_WAITING:
		return waitsFor(it)
	case it.Stage == v1.WorkStage_WORK_STAGE_FINISHED && it.Run.GetMessage() != "" && (goal == nil || goal.Rounds < goal.MaxRounds):
		return output.Stage(it) + ": " + it.Run.Message
	case it.Stage == v1.WorkStage_WORK_STAGE_FINISHED:
		return output.Stage(it)
	case goal.GetRounds() > 0:
		return "the check " + output.Check(goal)
	}
	return ""
}

// chooseAttempt lets a person look at the attempts, until they apply one or leave.
func chooseAttempt(ctx context.Context, c *kit.Call, all []*v1.WorkItem) error {
	if !slices.ContainsFunc(all, func(it *v1.WorkItem) bool { return it.Diff.GetFiles() > 0 }) || c.Format != output.Text {
		return nil
	}
	for c.CanAsk() {
		line, err := c.Ask(ctx, "Type a number to see that attempt and apply it, or Enter to leave them:")
		if err != nil {
			return err
		}
		if line == "" {
			break
		}
		n, err := strconv.Atoi(line)
		if err != nil || n < 1 || n > len(all) {
			continue
		}
		err = apply(ctx, c, all[n-1].Session.Id.GetUlid(), false)
		if err == nil || ctx.Err() != nil {
			return err
		}
		c.Err.Linef(output.Dim, "%s", client.Message(err))
	}
	c.Err.Linef(output.Dim, "See one and apply it with: palyra sessions apply SESSION")
	return nil
}

// exitOfAttempts is 0 if any attempt is done. Otherwise it is that of one which still waits, or else of the first.
func exitOfAttempts(all []*v1.WorkItem) (exit error) {
	for _, it := range all {
		own := runview.ExitOf(it.Run)
		if own == nil {
			return nil
		}
		if exit == nil || it.Stage != v1.WorkStage_WORK_STAGE_FINISHED {
			exit = own
		}
	}
	return exit
}
