package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/safety/approval"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/tool"
)

// The tools with which the model turns to a person. Each parks the run, as an approval does.
const (
	askName        = "ask_user"
	submitPlanName = "submit_plan"
)

type askInput struct {
	Question string   `json:"question"`
	Choices  []string `json:"choices"`
}

func askTool() tool.Tool {
	return tool.New(tool.Spec{
		Name: askName,
		Description: "Ask the user a question, and wait for the answer. Only for a choice that is theirs to make, " +
			"and that you cannot settle by looking. They can also answer in their own words.",
		Schema: json.RawMessage(`{"type":"object","properties":{"question":{"type":"string"},` +
			`"choices":{"type":"array","items":{"type":"string"},"description":"The one you advise first"}},"required":["question"]}`),
		OnDemand: true,
	}, prepareAsk)
}

func prepareAsk(_ context.Context, env *tool.Env, in askInput) (*tool.Action, error) {
	if len(in.Choices) > MaxChoices {
		return nil, fmt.Errorf("a question has at most %d choices (run.MaxChoices)", MaxChoices)
	}
	if err := checkQuestion(in.Question + strings.Join(in.Choices, "")); err != nil {
		return nil, err
	}
	run := func(context.Context, effect.Permit, io.Writer) (tool.Result, error) {
		answer := strings.TrimSpace(env.Answer)
		if n, err := strconv.Atoi(answer); err == nil && n >= 1 && n <= len(in.Choices) && !slices.Contains(in.Choices, answer) {
			answer = in.Choices[n-1]
		}
		if answer == "" {
			return tool.Result{Text: "The user leaves it to you."}, nil
		}
		return tool.Result{Text: "The user answered: " + answer}, nil
	}
	return &tool.Action{Title: in.Question, Kind: tool.Think, Question: &tool.Question{Text: in.Question, Choices: in.Choices}, Run: run}, nil
}

func checkQuestion(text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("there is no text to show the user")
	}
	if len(text) > approval.MaxAnswerBytes {
		return fmt.Errorf("the text is longer than %d bytes (approval.MaxAnswerBytes); shorten it", approval.MaxAnswerBytes)
	}
	return nil
}

type submitPlanInput struct {
	Plan string `json:"plan"`
}

func submitPlanTool() tool.Tool {
	return tool.New(tool.Spec{
		Name:        submitPlanName,
		Description: "Show the user your finished plan, in Markdown. They accept, edit or reject it. Accepting ends plan mode.",
		Schema:      json.RawMessage(`{"type":"object","properties":{"plan":{"type":"string"}},"required":["plan"]}`),
	}, prepareSubmitPlan)
}

func prepareSubmitPlan(_ context.Context, env *tool.Env, in submitPlanInput) (*tool.Action, error) {
	if err := checkQuestion(in.Plan); err != nil {
		return nil, err
	}
	action := &tool.Action{Title: strings.TrimLeft(in.Plan, "# \n"), Kind: tool.Think}
	action.Title, _, _ = strings.Cut(action.Title, "\n")
	if env.Planning {
		action.Question = &tool.Question{Text: in.Plan, Plan: true}
	}
	action.Run = func(context.Context, effect.Permit, io.Writer) (tool.Result, error) {
		switch edited := strings.TrimSpace(env.Answer); {
		case !env.Answered:
			return tool.Result{Text: "You are not in plan mode, so the plan needs no acceptance. Carry it out."}, nil
		case edited != "" && edited != strings.TrimSpace(in.Plan):
			return tool.Result{Text: "The user edited the plan, and accepted it. Carry out their version:\n\n" + edited}, nil
		}
		return tool.Result{Text: "The user accepted the plan. Carry it out."}, nil
	}
	return action, nil
}

// acceptPlan takes a run and its session out of plan mode: into auto, or as near to that as the caller may.
func (m *Manager) acceptPlan(ctx context.Context, tx *store.Tx, r *record) error {
	const deny, auto = v1.ApprovalMode_APPROVAL_MODE_DENY, v1.ApprovalMode_APPROVAL_MODE_AUTO
	if r.ApprovalMode != deny {
		return nil // the user has chosen a mode meanwhile
	}
	a, err := m.cfg.Agents.Get(r.Agent)
	if err != nil {
		return err
	}
	mode := min(auto, m.places.loosest(access.From(ctx), a))
	if mode == deny {
		return fault.Denied("this token may not leave plan mode; a person can run `palyra approvals allow %s`", r.ApprovalId.GetUlid())
	}
	r.ApprovalMode, _ = m.places.effectiveMode(mode, r.stored.Roots)
	if mode == m.places.usual(a) {
		mode = v1.ApprovalMode_APPROVAL_MODE_UNSPECIFIED
	}
	_, err = session.Update(tx, r.session(), func(s *v1.Session) { s.ApprovalMode = mode })
	return err
}
