package cron

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/schedule"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/core/agent"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/tool"
)

// listedRoutines is how many routines an agent is shown.
const listedRoutines = 100

type scheduleInput struct {
	Prompt, Name, Cron, Every, At string
	TimeZone                      string `json:"time_zone"`
}

// Tools returns the tools with which agents keep routines.
func (s *Scheduler) Tools() tool.Source {
	all := []tool.Tool{
		tool.New(tool.Spec{
			Name: "routine_add", OnDemand: true,
			Description: "Schedule a prompt to run later or repeatedly (cron, reminder), in a new session with this workspace and these rights. Its answer is sent to the user. It will not see this conversation, so make the prompt complete. Give one of cron, every and at.",
			Schema: json.RawMessage(`{"type":"object","properties":{"prompt":{"type":"string"},"name":{"type":"string"},` +
				`"cron":{"type":"string","description":"five crontab fields"},"every":{"type":"string","description":"such as 90m"},` +
				`"at":{"type":"string","description":"17:00, 2027-03-01 17:00, or a delay such as 2h"},"time_zone":{"type":"string","description":"IANA name; default: the user's"}},"required":["prompt"]}`),
		}, s.prepareAdd),
		tool.New(tool.Spec{
			Name: "routine_list", OnDemand: true, Description: "List the scheduled routines.", Schema: json.RawMessage(`{"type":"object","properties":{}}`),
		}, s.prepareList),
		tool.New(tool.Spec{
			Name: "routine_delete", OnDemand: true, Description: "Delete a scheduled routine, by its id or name.",
			Schema: json.RawMessage(`{"type":"object","properties":{"routine":{"type":"string"}},"required":["routine"]}`),
		}, s.prepareDelete),
	}
	inRoutine := append(slices.Clone(all), s.notesTool())
	// In a chat, "remind me" is an everyday request.
	inChat := slices.Clone(all)
	inChat[0].OnDemand = false
	return tool.Source{Ready: func(_ context.Context, env *tool.Env) []tool.Tool {
		switch {
		case env.Routine != "":
			return inRoutine
		case strings.Contains(env.Notify, ":"):
			return inChat
		}
		return all
	}}
}

func asAgent(ctx context.Context, env *tool.Env, more ...v1.Right) context.Context {
	return access.With(ctx, access.Caller{Principal: env.Principal, Rights: append(more, v1.Right_RIGHT_RUN)})
}

// prepareAdd gives the routine the agent, model, workspace, mode and budget of
// the run that asks. The model chooses none of them.
func (s *Scheduler) prepareAdd(ctx context.Context, env *tool.Env, in scheduleInput) (*tool.Action, error) {
	run, err := s.cfg.Runs.Get(asAgent(ctx, env), env.Run)
	if err != nil {
		return nil, err
	}
	if run.ParentId != nil { // it may have fewer tools than its agent
		return nil, fault.Denied("a sub-task cannot schedule routines; ask for it in your answer")
	}
	when, err := schedule.Words{Cron: in.Cron, Every: in.Every, At: in.At, Zone: in.TimeZone}.Read(s.cfg.Now())
	if err != nil {
		return nil, err
	}
	values := &v1.Routine{
		Name: in.Name, Prompt: in.Prompt, Schedule: when,
		Agent: run.Agent, Model: run.Model, ApprovalMode: run.ApprovalMode, Budget: run.Budget,
		Notify: run.Notify, Workspace: cmp.Or(env.Origin, env.Roots[0]), Worktree: env.Origin != "",
	}
	// A mode looser than the agent's is one that a person with this right gave the run.
	var more []v1.Right
	if s.cfg.Vet(asAgent(ctx, env), values) != nil {
		more = append(more, v1.Right_RIGHT_APPROVE)
	}
	draft, err := s.draft(asAgent(ctx, env, more...), values)
	if err != nil {
		return nil, err
	}
	// Nobody should be asked about a call that cannot succeed.
	if other, err := s.Get(asAgent(ctx, env), draft.Name); err == nil && other.Name == draft.Name {
		return nil, fault.Exists("a routine is named %q already; choose another name, or give none", draft.Name)
	}
	// What is approved must read the same when the call is prepared again, so a delay stays a delay.
	words := schedule.Describe(draft.Schedule)
	if in.At != "" {
		words = "once, at " + in.At
	}
	return &tool.Action{
		Title: words + ": " + text.Line(in.Prompt, 200), Kind: tool.Other,
		Effects: effect.Effects{External: fmt.Sprintf("schedules a routine (%s) that runs unattended in %s mode", words, agent.ModeWord(run.ApprovalMode))},
		Run: func(ctx context.Context, _ effect.Permit, _ io.Writer) (tool.Result, error) {
			caller := access.From(asAgent(ctx, env, more...))
			caller.Token = ids.Of(run.TokenId) // so that the routine ends with it
			r, err := s.Create(access.With(ctx, caller), values)
			if err != nil {
				return tool.Result{}, err
			}
			return tool.Result{Text: strings.Join(append([]string{"Scheduled " + summary(r)}, s.Warnings(ctx, r)...), "\n")}, nil
		},
	}, nil
}

func summary(r *v1.Routine) string {
	state := "not active"
	if r.NextTime != nil {
		state = "next at " + schedule.Clock(r.Schedule, r.NextTime.AsTime())
	}
	return fmt.Sprintf("%s %q (%s; %s): %s", r.Id.Ulid, r.Name, schedule.Describe(r.Schedule), state, text.Line(r.Prompt, 120))
}

func (s *Scheduler) prepareList(_ context.Context, env *tool.Env, _ struct{}) (*tool.Action, error) {
	return &tool.Action{Title: "routines", Kind: tool.Search, Run: func(ctx context.Context, _ effect.Permit, _ io.Writer) (tool.Result, error) {
		all, next, err := s.List(asAgent(ctx, env), &v1.ListRoutinesRequest{PageSize: listedRoutines})
		lines := []string{fmt.Sprintf("%d routines. It is now %s.", len(all), s.cfg.Now().Format(time.RFC3339))}
		for _, r := range all {
			lines = append(lines, summary(r))
		}
		if next != "" {
			lines = append(lines, "There are more, which `palyra cron list` shows the user.")
		}
		return tool.Result{Text: strings.Join(lines, "\n")}, err
	}}, nil
}

func (s *Scheduler) prepareDelete(ctx context.Context, env *tool.Env, in struct{ Routine string }) (*tool.Action, error) {
	r, err := s.Get(asAgent(ctx, env), in.Routine)
	if err != nil {
		return nil, err
	}
	return &tool.Action{
		Title: r.Id.Ulid + ": " + text.Line(r.Prompt, 200), Kind: tool.Other, Effects: effect.Effects{External: "deletes a routine"},
		Run: func(ctx context.Context, _ effect.Permit, _ io.Writer) (tool.Result, error) {
			_, err := s.Delete(asAgent(ctx, env), r.Id.Ulid)
			return tool.Result{Text: "Deleted " + r.Id.Ulid}, err
		},
	}, nil
}
