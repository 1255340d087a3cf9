package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
)

func (b *bridge) addApprovalTools() {
	add(b, reads, "approvals_list", "List approvals", "List the calls that wait for a person's approval.", listApprovals)
	description := "Deny a call that waits for approval. Only the user can allow one, with `palyra approvals`. Then run_wait follows the run."
	if b.AllowApprovals {
		description = "Allow a call that waits for approval, once, or deny it. Then run_wait follows the run."
	}
	add(b, acts, "approval_decide", "Answer an approval", description, decideApproval)
}

type approval struct {
	ID        string `json:"id"`
	SessionID string `json:"session_id"`
	RunID     string `json:"run_id"`
	State     string `json:"state" jsonschema:"pending, allowed or denied."`
	Tool      string `json:"tool"`
	Subject   string `json:"subject" jsonschema:"The command, the path or the like."`
	Input     string `json:"input" jsonschema:"The call's arguments, as JSON."`
	Risk      string `json:"risk"`
	Reason    string `json:"reason" jsonschema:"Why it needs approval."`
}

func approvalOf(r *v1.ApprovalRecord) approval {
	q := r.GetRequest()
	input, _ := q.GetProposal().GetInput().MarshalJSON() // it came from JSON
	return approval{
		ID: r.Id.GetUlid(), SessionID: r.SessionId.GetUlid(), RunID: r.RunId.GetUlid(), State: output.Word(r.State),
		Tool: q.GetProposal().GetTool(), Subject: cmp.Or(q.GetProposal().GetCommand(), q.GetProposal().GetTitle()), Input: string(input),
		Risk: output.Word(q.GetRisk()), Reason: q.GetReason(),
	}
}

type approvalsInput struct {
	Session string `json:"session,omitempty" jsonschema:"Only this session's."`
	paging
}

type approvalList struct {
	Approvals []approval `json:"approvals"`
	Next      string     `json:"next_page_token,omitempty"`
}

func listApprovals(ctx context.Context, c call, in approvalsInput) (approvalList, error) {
	res, err := c.Approvals().ListApprovals(ctx, &v1.ListApprovalsRequest{
		State: v1.ApprovalState_APPROVAL_STATE_PENDING, Session: in.Session, PageSize: in.Limit, PageToken: in.PageToken,
	})
	return approvalList{each(res.GetApprovals(), approvalOf), res.GetNextPageToken()}, err
}

type decideInput struct {
	ApprovalID string `json:"approval_id"`
	Decision   string `json:"decision" jsonschema:"allow or deny."`
	Reason     string `json:"reason,omitempty" jsonschema:"Why. The agent reads the reason for a denial."`
}

func decideApproval(ctx context.Context, c call, in decideInput) (approval, error) {
	allow := strings.EqualFold(in.Decision, "allow")
	if !allow && !strings.EqualFold(in.Decision, "deny") {
		return approval{}, errors.New(`decision must be "allow" or "deny"`)
	}
	if allow && !c.AllowApprovals {
		return approval{}, fmt.Errorf("this server may only deny, since it was not started with --allow-approvals; ask the user to run `palyra approvals allow %.36s`", in.ApprovalID)
	}
	res, err := c.Approvals().DecideApproval(ctx, &v1.ToolApprovalResponse{ApprovalId: &v1.CanonicalId{Ulid: in.ApprovalID}, Allow: allow, Reason: in.Reason})
	if err != nil {
		return approval{}, err
	}
	return approvalOf(res.Approval), nil
}
