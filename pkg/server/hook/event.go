package hook

import (
	"cmp"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool"
)

const summaryRunes = 200

// eventOf returns the event that a run's state is, or "". A sub-task is none:
// its parent shows its questions, and its end is a tool's result.
func eventOf(run *v1.Run) string {
	if run.GetParentId() != nil {
		return ""
	}
	switch run.GetState() {
	case v1.RunState_RUN_STATE_WAITING_APPROVAL:
		return config.ApprovalPending
	case v1.RunState_RUN_STATE_DONE, v1.RunState_RUN_STATE_FAILED, v1.RunState_RUN_STATE_ABORTED, v1.RunState_RUN_STATE_LIMITED:
		return config.RunEnded
	default:
		return ""
	}
}

func toolEvent(env *tool.Env, call *v1.ToolProposal) *v1.HookEvent {
	e := &v1.HookEvent{
		Event: config.BeforeTool, Summary: summary("Tool call", cmp.Or(call.GetTitle(), call.GetTool())), Call: call,
		SessionId: env.Session.Proto(), RunId: env.Run.Proto(), Principal: env.Principal, Agent: env.Agent,
	}
	if len(env.Roots) > 0 {
		e.Workspace = env.Roots[0]
	}
	return e
}

// runEvent describes a run that waits for question, or without one, has ended.
func runEvent(run *v1.Run, question *v1.ToolApprovalRequest) *v1.HookEvent {
	state := strings.ToLower(strings.TrimPrefix(run.GetState().String(), "RUN_STATE_"))
	e := &v1.HookEvent{
		Event: config.RunEnded, Summary: summary("Run "+state, run.GetTitle()), Run: run,
		SessionId: run.GetSessionId(), RunId: run.GetId(), Principal: run.GetPrincipal(), Agent: run.GetAgent(), Workspace: run.GetWorkspace(),
	}
	if question != nil {
		e.Event, e.Approval, e.Call = config.ApprovalPending, question, question.GetProposal()
		e.Summary = summary("Approval needed", cmp.Or(e.Call.GetTitle(), e.Call.GetTool()))
	}
	return e
}

// summary starts with our words, so that no command takes it for an option.
func summary(what, subject string) string {
	return text.Inert(text.Line(what+": "+subject, summaryRunes))
}

func sample(event, dir string) *v1.HookEvent {
	const command = "echo hello"
	call := &v1.ToolProposal{
		CallId: ids.New().Proto(), Tool: "shell", Title: command, Command: command,
		Input: &structpb.Struct{Fields: map[string]*structpb.Value{"command": structpb.NewStringValue(command)}},
	}
	run := &v1.Run{
		Id: ids.New().Proto(), SessionId: ids.New().Proto(), State: v1.RunState_RUN_STATE_DONE,
		Principal: access.OwnerPrincipal, Agent: "default", Workspace: dir, Title: "a test of this hook",
	}
	e := runEvent(run, nil)
	switch event {
	case config.BeforeTool:
		e = toolEvent(&tool.Env{Session: ids.Of(run.SessionId), Run: ids.Of(run.Id), Principal: run.Principal, Agent: run.Agent, Roots: []string{dir}}, call)
	case config.ApprovalPending:
		run.State, run.ApprovalId = v1.RunState_RUN_STATE_WAITING_APPROVAL, ids.New().Proto()
		e = runEvent(run, &v1.ToolApprovalRequest{ApprovalId: run.ApprovalId, Proposal: call})
	}
	e.Test = true
	return e
}
