package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/schedule"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
	"github.com/palyra/palyra/pkg/ui/cli/runview"
)

func cronCommands() []*cli.Command {
	return []*cli.Command{kit.Group("cron", "Run prompts on a schedule; ROUTINE is a name, an id or an id prefix",
		kit.Command("add", "[PROMPT...]", "Add a routine that works in this folder", addRoutine, append(routineFlags(), noStdinFlag(),
			&cli.BoolFlag{Name: "force", Usage: "add it even if it has no model to run with yet"})...),
		kit.Command("list", "", "List routines", listRoutines, kit.LimitFlag()),
		kit.Command("show", "ROUTINE", "Show a routine, with its last answer and its notes", showRoutine),
		kit.Command("edit", "ROUTINE", "Change the fields given; an empty value clears one", editRoutine, append(routineFlags(),
			&cli.BoolFlag{Name: "forget", Usage: "clear its last answer and its notes"})...),
		kit.Command("pause", "ROUTINE", "Stop a routine's schedule", func(ctx context.Context, c *kit.Call) error {
			res, err := c.Client.Cron().PauseRoutine(ctx, &v1.PauseRoutineRequest{Routine: c.Arg(0)})
			return printRoutine(c, res.GetRoutine(), nil, err)
		}),
		kit.Command("resume", "ROUTINE", "Start a routine's schedule again, from now", func(ctx context.Context, c *kit.Call) error {
			res, err := c.Client.Cron().ResumeRoutine(ctx, &v1.ResumeRoutineRequest{Routine: c.Arg(0)})
			return printRoutine(c, res.GetRoutine(), nil, err)
		}),
		kit.Command("run", "ROUTINE", "Fire a routine now, and follow its run", runRoutine, approvalTimeoutFlag(),
			&cli.BoolFlag{Name: "detach", Usage: "don't wait for the run"}),
		kit.Command("runs", "ROUTINE", "List what became of a routine's slots, newest first", listRoutineRuns, kit.LimitFlag()),
		kit.Command("delete", "ROUTINE", "Remove a routine, and abort its run; its sessions stay", deleteRoutine, kit.YesFlag()),
		&cli.Command{Name: "next", ArgsUsage: "EXPR", Usage: "Print the next times of a cron expression", Action: kit.Local(1, 1, previewCron), Flags: []cli.Flag{
			zoneFlag(), &cli.StringFlag{Name: "from", Usage: "print times after this `TIME`, in RFC 3339 (default: now)"},
			&cli.IntFlag{Name: "count", Aliases: []string{"n"}, Value: 5, Usage: "print `N` times"},
		}},
	)}
}

func previewCron(_ context.Context, cmd *cli.Command, p *output.Printer) error {
	zone, err := schedule.LoadZone(cmd.String("tz"))
	if err != nil {
		return err
	}
	from, err := schedule.ParseTime(cmp.Or(cmd.String("from"), "0s"), zone, time.Now())
	if err != nil {
		return fault.Invalid("--from: %w", err)
	}
	if cmd.Int("count") < 1 {
		return kit.Misuse(cmd, "--count must be at least 1")
	}
	times, err := schedule.Preview(&v1.Schedule{Cron: cmd.Args().First(), TimeZone: zone.String()}, from, cmd.Int("count"))
	if err != nil {
		return err
	}
	if p.Format == output.JSON {
		return output.Value(p, append([]time.Time{}, times...), nil)
	}
	for _, t := range times {
		if err := output.Value(p, t, func(out *output.Stream) { out.Linef(output.Plain, "%s", t.Format(time.RFC3339)) }); err != nil {
			return err
		}
	}
	return nil
}

