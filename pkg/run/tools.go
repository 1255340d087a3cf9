package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/access"
	"github.com/palyra/palyra/pkg/approval"
	"github.com/palyra/palyra/pkg/gate"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/prompt"
	"github.com/palyra/palyra/pkg/session"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/text"
	"github.com/palyra/palyra/pkg/tool"
)

// ownTools returns the tools that act on the run itself.
func (l *loop) ownTools(skills []prompt.Skill) []tool.Tool {
	tools := []tool.Tool{tool.New(tool.Spec{
		Name: "plan", Description: "Set the task list that the user sees, whole. For work of several steps.",
		Schema: json.RawMessage(`{"type":"object","properties":{"items":{"type":"array","items":{"type":"object","properties":{"text":{"type":"string"},` +
			`"status":{"type":"string","enum":["pending","in_progress","completed"]}},"required":["text"]}}},"required":["items"]}`),
	}, l.plan)}
	if l.row.stored.Depth < MaxDelegationDepth {
		tools = append(tools, tool.New(tool.Spec{
			Name: "delegate", Description: "Have a sub-agent do a self-contained task in a fresh context, and get its answer. It sees only your prompt.",
			Schema: json.RawMessage(`{"type":"object","properties":{"prompt":{"type":"string"},"read_only":{"type":"boolean"}},"required":["prompt"]}`),
		}, l.delegate))
	}
	if len(skills) > 0 {
		tools = append(tools, prompt.SkillTool(skills))
	}
	return tools
}

type planInput struct {
	Items []struct{ Text, Status string } `json:"items"`
}

func (l *loop) plan(_ context.Context, _ *tool.Env, in planInput) (*tool.Action, error) {
	if len(in.Items) > MaxPlanItems {
		return nil, fmt.Errorf("a plan has at most %d items (run.MaxPlanItems); merge some", MaxPlanItems)
	}
	plan, completed := new(v1.Plan), 0
	for _, item := range in.Items {
		state := v1.PlanStatus(v1.PlanStatus_value["PLAN_STATUS_"+strings.ToUpper(cmp.Or(item.Status, "pending"))])
		if state == v1.PlanStatus_PLAN_STATUS_UNSPECIFIED {
			return nil, fmt.Errorf("the status %.40q is not one of pending, in_progress, completed", item.Status)
		}
		if state == v1.PlanStatus_PLAN_STATUS_COMPLETED {
			completed++
		}
		plan.Items = append(plan.Items, &v1.PlanItem{Text: text.Line(l.m.clean(item.Text), 300), Status: state})
	}
	title := fmt.Sprintf("%d of %d done", completed, len(plan.Items))
	return &tool.Action{Title: title, Kind: tool.Think, Run: func(context.Context, tool.Permit, io.Writer) (tool.Result, error) {
		l.record.Add(&v1.RunStreamEvent{Event: &v1.RunStreamEvent_Plan{Plan: plan}})
		return tool.Result{Text: "Plan saved: " + title + "."}, nil
	}}, nil
}

type delegateInput struct {
	Prompt   string `json:"prompt"`
	ReadOnly bool   `json:"read_only"`
}

// delegate declares no effects: the child's own calls pass the gate, under its
// parent's mode, tools and budget. The child's run has the id of the call, so
// making the call again finds the same child.
func (l *loop) delegate(_ context.Context, env *tool.Env, in delegateInput) (*tool.Action, error) {
	if strings.TrimSpace(in.Prompt) == "" {
		return nil, errors.New("the prompt is empty; say what the sub-agent should do")
	}
	return &tool.Action{Title: in.Prompt, Kind: tool.Think, Run: func(ctx context.Context, _ tool.Permit, _ io.Writer) (tool.Result, error) {
		ctx = access.With(ctx, access.Owner())
		if _, err := load(l.m.DB, env.Call); err != nil {
			if err := l.m.checkRoom(); err != nil {
				return tool.Result{}, err
			}
			if err := l.change(store.Synced, func(tx *store.Tx, parent *record) error { return l.spawn(tx, parent, env.Call, in) }); err != nil {
				return tool.Result{}, err
			}
		}
		child, err := l.m.Wait(ctx, env.Call, Resting)
		if err != nil {
			return tool.Result{}, err
		}
		if !Ended(child.State) {
			return tool.Result{}, gate.ErrSuspended
		}
		answer, _, err := l.m.Outcome(ctx, child)
		if child.State != done {
			answer = strings.TrimSpace(answer + "\n\nThe sub-task did not finish: " + child.Message)
		}
		s, sessionErr := session.Get(ctx, l.m.DB, ids.Of(child.SessionId))
		return tool.Result{Text: answer, Failed: child.State != done, Untrusted: s.GetTainted()}, errors.Join(err, sessionErr)
	}}, nil
}

func (l *loop) spawn(tx *store.Tx, parent *record, id ids.ID, in delegateInput) error {
	if parent.stored.AbortRequested {
		return errAborted
	}
	mode := parent.ApprovalMode
	if in.ReadOnly {
		mode = v1.ApprovalMode_APPROVAL_MODE_DENY
	}
	message := &v1.MessageEnvelope{Text: l.m.clean(in.Prompt), Origin: &v1.Origin{Channel: parent.Channel, Principal: parent.Principal}}
	p := &placement{isNew: true, bind: true, session: &v1.Session{
		Id: ids.New().Proto(), Principal: parent.Principal, Channel: parent.Channel, Workspace: parent.Workspace,
		ApprovalMode: mode, ParentId: parent.SessionId, Tainted: l.scope.Tainted.Load(),
	}}
	from := parent.stored
	return l.m.admit(tx, &record{
		Run: &v1.Run{
			Id: id.Proto(), SessionId: p.session.Id, ParentId: parent.Id, Principal: parent.Principal, Channel: parent.Channel, Agent: parent.Agent,
			Model: parent.Model, ApprovalMode: mode, Workspace: parent.Workspace, Title: text.Line(message.Text, titleRunes),
			Budget: parent.Budget, CreateTime: timestamppb.Now(),
		},
		stored: &v1.StoredRun{
			Request:    &v1.RunRequest{Message: message, Model: from.Request.Model, AutoResume: from.Request.AutoResume, Caller: from.Request.Caller},
			KeyDigests: from.KeyDigests, Roots: from.Roots, Tools: from.Tools, Depth: from.Depth + 1, RootRunId: from.RootRunId, RootSessionId: from.RootSessionId,
		},
	}, p)
}

// parkWithChild parks a run for the same reason as its sub-task, and shows the
// sub-task's question as its own. If that has moved on already, so does the run.
func (m *Manager) parkWithChild(tx *store.Tx, r *record) error {
	all, err := children(tx, r)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(all, func(child *record) bool { return Resting(child.State) && ids.Of(child.ParentId) == r.id() })
	if at < 0 {
		tx.OnCommit(func() { m.launch(r.id()) })
		return nil
	}
	child := all[at]
	if child.State == parked {
		return m.set(tx, r, status{parked, child.Reason, strings.ReplaceAll(child.Message, string(child.session()), string(r.session()))})
	}
	a, err := approval.Find(tx, ids.Of(child.ApprovalId))
	if err != nil {
		return err
	}
	return m.waitFor(tx, r, a.Id, &v1.RunStreamEvent{Event: &v1.RunStreamEvent_ApprovalRequest{ApprovalRequest: a.Request}})
}
