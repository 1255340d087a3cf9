package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"connectrpc.com/connect"
	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
	"github.com/palyra/palyra/pkg/ui/cli/runview"
)

// undoCommands are the commands of `sessions` that shorten a conversation or take it back.
func undoCommands() []*cli.Command {
	summaryFlags := func() []cli.Flag {
		return []cli.Flag{
			&cli.StringFlag{Name: "instructions", Usage: "tell the summary what to keep, as `TEXT`"},
			&cli.BoolFlag{Name: "without-model", Usage: "make an extract, and call no model"},
		}
	}
	rollbackFlags := func() []cli.Flag {
		return []cli.Flag{
			kit.YesFlag(), kit.PreviewFlag("show what would change, and stop"),
			&cli.BoolFlag{Name: "force", Usage: "also revert files that were edited since"},
			&cli.BoolFlag{Name: "files-only", Usage: "leave the conversation as it is"},
			&cli.BoolFlag{Name: "conversation-only", Usage: "leave the files as they are"},
		}
	}
	return []*cli.Command{
		kit.Group("compact", "Replace older history by a summary, for the model",
			kit.Command("preview", "SESSION", "Show the summary, and change nothing", previewCompaction, summaryFlags()...),
			kit.Command("apply", "SESSION", "Commit the latest preview, or else a new one", applyCompaction, summaryFlags()...),
			kit.Command("undo", "SESSION", "Undo the latest compaction", undoCompaction)),
		kit.Group("checkpoint", "Work with the points that a session can return to; every turn has one",
			kit.Command("create", "SESSION [LABEL...]", "Mark the present conversation and files", createCheckpoint, &cli.StringFlag{Name: "label", Usage: "the checkpoint's `LABEL`"}),
			kit.Command("list", "SESSION", "List checkpoints, newest first", listCheckpoints, kit.LimitFlag()),
			kit.Command("diff", "SESSION [CHECKPOINT]", "Show what the session changed since a checkpoint, or since it began", diffCheckpoint),
			kit.Command("restore", "SESSION CHECKPOINT", "Roll back to a checkpoint", restoreCheckpoint, rollbackFlags()...)),
		kit.Command("rollback", "SESSION", "Undo the last turn, conversation and files, after showing the changes",
			func(ctx context.Context, c *kit.Call) error { return rollBackTo(ctx, c, c.String("to")) },
			append(rollbackFlags(), &cli.StringFlag{Name: "to", Usage: "go back to this `CHECKPOINT` instead"})...),
	}
}

func fetchPreview(ctx context.Context, c *kit.Call) (*v1.PreviewCompactionResponse, error) {
	return c.Client.Sessions().PreviewCompaction(ctx, &v1.PreviewCompactionRequest{
		Session: c.Arg(0), Instructions: c.String("instructions"), WithoutModel: c.Bool("without-model"), Caller: c.Client.Caller,
	})
}

func compactionLine(c *v1.Compaction) string {
	return fmt.Sprintf("%d messages summarized and %d kept; about %s tokens before, %s after.",
		c.SummarizedMessages, c.KeptMessages, output.Count(c.TokensBefore), output.Count(c.TokensAfter))
}

func previewCompaction(ctx context.Context, c *kit.Call) error {
	res, err := fetchPreview(ctx, c)
	if err != nil {
		return err
	}
	return c.Record(res, func(out *output.Stream) {
		out.Linef(output.Plain, "%s\n", res.Compaction.Summary)
		for _, request := range res.Compaction.Requests {
			out.Linef(output.Plain, "Kept word for word: %s\n", request)
		}
		if out.Linef(output.Bold, "%s", compactionLine(res.Compaction)); res.Compaction.WithoutModel {
			out.Linef(output.Dim, "The summary is an extract, made without a model.")
		}
		c.Err.Linef(output.Dim, "Nothing has changed. To commit this: palyra sessions compact apply %s", c.Arg(0))
	})
}

func applyCompaction(ctx context.Context, c *kit.Call) error {
	req := &v1.ApplyCompactionRequest{Session: c.Arg(0)}
	var res *v1.ApplyCompactionResponse
	var err error
	if !c.IsSet("instructions") && !c.IsSet("without-model") {
		res, err = c.Client.Sessions().ApplyCompaction(ctx, req)
	}
	if res == nil && (err == nil || connect.CodeOf(err) == connect.CodeNotFound) {
		var fresh *v1.PreviewCompactionResponse
		if fresh, err = fetchPreview(ctx, c); err == nil {
			req.PreviewId = fresh.PreviewId
			res, err = c.Client.Sessions().ApplyCompaction(ctx, req)
		}
	}
	if err != nil {
		return err
	}
	return c.Done(res, "Compacted: %s", compactionLine(res.Compaction))
}

func undoCompaction(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Sessions().UndoCompaction(ctx, &v1.UndoCompactionRequest{Session: c.Arg(0)})
	if err != nil {
		return err
	}
	return c.Done(res, "The model sees the %d summarized messages again.", res.Compaction.SummarizedMessages)
}

func createCheckpoint(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Sessions().CreateCheckpoint(ctx, &v1.CreateCheckpointRequest{Session: c.Arg(0), Label: c.String("label") + c.Words(1)})
	if err != nil {
		return err
	}
	return c.Done(res.Checkpoint, "%s", res.Checkpoint.Id.GetUlid())
}

func checkpointName(c *v1.Checkpoint) string {
	if c.RunId != nil {
		return fmt.Sprintf("before %q", c.Label)
	}
	return c.Label
}

