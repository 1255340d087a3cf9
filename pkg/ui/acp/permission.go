package acp

import (
	"context"
	"fmt"
	"strings"

	"connectrpc.com/connect"
	sdk "github.com/coder/acp-go-sdk"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/client"
)

// The ids of the answers.
const (
	allowOnce    = "allow_once"
	allowSession = "allow_session"
	allowAlways  = "allow_always"
	rejectOnce   = "reject_once"
)

// awaited returns the id of the question that the run waits on, or "".
func (v *view) awaited() string {
	if v.status.GetState() != v1.RunState_RUN_STATE_WAITING_APPROVAL {
		return ""
	}
	return v.talk.Question().GetApprovalId().GetUlid()
}

// ask puts the question that the run waits on, if any, to the editor. The run is
// followed meanwhile, so another client's answer also lets it go on; withdraw
// then takes the question back.
func (v *view) ask(ctx context.Context) (withdraw context.CancelFunc) {
	ctx, withdraw = context.WithCancel(ctx)
	if v.awaited() != "" {
		q, run := v.talk.Question(), v.status.Id
		go func() {
			cancelled, err := v.s.settle(ctx, q)
			if cancelled && !v.prompts { // the question of a run that is only watched stays for others
				err = v.s.abort(run)
			}
			if err != nil && ctx.Err() == nil && !v.s.leaving() {
				v.s.note(fmt.Sprintf("The approval was not answered: %s. Answer it with `palyra approvals allow %s`, or cancel.", client.Message(err), q.ApprovalId.GetUlid()))
			}
		}()
	}
	return withdraw
}

// settle asks the editor, and makes its answer the daemon's decision.
func (s *session) settle(ctx context.Context, q *v1.ToolApprovalRequest) (cancelled bool, _ error) {
	found, err := s.client.Approvals().GetApproval(ctx, &v1.GetApprovalRequest{ApprovalId: q.ApprovalId})
	if err == nil && found.Approval.State != v1.ApprovalState_APPROVAL_STATE_PENDING {
		return false, nil
	}
	res, err := s.editor.RequestPermission(ctx, permissionRequest(s.id, q))
	if err != nil {
		return false, err
	}
	if res.Outcome.Selected == nil {
		return true, nil
	}
	answer := &v1.ToolApprovalResponse{ApprovalId: q.ApprovalId, Allow: true}
	switch res.Outcome.Selected.OptionId {
	case allowOnce:
	case allowSession:
		answer.Scope = v1.GrantScope_GRANT_SCOPE_SESSION
	case allowAlways:
		answer.Scope = v1.GrantScope_GRANT_SCOPE_WORKSPACE
	case rejectExplain:
		answer.Allow = false
		answer.Reason = explainReason
	default:
		answer.Answer, answer.Allow = chosen(q.Question, res.Outcome.Selected.OptionId)
	}
	if _, err = s.client.Approvals().DecideApproval(ctx, answer); connect.CodeOf(err) == connect.CodeFailedPrecondition {
		return false, nil // another client was first
	}
	if answer.Allow && q.Question.GetPlan() {
		s.sendOptions(s.open) // ctx ends as the run goes on
	}
	return false, err
}

func permissionRequest(id sdk.SessionId, q *v1.ToolApprovalRequest) sdk.RequestPermissionRequest {
	if q.Question != nil {
		return consultRequest(id, q)
	}
	c := describe(q.Proposal)
	why := fmt.Sprintf("%s (%s risk)", q.Reason, output.Word(q.Risk))
	options := []sdk.PermissionOption{{OptionId: allowOnce, Name: "Allow once", Kind: sdk.PermissionOptionKindAllowOnce}}
	if len(q.GrantRules) > 0 {
		always := "Always allow in this workspace"
		if output.Everywhere(q) {
			always = "Always allow in every workspace"
		}
		why += "\nA lasting grant would save: " + strings.Join(q.GrantRules, "; ")
		options = append(options,
			sdk.PermissionOption{OptionId: allowSession, Name: "Allow for this session", Kind: sdk.PermissionOptionKindAllowAlways},
			sdk.PermissionOption{OptionId: allowAlways, Name: always, Kind: sdk.PermissionOptionKindAllowAlways})
	}
	if q.Proposal.GetCommand() == "" && len(c.Locations) == 0 { // the title does not say it all
		why += "\n" + string(c.RawInput)
	}
	call := sdk.ToolCallUpdate{
		ToolCallId: c.ToolCallId, Title: sdk.PatchSet(c.Title), Kind: sdk.PatchSet(c.Kind), Status: sdk.PatchSet(c.Status),
		Locations: sdk.PatchSet(c.Locations), Content: sdk.PatchSet(append(c.Content, verbatim(why))),
	}
	if c.RawInput != nil {
		call.RawInput = sdk.PatchSet(c.RawInput)
	}
	options = append(options,
		sdk.PermissionOption{OptionId: rejectOnce, Name: "Deny", Kind: sdk.PermissionOptionKindRejectOnce},
		sdk.PermissionOption{OptionId: rejectExplain, Name: "Deny, and say why", Kind: sdk.PermissionOptionKindRejectOnce})
	return sdk.RequestPermissionRequest{SessionId: id, ToolCall: call, Options: options}
}
