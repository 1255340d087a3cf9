package api

import (
	"context"
	"strings"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/access"
	"github.com/palyra/palyra/pkg/gate"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/page"
	"github.com/palyra/palyra/pkg/policy"
	"github.com/palyra/palyra/pkg/run"
)

// Approvals serves ApprovalsService.
type Approvals struct{ Runs *run.Manager }

func (a *Approvals) ListApprovals(ctx context.Context, req *v1.ListApprovalsRequest) (*v1.ListApprovalsResponse, error) {
	session, err := optionalSession(ctx, a.Runs.Sessions, req.Session)
	if err != nil {
		return nil, err
	}
	all, next, err := a.Runs.Approvals.List(ctx, req, session)
	return &v1.ListApprovalsResponse{Approvals: all, NextPageToken: next}, err
}

func (a *Approvals) GetApproval(ctx context.Context, req *v1.GetApprovalRequest) (*v1.GetApprovalResponse, error) {
	record, err := a.Runs.Approvals.Get(ctx, access.From(ctx), ids.Of(req.ApprovalId))
	return &v1.GetApprovalResponse{Approval: record}, err
}

func (a *Approvals) DecideApproval(ctx context.Context, req *v1.ToolApprovalResponse) (*v1.DecideApprovalResponse, error) {
	return a.Runs.Decide(ctx, req)
}

func (a *Approvals) WatchApprovals(ctx context.Context, _ *v1.WatchApprovalsRequest, stream *connect.ServerStream[v1.WatchApprovalsResponse]) error {
	if err := stream.Send(nil); err != nil { // the headers, so that the client knows it is watching
		return err
	}
	return a.Runs.Approvals.Watch(ctx, func(record *v1.ApprovalRecord) error {
		return stream.Send(&v1.WatchApprovalsResponse{Approval: record})
	})
}

func (a *Approvals) ExportApprovals(ctx context.Context, _ *v1.ExportApprovalsRequest, stream *connect.ServerStream[v1.ExportApprovalsResponse]) error {
	return a.Runs.Approvals.Each(ctx, v1.ApprovalState_APPROVAL_STATE_UNSPECIFIED, func(record *v1.ApprovalRecord) error {
		return stream.Send(&v1.ExportApprovalsResponse{Approval: record})
	})
}

func (a *Approvals) ListGrants(ctx context.Context, req *v1.ListGrantsRequest) (*v1.ListGrantsResponse, error) {
	all, err := a.Runs.Approvals.Grants(ctx)
	if err != nil {
		return nil, err
	}
	grants, next, err := page.Of(all, req)
	return &v1.ListGrantsResponse{Grants: grants, NextPageToken: next}, err
}

func (a *Approvals) RevokeGrant(ctx context.Context, req *v1.RevokeGrantRequest) (*v1.RevokeGrantResponse, error) {
	return &v1.RevokeGrantResponse{}, a.Runs.Approvals.Revoke(ctx, ids.Of(req.GrantId))
}

func (a *Approvals) ExplainPolicy(ctx context.Context, req *v1.ExplainPolicyRequest) (*v1.ExplainPolicyResponse, error) {
	session, err := optionalSession(ctx, a.Runs.Sessions, req.Session)
	if err != nil {
		return nil, err
	}
	d, mode, err := a.Runs.Explain(ctx, req, session)
	result := &v1.ExplainPolicyResponse{Verdict: verdict(d.Verdict), Rule: d.Rule, Reason: d.Reason, Risk: gate.Risk(d.Risk), ApprovalMode: mode}
	for _, part := range d.Parts {
		result.Parts = append(result.Parts, &v1.PolicyPart{Text: part.Text, Verdict: verdict(part.Verdict), Rule: part.Rule, Reason: part.Reason})
	}
	for _, rule := range d.Suggest {
		result.GrantRules = append(result.GrantRules, rule.String())
	}
	return result, err
}

func verdict(v policy.Verdict) v1.Verdict {
	return v1.Verdict(v1.Verdict_value["VERDICT_"+strings.ToUpper(string(v))])
}
