package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/cron/schedule"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/home"
	"github.com/palyra/palyra/pkg/text"
)

func zoneFlag() cli.Flag {
	return &cli.StringFlag{Name: "tz", Usage: "the time `ZONE`, such as Europe/Prague (default: this machine's)"}
}

func routineFlags() []cli.Flag {
	return append([]cli.Flag{
		&cli.StringFlag{Name: "name", Usage: "a `NAME` to call it by"},
		&cli.StringFlag{Name: "prompt", Aliases: []string{"p"}, Usage: "what to do, as `TEXT`"},
		&cli.StringFlag{Name: "cron", Usage: "run on a cron `EXPR`, such as \"0 9 * * mon-fri\" or @daily"},
		&cli.StringFlag{Name: "every", Usage: "run at intervals of a `DURATION`, such as 15m or 1d"},
		&cli.StringFlag{Name: "at", Usage: "run once, at a `TIME` such as \"2027-03-01 09:00\", or after a delay such as 2h"},
		zoneFlag(), &cli.StringFlag{Name: "agent", Usage: "the `AGENT` to use"}, modelFlag(), workspaceFlag(), modeFlag(),
		&cli.StringFlag{Name: "missed", Usage: "the `POLICY` for missed slots: catch-up (the default) or skip"},
		&cli.StringFlag{Name: "overlap", Usage: "the `POLICY` while the last run goes on: forbid (the default), queue or replace"},
		&cli.Int32Flag{Name: "retries", Usage: "try a failed run again up to `N` times", HideDefault: true},
		&cli.StringFlag{Name: "retry-backoff", Usage: "the `DURATION` to wait before the first retry, which then doubles (default: 30s)"},
		&cli.StringFlag{Name: "timeout", Usage: "abort a run after this `DURATION` (default: 30m)"},
	}, budgetFlags()...)
}

func (c *call) optionalDuration(name string) (*durationpb.Duration, error) {
	if c.String(name) == "" {
		return nil, nil
	}
	d, err := schedule.ParseDuration(c.String(name))
	if err != nil {
		return nil, fault.Invalid("--%s: %w", name, err)
	}
	return durationpb.New(d), nil
}

// routine returns what routineFlags say. A schedule and a budget that they give
// only in part are completed from old, which may be nil.
func (c *call) routine(old *v1.Routine) (*v1.Routine, error) {
	r := &v1.Routine{
		Name: text.Valid(c.String("name")), Prompt: text.Valid(c.String("prompt")), Agent: c.String("agent"), Model: home.AbsModel(c.String("model")),
		Retries: c.Int32("retries"), Budget: c.budget(), Schedule: old.GetSchedule(),
	}
	keepUnlessSet(c, "run-tokens", &r.Budget.RunTokens, old.GetBudget().GetRunTokens())
	keepUnlessSet(c, "run-usd", &r.Budget.RunUsd, old.GetBudget().GetRunUsd())
	keepUnlessSet(c, "day-tokens", &r.Budget.DayTokens, old.GetBudget().GetDayTokens())
	keepUnlessSet(c, "day-usd", &r.Budget.DayUsd, old.GetBudget().GetDayUsd())
	var errs [7]error
	r.ApprovalMode, errs[0] = enumFlag[v1.ApprovalMode](c, "approval-mode")
	r.Missed, errs[1] = enumFlag[v1.MissedPolicy](c, "missed")
	r.Overlap, errs[2] = enumFlag[v1.OverlapPolicy](c, "overlap")
	r.RetryBackoff, errs[3] = c.optionalDuration("retry-backoff")
	r.Timeout, errs[4] = c.optionalDuration("timeout")
	if c.String("workspace") != "" || !c.IsSet("workspace") {
		r.Workspace, errs[5] = c.workspace()
	}
	when := schedule.Words{Cron: c.String("cron"), Every: c.String("every"), At: c.String("at"), Zone: cmp.Or(c.String("tz"), r.Schedule.GetTimeZone())}
	switch {
	case when.Cron+when.Every+when.At != "":
		r.Schedule, errs[6] = when.Read(time.Now())
	case old == nil:
		errs[6] = misuse(c.Command, "say when, with --cron, --every or --at")
	default:
		r.Schedule.TimeZone = when.Zone
	}
	return r, errors.Join(errs[:]...)
}

func keepUnlessSet[T int64 | float64](c *call, flag string, value *T, old T) {
	if !c.IsSet(flag) {
		*value = old
	}
}

func addRoutine(ctx context.Context, c *call) error {
	r, err := c.routine(nil)
	if err != nil {
		return err
	}
	if r.Prompt = strings.TrimSpace(r.Prompt + " " + text.Valid(c.words(0))); r.Prompt == "" || r.Prompt == "-" {
		if r.Prompt, err = c.prompt(ctx, os.Stdin); err != nil {
			return err
		}
	}
	// The routine will not have this shell's environment.
	r.Model = cmp.Or(r.Model, c.client.Caller.GetEnv()["PALYRA_MODEL"])
	if r.Agent != "" {
		found, err := c.client.Gateway().GetAgent(ctx, &v1.GetAgentRequest{Agent: r.Agent})
		if err != nil {
			return fault.Invalid("%s", client.Message(err))
		}
		if found.Agent.Model != "" && !c.IsSet("model") {
			r.Model = ""
		}
		if roots := found.Agent.WorkspaceRoots; len(roots) > 0 && !c.IsSet("workspace") && !inside(roots, r.Workspace) {
			r.Workspace = ""
		}
	}
	res, err := c.client.Cron().CreateRoutine(ctx, &v1.CreateRoutineRequest{Routine: r})
	return c.printRoutine(res.GetRoutine(), res.GetWarnings(), err)
}

func editRoutine(ctx context.Context, c *call) error {
	found, err := c.client.Cron().GetRoutine(ctx, &v1.GetRoutineRequest{Routine: c.arg(0)})
	if err != nil {
		return err
	}
	values, err := c.routine(found.Routine)
	if err != nil {
		return err
	}
	var fields []string
	for _, flag := range routineFlags() {
		switch name := flag.Names()[0]; {
		case !c.IsSet(name):
		case slices.Contains([]string{"cron", "every", "at", "tz"}, name):
			fields = append(fields, "schedule")
		case strings.HasPrefix(name, "run-") || strings.HasPrefix(name, "day-"):
			fields = append(fields, "budget")
		default:
			fields = append(fields, strings.ReplaceAll(name, "-", "_"))
		}
	}
	res, err := c.client.Cron().UpdateRoutine(ctx, &v1.UpdateRoutineRequest{Routine: found.Routine.Id.Ulid, Values: values, Fields: fields})
	return c.printRoutine(res.GetRoutine(), res.GetWarnings(), err)
}
