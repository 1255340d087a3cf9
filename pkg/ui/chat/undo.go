package chat

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
)

// Relative returns a path from the workspace, if it lies there.
func Relative(workspace, path string) string {
	if rel, err := filepath.Rel(workspace, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

// Short returns a path from the workspace or from the folder that this is a copy of, if it lies in one.
func (c *Chat) Short(path string) string { return Relative(c.Project(), Relative(c.Workspace, path)) }

// Changes returns the files that the session changed or, in a copy, those that are not applied yet.
func (c *Chat) Changes(ctx context.Context) ([]*v1.FileChange, error) {
	if c.Session == "" {
		return nil, nil
	}
	all, err := c.Client.Work().GetSessionDiff(ctx, &v1.GetSessionDiffRequest{Session: c.Session, PageSize: MaxListed})
	return all.GetChanges(), err
}

// longDiffBytes is the size of a diff that takes many screens, as that of a lock file or a coverage report does.
const longDiffBytes = 8 << 10

// Describe returns changes to files as Markdown, with their diffs. Long ones come last, so that they bury no others.
func (c *Chat) Describe(changes ...*v1.FileChange) string {
	bulk := func(change *v1.FileChange) int { return max(len(change.Diff.GetUnified()), longDiffBytes) }
	var b strings.Builder
	for _, change := range slices.SortedStableFunc(slices.Values(changes), func(a, b *v1.FileChange) int { return bulk(a) - bulk(b) }) {
		fmt.Fprintf(&b, "**%s** %s%s\n\n", output.Word(change.Kind), c.changed(change), aside(change.Note))
		if unified := change.Diff.GetUnified(); unified != "" {
			b.WriteString(text.Fenced("diff", unified) + "\n\n")
		}
	}
	return b.String()
}

func (c *Chat) changed(change *v1.FileChange) string {
	return output.Changed(change, func(path string) string { return text.Code(c.Short(path)) })
}

func (c *Chat) workspace(ctx context.Context, _ string) (Result, error) {
	changes, err := c.Changes(ctx)
	if len(changes) == MaxListed {
		return said("%sThese are the first %d files (chat.MaxListed).", c.Describe(changes...), MaxListed)
	}
	return Result{Text: cmp.Or(c.Describe(changes...), "This session has changed no files.")}, err
}

func (c *Chat) checkpoint(ctx context.Context, label string) (Result, error) {
	if err := c.ensure(ctx); err != nil {
		return Result{}, err
	}
	made, err := c.Client.Sessions().CreateCheckpoint(ctx, &v1.CreateCheckpointRequest{Session: c.Session, Label: label})
	if err != nil {
		return Result{}, err
	}
	return said("Checkpoint saved. %s returns to it.", text.Code("/rollback "+cmp.Or(label, made.Checkpoint.Id.GetUlid())))
}

func (c *Chat) checkpoints(ctx context.Context) (choices []Choice, _ error) {
	if c.Session == "" {
		return nil, errNoSession
	}
	all, err := c.Client.Sessions().ListCheckpoints(ctx, &v1.ListCheckpointsRequest{Session: c.Session, PageSize: MaxListed})
	for _, point := range all.GetCheckpoints() {
		choices = append(choices, Choice{Args: point.Id.GetUlid(), Name: cmp.Or(point.Label, "checkpoint"), Detail: output.Time(point.CreateTime)})
	}
	return choices, err
}

// rollback shows what it would do. With " --apply DIGEST" it does exactly that, or nothing.
func (c *Chat) rollback(ctx context.Context, args string) (Result, error) {
	name, digest, apply := strings.Cut(args, " --apply ")
	if apply {
		return c.rollBack(ctx, &v1.RollbackRequest{Session: c.Session, Checkpoint: name, PlanDigest: strings.TrimSpace(digest)})
	}
	plan, err := c.Client.Sessions().Rollback(ctx, &v1.RollbackRequest{Session: c.Session, Checkpoint: name, Preview: true})
	if err != nil {
		return Result{}, err
	}
	var b strings.Builder
	for _, prompt := range plan.Prompts {
		fmt.Fprintf(&b, "- Takes back: %s\n", plain(prompt))
	}
	for _, note := range plan.Notes {
		fmt.Fprintf(&b, "- %s\n", plain(note))
	}
	shown, whole := output.Brief(plan.Changes)
	b.WriteString("\n" + cmp.Or(c.Describe(shown...), "No file changes."))
	if !whole {
		b.WriteString("`/diff session` shows the lines.")
	}
	return preview(Confirm{Question: "Roll back?", Preview: b.String(), Line: "/rollback " + plan.Checkpoint.GetId().GetUlid() + " --apply " + plan.PlanDigest})
}

func (c *Chat) undo(ctx context.Context, _ string) (Result, error) {
	return c.rollBack(ctx, &v1.RollbackRequest{Session: c.Session})
}

func (c *Chat) rollBack(ctx context.Context, req *v1.RollbackRequest) (Result, error) {
	done, err := c.Client.Sessions().Rollback(ctx, req)
	if err != nil {
		return Result{}, err
	}
	files, left := 0, ""
	for _, change := range done.Changes {
		if output.LeftAlone(change) {
			left += fmt.Sprintf("\n- Left alone: %s%s", c.changed(change), aside(cmp.Or(change.Note, output.Word(change.Kind))))
		} else {
			files += max(1, int(change.Count))
		}
	}
	for _, note := range done.Notes {
		left += "\n- " + plain(note)
	}
	return said("Rolled back %s and %s. `/rollback` can undo this.%s", count(len(done.Prompts), "prompt"), count(files, "file"), left)
}

func (c *Chat) compact(ctx context.Context, args string) (Result, error) {
	verb, id := firstWord(args)
	switch {
	case verb == "undo" && id == "":
		_, err := c.Client.Sessions().UndoCompaction(ctx, &v1.UndoCompactionRequest{Session: c.Session})
		return Result{Text: "The model sees the full history again."}, err
	case verb == "apply" && !strings.Contains(id, " "):
		req := &v1.ApplyCompactionRequest{Session: c.Session}
		if id != "" {
			req.PreviewId = &v1.CanonicalId{Ulid: id}
		}
		_, err := c.Client.Sessions().ApplyCompaction(ctx, req)
		return Result{Text: "The summary is in place. `/compact undo` takes it back."}, err
	}
	shown, err := c.Client.Sessions().PreviewCompaction(ctx, &v1.PreviewCompactionRequest{Session: c.Session, Instructions: args, Caller: c.Client.Caller})
	if err != nil {
		return Result{}, err
	}
	would := shown.Compaction
	return preview(Confirm{
		Question: "Apply this summary?", Line: "/compact apply " + shown.PreviewId.GetUlid(),
		Preview: fmt.Sprintf("**%s → %s tokens.** It stands for %s, and %d stay as they are.\n\n%s",
			output.Count(would.TokensBefore), output.Count(would.TokensAfter), count(int(would.SummarizedMessages), "message"), would.KeptMessages, would.Summary),
	})
}
