package runview

import (
	"context"
	"fmt"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
	"github.com/palyra/palyra/pkg/ui/fold"
)

// subtask prints a line for each step of a sub-task, since those of several come mixed.
func (v *View) subtask(s fold.Subtask) {
	style := output.Dim
	if fold.NeedsPerson(s.State) || client.Ended(s.State) && s.State != v1.RunState_RUN_STATE_DONE {
		style = output.Yellow
	}
	v.note(style, "%s└ %s · %s", strings.Repeat("  ", s.Depth+1), text.Line(s.Name(), 50), s.Status())
}

// showGoal prints how a run's check came out, unless it has none or that never ran.
func showGoal(to *output.Stream, goal *v1.Goal) {
	const tailBytes = 2000
	switch {
	case goal.GetRounds() == 0:
		return
	case goal.Met:
		to.Linef(output.Green, "The check passed in round %d: %s", goal.Rounds, goal.Command)
	default:
		to.Linef(output.Red, "The check failed in round %d: %s", goal.Rounds, goal.Command)
	}
	to.Linef(output.Dim, "    %s", strings.ReplaceAll(strings.TrimSpace(text.Tail(goal.Output, tailBytes)), "\n", "\n    "))
	if len(goal.ChangedTestFiles) > 0 {
		to.Linef(output.Yellow, "The agent changed tests on the way: %s", strings.Join(goal.ChangedTestFiles, ", "))
	}
}

// showCopy says what a run has left in a copy, and what to do with it.
func showCopy(ctx context.Context, c *kit.Call, session string) {
	diff, err := c.Client.Work().GetSessionDiff(ctx, &v1.GetSessionDiffRequest{Session: session, PageSize: 1})
	switch {
	case err != nil || diff.Worktree == nil:
	case diff.Stat.GetFiles() == 0:
		c.Err.Linef(output.Dim, "The copy has no changes to apply.")
		// It may hold what no apply brings, such as ignored files.
		plan, _ := c.Client.Work().ApplySession(ctx, &v1.ApplySessionRequest{Session: session, Preview: true})
		for _, note := range plan.GetNotes() {
			c.Err.Linef(output.Plain, "%s", note)
		}
	default:
		c.Err.Linef(output.Plain, "The work is in a copy: %s. See it and apply it with: palyra sessions apply %s", output.DiffSize(diff.Stat), session)
	}
}

// ExitOf returns the exit of a command whose run stands so.
func ExitOf(r *v1.Run) error {
	switch {
	case r.State == v1.RunState_RUN_STATE_DONE, r.State == v1.RunState_RUN_STATE_MERGED:
		return nil
	case r.Reason == v1.StopReason_STOP_REASON_GOAL_NOT_MET:
		return kit.Exit{Code: kit.ExitGoal, Message: r.Message}
	case r.State == v1.RunState_RUN_STATE_FAILED:
		return kit.Exit{Code: kit.ExitFailed, Message: r.Message}
	case r.State == v1.RunState_RUN_STATE_ABORTED:
		return kit.Exit{Code: kit.ExitAborted, Message: r.Message}
	case r.State == v1.RunState_RUN_STATE_LIMITED:
		return kit.Exit{Code: kit.ExitLimit, Message: r.Message}
	}
	return kit.Exit{Code: kit.ExitWaiting, Message: fmt.Sprintf("the run stays where it is, %s", r.Message)}
}

// Ask puts a question at the keyboard until it has an answer, and sends that.
func Ask(ctx context.Context, c *kit.Call, q *v1.ToolApprovalRequest) error {
	ShowQuestion(c.Err, q)
	for {
		kit.DropTypeAhead()
		line, err := c.Ask(ctx, choicesFor(q))
		if err != nil {
			return err
		}
		if answer := answerTo(q, line); answer != nil {
			answer.ApprovalId = q.ApprovalId
			_, err := c.Client.Approvals().DecideApproval(ctx, answer)
			return err
		}
		if line == "" { // so that the end of input ends the asking
			return kit.Exit{Code: kit.ExitWaiting, Message: "the question stays open; `palyra status` shows it"}
		}
	}
}