func listRoutines(ctx context.Context, c *kit.Call) error {
	all, err := kit.Collect(c, func(size int32, token string) ([]*v1.Routine, string, error) {
		res, err := c.Client.Cron().ListRoutines(ctx, &v1.ListRoutinesRequest{PageSize: size, PageToken: token})
		return res.GetRoutines(), res.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	for _, r := range all {
		if r.PauseReason != "" {
			c.Err.Linef(output.Yellow, "%s is paused: %s", cmp.Or(r.Name, r.Id.Ulid), r.PauseReason)
		}
	}
	return output.List(c.Printer, all, "There are no routines. `palyra cron add --cron @daily PROMPT` adds one.", "ID NAME SCHEDULE NEXT LAST PROMPT", func(r *v1.Routine) []string {
		return []string{r.Id.Ulid, r.Name, schedule.Describe(r.Schedule), cmp.Or(output.Time(r.NextTime), output.Word(r.State)), output.Word(r.LastOutcome), text.Line(r.Prompt, 40)}
	})
}

func showRoutine(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Cron().GetRoutine(ctx, &v1.GetRoutineRequest{Routine: c.Arg(0)})
	if err := printRoutine(c, res.GetRoutine(), nil, err); err != nil || c.Format != output.Text {
		return err
	}
	if m := res.Memory; m.GetAnswer() != "" {
		c.Out.Linef(output.Bold, "\nLast answer, %s", output.Time(m.AnswerTime))
		c.Out.Linef(output.Plain, "%s", m.Answer)
	}
	if notes := res.Memory.GetNotes(); notes != "" {
		c.Out.Linef(output.Bold, "\nNotes")
		c.Out.Linef(output.Plain, "%s", notes)
	}
	return nil
}

func printRoutine(c *kit.Call, r *v1.Routine, warnings []string, err error) error {
	if err != nil {
		return err
	}
	var questionTimeout string
	if r.QuestionTimeout != nil {
		questionTimeout = r.QuestionTimeout.AsDuration().String()
	}
	err = c.Record(r, func(out *output.Stream) {
		out.Fields("id", r.Id.Ulid, "name", r.Name, "state", output.Word(r.State), "why", r.PauseReason, "schedule", schedule.Describe(r.Schedule),
			"next", output.Time(r.NextTime), "last outcome", output.Word(r.LastOutcome), "agent", r.Agent, "model", r.Model, "workspace", r.Workspace,
			"in a copy", fmt.Sprint(r.Worktree), "until", r.Until,
			"unattended", fmt.Sprint(r.Unattended), "channel", cmp.Or(r.Notify, "all"), "question timeout", questionTimeout,
			"approval mode", output.Word(r.ApprovalMode), "budget", describeBudget(r.Budget), "missed", output.Word(r.Missed), "overlap", output.Word(r.Overlap),
			"retries", fmt.Sprint(r.Retries), "timeout", r.Timeout.AsDuration().String(), "prompt", r.Prompt)
	})
	for _, warning := range warnings {
		c.Err.Linef(output.Yellow, "Warning: %s", warning)
	}
	return err
}

func runRoutine(ctx context.Context, c *kit.Call) error {
	began := time.Now()
	res, err := c.Client.Cron().RunRoutine(ctx, &v1.RunRoutineRequest{Routine: c.Arg(0)})
	if err != nil {
		return err
	}
	switch slot := res.Run; {
	case slot.SessionId == nil && slot.Outcome > v1.RoutineOutcome_ROUTINE_OUTCOME_DONE:
		return kit.Exit{Code: kit.ExitFailed, Message: output.Word(slot.Outcome) + ": " + slot.Message}
	case slot.SessionId == nil || c.Bool("detach"):
		return c.Done(slot, "%s", strings.TrimSpace(fmt.Sprintf("It is %s; see `palyra cron runs %s`. %s", output.Word(slot.Outcome), slot.RoutineId.Ulid, slot.Message)))
	}
	found, err := c.Client.Gateway().GetRun(ctx, &v1.GetRunRequest{RunId: res.Run.RunId})
	if err != nil {
		return err
	}
	err = runview.Follow(ctx, c, found.Run, began, true)
	if kit.ExitCode(err) != kit.ExitAborted {
		return err
	}
	if why := whyStopped(ctx, c, res.Run); why != "" {
		return kit.Exit{Code: kit.ExitAborted, Message: "the run was aborted: " + why}
	}
	return err
}

// whyStopped returns why a routine aborted a slot's run, which the run does not know, or "" if a person did that.
func whyStopped(ctx context.Context, c *kit.Call, slot *v1.RoutineRun) string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	for ; ; time.Sleep(20 * time.Millisecond) { // the slot is settled a moment after the run
		res, err := c.Client.Cron().GetRoutineRun(ctx, &v1.GetRoutineRunRequest{RoutineRunId: slot.Id})
		switch now := res.GetRun(); {
		case err != nil, now.Outcome == v1.RoutineOutcome_ROUTINE_OUTCOME_ABORTED:
			return ""
		case now.Attempts > slot.Attempts:
			return "it timed out, and the routine is trying again"
		case now.EndTime != nil, now.Outcome == v1.RoutineOutcome_ROUTINE_OUTCOME_QUEUED:
			return now.Message
		}
	}
}

func listRoutineRuns(ctx context.Context, c *kit.Call) error {
	all, err := kit.Collect(c, func(size int32, token string) ([]*v1.RoutineRun, string, error) {
		res, err := c.Client.Cron().ListRoutineRuns(ctx, &v1.ListRoutineRunsRequest{Routine: c.Arg(0), PageSize: size, PageToken: token})
		return res.GetRuns(), res.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	return output.List(c.Printer, all, "No slot of this routine has come yet.", "SLOT OUTCOME ATTEMPTS SESSION NOTE", func(r *v1.RoutineRun) []string {
		note := r.Message
		if r.Slots > 1 {
			note = fmt.Sprintf("%d slots, until %s: %s", r.Slots, output.Time(r.LastSlotTime), note)
		}
		return []string{r.SlotTime.AsTime().Local().Format(time.DateTime), output.Word(r.Outcome), strconv.Itoa(int(r.Attempts)), r.SessionId.GetUlid(), text.Line(note, 200)}
	})
}

func deleteRoutine(ctx context.Context, c *kit.Call) error {
	if c.CanAsk() {
		if err := c.Confirm(ctx, fmt.Sprintf("Remove the routine %q and the record of its slots?", c.Arg(0))); err != nil {
			return err
		}
	}
	res, err := c.Client.Cron().DeleteRoutine(ctx, &v1.DeleteRoutineRequest{Routine: c.Arg(0)})
	if err != nil {
		return err
	}
	return c.Done(res.Routine, "Deleted the routine %s.", cmp.Or(res.Routine.Name, res.Routine.Id.Ulid))
}
