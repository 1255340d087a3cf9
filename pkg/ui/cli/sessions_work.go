package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
	"github.com/palyra/palyra/pkg/ui/cli/runview"
)

// workCommands are the commands of `sessions` for the work in a copy.
func workCommands() []*cli.Command {
	return []*cli.Command{
		kit.Command("diff", "SESSION", "Show the work in a session's copy, or else what the session has changed", diffSession,
			&cli.BoolFlag{Name: "stat", Usage: "only name the files, and count their lines"}),
		kit.Command("apply", "SESSION", "Merge the work in a session's copy into your files, after showing the changes", applySession,
			kit.YesFlag(), kit.PreviewFlag("show what would change, and stop"),
			&cli.StringFlag{Name: "branch", Usage: "leave your files alone, and make a git branch of this `NAME`"},
			&cli.BoolFlag{Name: "undo", Usage: "take the session's latest apply back"},
			&cli.BoolFlag{Name: "resolve", Usage: "if there are conflicts, have the agent resolve them first"},
			approvalTimeoutFlag()),
		kit.Command("discard", "SESSION", "Stop a session, take it off `palyra status`, and clear its copy away", discardSession, kit.YesFlag()),
	}
}

func fetchDiff(ctx context.Context, c *kit.Call, session string) (all []*v1.FileChange, stat *v1.DiffStat, err error) {
	all, err = kit.Collect(c, func(size int32, token string) ([]*v1.FileChange, string, error) {
		res, err := c.Client.Work().GetSessionDiff(ctx, &v1.GetSessionDiffRequest{Session: session, PageSize: size, PageToken: token})
		stat = res.GetStat()
		return res.GetChanges(), res.GetNextPageToken(), err
	})
	return all, stat, err
}

func diffSession(ctx context.Context, c *kit.Call) error {
	all, stat, err := fetchDiff(ctx, c, c.Arg(0))
	if err != nil {
		return err
	}
	return output.Records(c.Printer, all, func(out *output.Stream) {
		if c.Bool("stat") {
			showCounts(out, all)
		} else {
			showChanges(out, all)
		}
		c.Err.Linef(output.Dim, "%s", cmp.Or(output.DiffSize(stat), "There are no changes."))
	})
}

func showCounts(out *output.Stream, changes []*v1.FileChange) {
	for _, change := range changes {
		counts := fmt.Sprintf("+%d -%d", change.Diff.GetAdded(), change.Diff.GetRemoved())
		out.Linef(output.Plain, "%s %s (%s)", output.Word(change.Kind), changed(change), cmp.Or(change.Note, counts))
	}
}

func applySession(ctx context.Context, c *kit.Call) error {
	switch undo, resolve := c.Bool("undo"), c.Bool("resolve"); {
	case c.IsSet("branch") && c.String("branch") == "":
		return kit.Misuse(c.Command, "--branch is empty")
	case undo && (resolve || c.IsSet("branch")), resolve && (c.IsSet("branch") || c.Bool("preview")):
		return kit.Misuse(c.Command, "give only one of --undo, --branch and --resolve; the last has no preview")
	}
	s, err := findSession(ctx, c, c.Arg(0))
	if err != nil {
		return err
	}
	if c.Bool("undo") {
		return undoApply(ctx, c, s.Id.GetUlid())
	}
	return apply(ctx, c, s.Id.GetUlid(), c.Bool("resolve"))
}

// showPreview prints what is about to be done where a person will see it, and keeps a program's output clean.
func showPreview(c *kit.Call, changes []*v1.FileChange, notes ...string) {
	to := c.Out
	if c.Format != output.Text {
		to = c.Err
	}
	if c.Format == output.Text || !c.Bool("yes") && !c.Bool("preview") {
		showChanges(to, changes)
		for _, note := range notes {
			to.Linef(output.Dim, "%s", note)
		}
	}
}

