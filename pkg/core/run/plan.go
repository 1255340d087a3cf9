package run

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/tool"
)

type planInput struct {
	Items []struct{ Text, Status string } `json:"items"`
}

// planTool lets the model set the task list that clients show.
func (w *worker) planTool() tool.Tool {
	return tool.New(tool.Spec{
		Name: "plan", Description: "Set the task list that the user sees, whole. For work of several steps.",
		Schema: json.RawMessage(`{"type":"object","properties":{"items":{"type":"array","items":{"type":"object","properties":{"text":{"type":"string"},` +
			`"status":{"type":"string","enum":["pending","in_progress","completed"]}},"required":["text"]}}},"required":["items"]}`),
	}, w.preparePlan)
}

func (w *worker) preparePlan(_ context.Context, _ *tool.Env, in planInput) (*tool.Action, error) {
	if len(in.Items) > MaxPlanItems {
		return nil, fmt.Errorf("a plan has at most %d items (run.MaxPlanItems); merge some", MaxPlanItems)
	}
	plan := new(v1.Plan)
	completed := 0
	for _, item := range in.Items {
		state := v1.PlanStatus(v1.PlanStatus_value["PLAN_STATUS_"+strings.ToUpper(cmp.Or(item.Status, "pending"))])
		if state == v1.PlanStatus_PLAN_STATUS_UNSPECIFIED {
			return nil, fmt.Errorf("the status %.40q is not one of pending, in_progress, completed", item.Status)
		}
		if state == v1.PlanStatus_PLAN_STATUS_COMPLETED {
			completed++
		}
		plan.Items = append(plan.Items, &v1.PlanItem{Text: text.Line(w.cfg.clean(item.Text), 300), Status: state})
	}
	title := fmt.Sprintf("%d of %d done", completed, len(plan.Items))
	return &tool.Action{Title: title, Kind: tool.Think, Run: func(context.Context, effect.Permit, io.Writer) (tool.Result, error) {
		w.record.Add(&v1.RunStreamEvent{Event: &v1.RunStreamEvent_Plan{Plan: plan}})
		return tool.Result{Text: "Plan saved: " + title + "."}, nil
	}}, nil
}