func listCheckpoints(ctx context.Context, c *kit.Call) error {
	all, err := kit.Collect(c, func(size int32, token string) ([]*v1.Checkpoint, string, error) {
		res, err := c.Client.Sessions().ListCheckpoints(ctx, &v1.ListCheckpointsRequest{Session: c.Arg(0), PageSize: size, PageToken: token})
		return res.GetCheckpoints(), res.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	return output.List(c.Printer, all, "There are no checkpoints.", "ID MADE MARKS", func(c *v1.Checkpoint) []string {
		return []string{c.Id.GetUlid(), output.Time(c.CreateTime), checkpointName(c)}
	})
}

func changed(c *v1.FileChange) string {
	return output.Changed(c, func(path string) string { return path })
}

func showChanges(to *output.Stream, changes []*v1.FileChange) {
	for _, change := range changes {
		style, note := output.Bold, ""
		if output.LeftAlone(change) {
			style = output.Yellow
		}
		if change.Note != "" {
			note = " (" + change.Note + ")"
		}
		if to.Linef(style, "%s %s%s", output.Word(change.Kind), changed(change), note); change.Diff != nil {
			runview.ShowDiff(to, change.Diff, kit.AnyNumber)
		}
	}
}

func diffCheckpoint(ctx context.Context, c *kit.Call) error {
	all, err := kit.Collect(c, func(size int32, token string) ([]*v1.FileChange, string, error) {
		res, err := c.Client.Sessions().ListChanges(ctx, &v1.ListChangesRequest{Session: c.Arg(0), Checkpoint: c.Arg(1), PageSize: size, PageToken: token})
		return res.GetChanges(), res.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	return output.Records(c.Printer, all, func(out *output.Stream) {
		if showChanges(out, all); len(all) == 0 {
			c.Err.Linef(output.Dim, "The session has changed no files since then.")
		}
	})
}

func restoreCheckpoint(ctx context.Context, c *kit.Call) error {
	if c.Arg(1) == "" {
		return kit.Misuse(c.Command, "the checkpoint is empty")
	}
	return rollBackTo(ctx, c, c.Arg(1))
}

func rollBackTo(ctx context.Context, c *kit.Call, checkpoint string) error {
	req := &v1.RollbackRequest{Session: c.Arg(0), Checkpoint: checkpoint, Force: c.Bool("force"), Preview: true}
	switch files, conversation := c.Bool("files-only"), c.Bool("conversation-only"); {
	case files && conversation:
		return kit.Misuse(c.Command, "give --files-only or --conversation-only, not both")
	case files:
		req.Scope = v1.RollbackScope_ROLLBACK_SCOPE_FILES
	case conversation:
		req.Scope = v1.RollbackScope_ROLLBACK_SCOPE_CONVERSATION
	}
	plan, err := c.Client.Sessions().Rollback(ctx, req)
	if err != nil {
		return err
	}
	if c.Bool("preview") {
		return c.Record(plan, func(out *output.Stream) { showPlan(out, plan) })
	}
	if c.Format == output.Text {
		showPlan(c.Out, plan)
	} else if !c.Bool("yes") {
		showPlan(c.Err, plan)
	}
	if err := c.Confirm(ctx, "Roll back?"); err != nil {
		return err
	}
	req.Preview, req.Checkpoint, req.PlanDigest = false, plan.Checkpoint.Id.GetUlid(), plan.PlanDigest
	res, err := c.Client.Sessions().Rollback(ctx, req)
	if err != nil {
		return err
	}
	for _, change := range leftAlone(res) {
		c.Err.Linef(output.Yellow, "Left alone: %s (%s)", changed(change), change.Note)
	}
	for _, note := range res.Notes {
		if c.Format != output.Text || !slices.Contains(plan.Notes, note) {
			c.Err.Linef(output.Dim, "%s", note)
		}
	}
	again := "palyra sessions rollback " + plan.Checkpoint.SessionId.GetUlid() + " --to "
	failed := len(leftAlone(res)) - len(leftAlone(plan))
	if failed <= 0 {
		return c.Done(res, "Rolled back. To undo that: %s%s", again, res.Undo.Id.GetUlid())
	}
	return cmp.Or(c.Done(res, "Rolled back in part. To undo that: %s%s", again, res.Undo.Id.GetUlid()),
		fault.State("%d of the files could not be restored; mend the cause, then run `%s%s --files-only`", failed, again, req.Checkpoint))
}

func leftAlone(r *v1.RollbackResponse) []*v1.FileChange {
	return slices.DeleteFunc(slices.Clone(r.Changes), func(c *v1.FileChange) bool { return !output.LeftAlone(c) })
}

func showPlan(to *output.Stream, plan *v1.RollbackResponse) {
	to.Linef(output.Plain, "Back to checkpoint %s, %s", plan.Checkpoint.Id.GetUlid(), checkpointName(plan.Checkpoint))
	for _, prompt := range plan.Prompts {
		to.Linef(output.Bold, "take back the turn %q", prompt)
	}
	shown, whole := output.Brief(plan.Changes)
	if showChanges(to, shown); !whole {
		to.Linef(output.Dim, "To see the lines: palyra sessions checkpoint diff %s %s", plan.Checkpoint.SessionId.GetUlid(), plan.Checkpoint.Id.GetUlid())
	}
	for _, change := range plan.Changes {
		if change.Kind == v1.ChangeKind_CHANGE_KIND_CONFLICT {
			to.Linef(output.Dim, "A file in conflict is left alone; --force reverts it too.")
			break
		}
	}
	for _, note := range plan.Notes {
		to.Linef(output.Dim, "%s", note)
	}
}
