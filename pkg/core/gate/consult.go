package gate

import (
	"errors"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/safety/policy"
	"github.com/palyra/palyra/pkg/tool"
)

// The rules of a question that the model puts itself.
const (
	ruleQuestion = "builtin:question"
	rulePlan     = "builtin:plan"
)

// consult returns the Question for a call that is one.
func (g *Gate) consult(s *Scope, c call, action *tool.Action, events []*v1.RunStreamEvent) error {
	q := action.Question
	d := policy.Decision{Verdict: policy.Asks, Risk: policy.Low, Rule: ruleQuestion, Reason: "the agent has a question"}
	if q.Plan {
		d.Rule = rulePlan
		d.Reason = "the agent has a plan, and accepting it ends plan mode"
	}
	asked := &v1.Question{Text: g.clean(q.Text), Plan: q.Plan}
	for _, choice := range q.Choices {
		asked.Choices = append(asked.Choices, g.clean(choice))
	}
	err := g.question(s, c, action, d, events)
	if question, ok := errors.AsType[*Question](err); ok {
		question.Approval.Request.Question = asked
	}
	return err
}

// unanswered is what the model is told when a person says no to its question or its plan.
func unanswered(d *v1.ToolDecision) string {
	switch {
	case d.Rule == ruleQuestion:
		return "The user did not answer. " + d.Reason
	case d.Reason == "":
		return "The user rejected the plan, and you are still in plan mode. End your turn by asking what they want instead."
	}
	return "The user rejected the plan, and you are still in plan mode: " + d.Reason
}