// apply previews a session's work, and applies just that. With resolve, it hands conflicts to the agent unasked.
func apply(ctx context.Context, c *kit.Call, session string, resolve bool) error {
	req := &v1.ApplySessionRequest{Session: session, Branch: c.String("branch"), Preview: true}
	plan, err := c.Client.Work().ApplySession(ctx, req)
	if err != nil {
		return err
	}
	if plan.Conflicts > 0 {
		return meetConflicts(ctx, c, session, plan, resolve)
	}
	showPreview(c, plan.Changes, plan.Notes...)
	if c.Bool("preview") {
		return c.Record(plan, func(*output.Stream) {})
	}
	if len(plan.Changes) > 0 || req.Branch != "" {
		if err := c.Confirm(ctx, "Apply?"); err != nil {
			return err
		}
	}
	req.Preview = false
	req.PlanDigest = plan.PlanDigest
	res, err := c.Client.Work().ApplySession(ctx, req)
	if err != nil {
		return err
	}
	for _, note := range res.Notes {
		if !slices.Contains(plan.Notes, note) {
			c.Err.Linef(output.Dim, "%s", note)
		}
	}
	switch {
	case req.Branch != "":
		return c.Done(res, "The work is on the branch %s, at %.10s.", req.Branch, res.Commit)
	case len(res.Changes) == 0:
		return c.Done(res, "There is nothing to apply.")
	}
	return c.Done(res, "Applied. To undo that: palyra sessions apply %s --undo", session)
}

func meetConflicts(ctx context.Context, c *kit.Call, session string, plan *v1.ApplySessionResponse, resolve bool) error {
	if c.Bool("preview") {
		showPreview(c, plan.Changes, plan.Notes...)
	} else {
		showPreview(c, conflictsOf(plan.Changes))
	}
	if !resolve && c.CanAsk() && !c.Bool("yes") && !c.Bool("preview") {
		resolve = c.Confirm(ctx, "These conflict with your files. Have the agent resolve them?") == nil
	}
	if !resolve {
		const next = "nothing was changed, as there are conflicts in %d of the files; `palyra sessions apply %s --resolve` hands them back to the agent"
		return cmp.Or(c.Record(plan, func(*output.Stream) {}), context.Cause(ctx), fault.State(next, plan.Conflicts, session))
	}
	res, err := c.Client.Work().ResolveConflicts(ctx, &v1.ResolveConflictsRequest{Session: session, Caller: c.Client.Caller, Attended: c.CanAsk()})
	if err != nil {
		return err
	}
	// The run is progress here, and the apply is the result.
	progress := &kit.Call{Command: c.Command, Client: c.Client, Printer: &output.Printer{Format: output.Text, Out: c.Err, Err: c.Err}}
	if err := runview.Follow(ctx, progress, res.Run, time.Now(), true); err != nil {
		return err
	}
	return apply(ctx, c, session, false)
}

func conflictsOf(changes []*v1.FileChange) []*v1.FileChange {
	return slices.DeleteFunc(slices.Clone(changes), func(c *v1.FileChange) bool { return c.Kind != v1.ChangeKind_CHANGE_KIND_CONFLICT })
}

func undoApply(ctx context.Context, c *kit.Call, session string) error {
	req := &v1.UndoApplyRequest{Session: session, Preview: true}
	plan, err := c.Client.Work().UndoApply(ctx, req)
	if err != nil {
		return err
	}
	showPreview(c, plan.Changes)
	if plan.Conflicts > 0 {
		const why = "nothing was changed, as the applied lines have since been edited in %d of the files; take those lines back by hand"
		return cmp.Or(c.Record(plan, func(*output.Stream) {}), fault.State(why, plan.Conflicts))
	}
	if c.Bool("preview") {
		return c.Record(plan, func(*output.Stream) {})
	}
	if err := c.Confirm(ctx, "Take the apply back?"); err != nil {
		return err
	}
	req.Preview = false
	req.PlanDigest = plan.PlanDigest
	res, err := c.Client.Work().UndoApply(ctx, req)
	if err != nil {
		return err
	}
	return c.Done(res, "The apply is undone. The work is still in the session's copy.")
}

func discardSession(ctx context.Context, c *kit.Call) error {
	s, err := findSession(ctx, c, c.Arg(0))
	if err == nil && c.CanAsk() && s.ActiveRunId != nil {
		err = c.Confirm(ctx, "The session is still at work. Stop it?")
	}
	if err != nil {
		return err
	}
	res, err := c.Client.Work().DiscardSession(ctx, &v1.DiscardSessionRequest{Session: s.Id.GetUlid()})
	if err != nil {
		return err
	}
	if s.Worktree == nil {
		return c.Done(res, "The session is off the list. It had no copy, so its changes stay; `palyra sessions rollback %s` takes them back.", s.Id.GetUlid())
	}
	return c.Done(res, "Discarded. Until the session is deleted, `palyra sessions apply %s` can still bring the work back.", s.Id.GetUlid())
}
