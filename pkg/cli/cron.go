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
	"github.com/palyra/palyra/pkg/cron/schedule"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/output"
	"github.com/palyra/palyra/pkg/text"
)

func cronCommands() []*cli.Command {
	return []*cli.Command{group("cron", "Run prompts on a schedule; ROUTINE is a name, an id or an id prefix",
		command("add", "[PROMPT...]", "Add a routine that works in this folder", addRoutine, routineFlags()...),
		command("list", "", "List routines", listRoutines, limitFlag()),
		command("show", "ROUTINE", "Show a routine", func(ctx context.Context, c *call) error {
			res, err := c.client.Cron().GetRoutine(ctx, &v1.GetRoutineRequest{Routine: c.arg(0)})
			return c.printRoutine(res.GetRoutine(), nil, err)
		}),
		command("edit", "ROUTINE", "Change the fields given; an empty value clears one", editRoutine, routineFlags()...),
		command("pause", "ROUTINE", "Stop a routine's schedule", func(ctx context.Context, c *call) error {
			res, err := c.client.Cron().PauseRoutine(ctx, &v1.PauseRoutineRequest{Routine: c.arg(0)})
			return c.printRoutine(res.GetRoutine(), nil, err)
		}),
		command("resume", "ROUTINE", "Start a routine's schedule again, from now", func(ctx context.Context, c *call) error {
			res, err := c.client.Cron().ResumeRoutine(ctx, &v1.ResumeRoutineRequest{Routine: c.arg(0)})
			return c.printRoutine(res.GetRoutine(), nil, err)
		}),
		command("run", "ROUTINE", "Fire a routine now, and follow its run", runRoutine, approvalTimeoutFlag(),
			&cli.BoolFlag{Name: "detach", Usage: "don't wait for the run"}),
		command("runs", "ROUTINE", "List what became of a routine's slots, newest first", listRoutineRuns, limitFlag()),
		command("delete", "ROUTINE", "Remove a routine, and abort its run; its sessions stay", deleteRoutine, yesFlag()),
		&cli.Command{Name: "next", ArgsUsage: "EXPR", Usage: "Print the next times of a cron expression", Action: Local(1, 1, previewCron), Flags: []cli.Flag{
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
		return misuse(cmd, "--count must be at least 1")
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

func listRoutines(ctx context.Context, c *call) error {
	all, err := collect(c, func(size int32, token string) ([]*v1.Routine, string, error) {
		res, err := c.client.Cron().ListRoutines(ctx, &v1.ListRoutinesRequest{PageSize: size, PageToken: token})
		return res.GetRoutines(), res.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	for _, r := range all {
		if r.PauseReason != "" {
			c.p.Err.Linef(output.Yellow, "%s is paused: %s", cmp.Or(r.Name, r.Id.Ulid), r.PauseReason)
		}
	}
	return output.List(c.p, all, "There are no routines. `palyra cron add --cron @daily PROMPT` adds one.", "ID NAME SCHEDULE NEXT LAST PROMPT", func(r *v1.Routine) []string {
		return []string{r.Id.Ulid, r.Name, schedule.Describe(r.Schedule), cmp.Or(output.Time(r.NextTime), output.Word(r.State)), output.Word(r.LastOutcome), text.Line(r.Prompt, 40)}
	})
}

func (c *call) printRoutine(r *v1.Routine, warnings []string, err error) error {
	if err != nil {
		return err
	}
	err = c.p.Record(r, func(out *output.Stream) {
		out.Fields("id", r.Id.Ulid, "name", r.Name, "state", output.Word(r.State), "why", r.PauseReason, "schedule", schedule.Describe(r.Schedule),
			"next", output.Time(r.NextTime), "last outcome", output.Word(r.LastOutcome), "agent", r.Agent, "model", r.Model, "workspace", r.Workspace,
			"approval mode", output.Word(r.ApprovalMode), "budget", describeBudget(r.Budget), "missed", output.Word(r.Missed), "overlap", output.Word(r.Overlap),
			"retries", fmt.Sprint(r.Retries), "timeout", r.Timeout.AsDuration().String(), "prompt", r.Prompt)
	})
	for _, warning := range warnings {
		c.p.Err.Linef(output.Yellow, "Warning: %s", warning)
	}
	return err
}

func runRoutine(ctx context.Context, c *call) error {
	began := time.Now()
	res, err := c.client.Cron().RunRoutine(ctx, &v1.RunRoutineRequest{Routine: c.arg(0)})
	if err != nil {
		return err
	}
	switch slot := res.Run; {
	case slot.SessionId == nil && slot.Outcome > v1.RoutineOutcome_ROUTINE_OUTCOME_DONE:
		return exit{exitFailed, output.Word(slot.Outcome) + ": " + slot.Message}
	case slot.SessionId == nil || c.Bool("detach"):
		return c.p.Done(slot, "%s", strings.TrimSpace(fmt.Sprintf("It is %s; see `palyra cron runs %s`. %s", output.Word(slot.Outcome), slot.RoutineId.Ulid, slot.Message)))
	}
	found, err := c.client.Gateway().GetRun(ctx, &v1.GetRunRequest{RunId: res.Run.RunId})
	if err != nil {
		return err
	}
	return c.follow(ctx, found.Run, began, true)
}

func listRoutineRuns(ctx context.Context, c *call) error {
	all, err := collect(c, func(size int32, token string) ([]*v1.RoutineRun, string, error) {
		res, err := c.client.Cron().ListRoutineRuns(ctx, &v1.ListRoutineRunsRequest{Routine: c.arg(0), PageSize: size, PageToken: token})
		return res.GetRuns(), res.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	return output.List(c.p, all, "No slot of this routine has come yet.", "SLOT OUTCOME ATTEMPTS SESSION NOTE", func(r *v1.RoutineRun) []string {
		note := r.Message
		if r.Slots > 1 {
			note = fmt.Sprintf("%d slots, until %s: %s", r.Slots, output.Time(r.LastSlotTime), note)
		}
		return []string{r.SlotTime.AsTime().Local().Format(time.DateTime), output.Word(r.Outcome), strconv.Itoa(int(r.Attempts)), r.SessionId.GetUlid(), text.Line(note, 200)}
	})
}

func deleteRoutine(ctx context.Context, c *call) error {
	if c.canAsk() {
		if err := c.confirm(ctx, fmt.Sprintf("Remove the routine %q and the record of its slots?", c.arg(0))); err != nil {
			return err
		}
	}
	res, err := c.client.Cron().DeleteRoutine(ctx, &v1.DeleteRoutineRequest{Routine: c.arg(0)})
	if err != nil {
		return err
	}
	return c.p.Done(res.Routine, "Deleted the routine %s.", cmp.Or(res.Routine.Name, res.Routine.Id.Ulid))
}
