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
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/schedule"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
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
		&cli.StringFlag{Name: "at", Usage: "run once, at a `TIME` such as 17:00 or \"2027-03-01 09:00\", or after a delay such as 2h"},
		zoneFlag(), &cli.StringFlag{Name: "agent", Usage: "the `AGENT` to use"}, modelFlag(), workspaceFlag(), modeFlag(), unattendedFlag(),
		worktreeFlag(), untilFlag(), roundsFlag(),
		&cli.StringFlag{Name: "missed", Usage: "the `POLICY` for missed slots: catch-up (the default) or skip"},
		&cli.StringFlag{Name: "overlap", Usage: "the `POLICY` while the last run goes on: forbid (the default), queue or replace"},
		&cli.Int32Flag{Name: "retries", Usage: "try a failed run again up to `N` times", HideDefault: true},
		&cli.StringFlag{Name: "retry-backoff", Usage: "the `DURATION` to wait before the first retry, which then doubles (default: 30s)"},
		&cli.StringFlag{Name: "timeout", Usage: "abort a run after this `DURATION` (default: 30m)"},
		&cli.StringFlag{Name: "question-timeout", Usage: "give up on a question after this `DURATION` (default: until the next slot, from 1h to 1d)"},
		&cli.StringFlag{Name: "channel", Usage: "report to this `CHANNEL`, or to none (default: all of them)"},
	}, budgetFlags()...)
}

func optionalDuration(c *kit.Call, name string) (*durationpb.Duration, error) {
	if c.String(name) == "" {
		return nil, nil
	}
	d, err := schedule.ParseDuration(c.String(name))
	if err != nil {
		return nil, fault.Invalid("--%s: %w", name, err)
	}
	return durationpb.New(d), nil
}

// routineFromFlags returns what routineFlags say. A schedule and a budget that they give
// only in part are completed from old, which may be nil.
func routineFromFlags(c *kit.Call, old *v1.Routine) (*v1.Routine, error) {
	r := &v1.Routine{
		Name: text.Valid(c.String("name")), Prompt: text.Valid(c.String("prompt")), Agent: c.String("agent"), Model: home.AbsModel(c.String("model")),
		Retries: c.Int32("retries"), Budget: budgetFromFlags(c), Schedule: old.GetSchedule(), Unattended: c.Bool("unattended"),
		Notify: c.String("channel"), Worktree: c.Bool("worktree"), Until: text.Valid(c.String("until")), MaxRounds: c.Int32("max-rounds"),
	}
	keepUnlessSet(c, "run-tokens", &r.Budget.RunTokens, old.GetBudget().GetRunTokens())
	keepUnlessSet(c, "run-usd", &r.Budget.RunUsd, old.GetBudget().GetRunUsd())
	keepUnlessSet(c, "day-tokens", &r.Budget.DayTokens, old.GetBudget().GetDayTokens())
	keepUnlessSet(c, "day-usd", &r.Budget.DayUsd, old.GetBudget().GetDayUsd())
	var errs [8]error
	r.ApprovalMode, errs[0] = kit.EnumFlag[v1.ApprovalMode](c, "approval-mode")
	r.Missed, errs[1] = kit.EnumFlag[v1.MissedPolicy](c, "missed")
	r.Overlap, errs[2] = kit.EnumFlag[v1.OverlapPolicy](c, "overlap")
	r.RetryBackoff, errs[3] = optionalDuration(c, "retry-backoff")
	r.Timeout, errs[4] = optionalDuration(c, "timeout")
	r.QuestionTimeout, errs[7] = optionalDuration(c, "question-timeout")
	if c.String("workspace") != "" || !c.IsSet("workspace") {
		r.Workspace, errs[5] = workspaceOf(c)
	}
	when := schedule.Words{Cron: c.String("cron"), Every: c.String("every"), At: c.String("at"), Zone: cmp.Or(c.String("tz"), r.Schedule.GetTimeZone())}
	switch {
	case when.Cron+when.Every+when.At != "":
		r.Schedule, errs[6] = when.Read(time.Now())
	case old == nil:
		errs[6] = kit.Misuse(c.Command, "say when, with --cron, --every or --at")
	default:
		r.Schedule.TimeZone = when.Zone
	}
	return r, errors.Join(errs[:]...)
}

func keepUnlessSet[T int64 | float64](c *kit.Call, flag string, value *T, old T) {
	if !c.IsSet(flag) {
		*value = old
	}
}

func addRoutine(ctx context.Context, c *kit.Call) error {
	r, err := routineFromFlags(c, nil)
	if err != nil {
		return err
	}
	if r.Prompt = strings.TrimSpace(r.Prompt + " " + text.Valid(c.Words(0))); r.Prompt == "" || r.Prompt == "-" {
		if r.Prompt, err = readPrompt(ctx, c, os.Stdin); err != nil {
			return err
		}
	}
	// The routine will not have this shell's environment.
	r.Model = cmp.Or(r.Model, c.Client.Caller.GetEnv()["PALYRA_MODEL"])
	if r.Agent != "" {
		found, err := c.Client.Gateway().GetAgent(ctx, &v1.GetAgentRequest{Agent: r.Agent})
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
	check, err := checkUnattendedModel(ctx, c, r.Agent, r.Model)
	if err != nil {
		return err
	}
	if !check.Ready && !c.Bool("force") {
		return fault.State("the routine was not added, as it could not run: %s. With --force it is added all the same", check.Problem)
	}
	res, err := c.Client.Cron().CreateRoutine(ctx, &v1.CreateRoutineRequest{Routine: r})
	var warnings []string
	if check.Problem != "" {
		warnings = []string{"routines don't see your shell: " + check.Problem}
	}
	if err := printRoutine(c, res.GetRoutine(), warnings, err); err != nil {
		return err
	}
	hintAtChannels(ctx, c, res.Routine)
	return nil
}

func editRoutine(ctx context.Context, c *kit.Call) error {
	found, err := c.Client.Cron().GetRoutine(ctx, &v1.GetRoutineRequest{Routine: c.Arg(0)})
	if err != nil {
		return err
	}
	values, err := routineFromFlags(c, found.Routine)
	if err != nil {
		return err
	}
	var fields []string
	for _, flag := range routineFlags() {
		switch name := flag.Names()[0]; {
		case !c.IsSet(name):
		case slices.Contains([]string{"cron", "every", "at", "tz"}, name):
			fields = append(fields, "schedule")
		case name == "until" && values.Until == "":
			fields = append(fields, "until", "max_rounds")
		case name == "channel":
			fields = append(fields, "notify")
		case strings.HasPrefix(name, "run-") || strings.HasPrefix(name, "day-"):
			fields = append(fields, "budget")
		default:
			fields = append(fields, strings.ReplaceAll(name, "-", "_"))
		}
	}
	res, err := c.Client.Cron().UpdateRoutine(ctx, &v1.UpdateRoutineRequest{
		Routine: found.Routine.Id.Ulid, Values: values, Fields: fields, Forget: c.Bool("forget"),
	})
	return printRoutine(c, res.GetRoutine(), res.GetWarnings(), err)
}
