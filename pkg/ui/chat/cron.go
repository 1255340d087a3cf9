package chat

import (
	"cmp"
	"context"
	"slices"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
)

func (c *Chat) cron(ctx context.Context, args string) (Result, error) {
	verb, name := firstWord(args)
	switch {
	case verb == "" || verb == "list" || verb == "next":
		return c.routines(ctx, verb == "next", name)
	case verb == "run" && name != "":
		started, err := c.Client.Cron().RunRoutine(ctx, &v1.RunRoutineRequest{Routine: name})
		return Result{Text: plain(name) + ": " + output.Word(started.GetRun().GetOutcome()) + aside(started.GetRun().GetMessage())}, err
	case verb == "pause" && name != "":
		_, err := c.Client.Cron().PauseRoutine(ctx, &v1.PauseRoutineRequest{Routine: name})
		return Result{Text: plain(name) + " is paused."}, err
	case verb == "resume" && name != "":
		_, err := c.Client.Cron().ResumeRoutine(ctx, &v1.ResumeRoutineRequest{Routine: name})
		return Result{Text: plain(name) + " is active again."}, err
	}
	return Result{}, fault.Invalid("write /cron list or /cron next, or /cron run, pause or resume with a routine's name")
}

// routines lists all routines or the named one; with due, only those that will run again, the soonest first.
func (c *Chat) routines(ctx context.Context, due bool, name string) (Result, error) {
	page, err := c.Client.Cron().ListRoutines(ctx, &v1.ListRoutinesRequest{PageSize: MaxListed})
	all, empty := page.GetRoutines(), "There are no routines. `palyra cron --help` shows how to add one."
	if name != "" {
		var found *v1.GetRoutineResponse
		found, err = c.Client.Cron().GetRoutine(ctx, &v1.GetRoutineRequest{Routine: name})
		all = []*v1.Routine{found.GetRoutine()}
	}
	if due {
		all, empty = slices.DeleteFunc(all, func(r *v1.Routine) bool { return r.GetNextTime() == nil }), "No routine is due."
		slices.SortFunc(all, func(a, b *v1.Routine) int { return a.NextTime.AsTime().Compare(b.NextTime.AsTime()) })
	}
	return listed(all, err, empty, func(r *v1.Routine) string {
		line := text.Code(cmp.Or(r.Name, r.Id.GetUlid()))
		if r.Name == "" {
			line += " " + plain(text.Line(r.Prompt, 60))
		}
		line += aside(output.Word(r.State)) + aside(r.PauseReason)
		if r.NextTime != nil {
			line += aside("next " + output.Time(r.NextTime))
		}
		if r.LastOutcome != 0 {
			line += aside("last " + output.Word(r.LastOutcome))
		}
		return line
	})
}
