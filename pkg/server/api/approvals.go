package api

import (
	"context"
	"strings"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/core/gate"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/safety/approval"
	"github.com/palyra/palyra/pkg/safety/policy"
)

// Approvals serves ApprovalsService.
type Approvals struct {
	Store    *approval.Store
	Sessions *session.Store
	Runs     *run.Manager
}

func (a *Approvals) ListApprovals(ctx context.Context, req *v1.ListApprovalsRequest) (*v1.ListApprovalsResponse, error) {
	session, err := optionalSession(ctx, a.Sessions, req.Session)
	if err != nil {
		return nil, err
	}
	all, next, err := a.Store.List(ctx, req, session)
	return &v1.ListApprovalsResponse{Approvals: all, NextPageToken: next}, err
}

func (a *Approvals) GetApproval(ctx context.Context, req *v1.GetApprovalRequest) (*v1.GetApprovalResponse, error) {
	record, err := a.Store.Get(ctx, access.From(ctx), ids.Of(req.ApprovalId))
	return &v1.GetApprovalResponse{Approval: record}, err
}

func (a *Approvals) DecideApproval(ctx context.Context, req *v1.ToolApprovalResponse) (*v1.DecideApprovalResponse, error) {
	return a.Runs.Decide(ctx, req)
}

func (a *Approvals) WatchApprovals(ctx context.Context, _ *v1.WatchApprovalsRequest, stream *connect.ServerStream[v1.WatchApprovalsResponse]) error {
	if err := stream.Send(nil); err != nil { // the headers, so that the client knows it is watching
		return err
	}
	return a.Store.Watch(ctx, func(record *v1.ApprovalRecord) error {
		return stream.Send(&v1.WatchApprovalsResponse{Approval: record})
	})
}

func (a *Approvals) ExportApprovals(ctx context.Context, _ *v1.ExportApprovalsRequest, stream *connect.ServerStream[v1.ExportApprovalsResponse]) error {
	return a.Store.Each(ctx, v1.ApprovalState_APPROVAL_STATE_UNSPECIFIED, func(record *v1.ApprovalRecord) error {
		return stream.Send(&v1.ExportApprovalsResponse{Approval: record})
	})
}

func (a *Approvals) ListGrants(ctx context.Context, req *v1.ListGrantsRequest) (*v1.ListGrantsResponse, error) {
	all, err := a.Store.Grants(ctx)
	if err != nil {
		return nil, err
	}
	grants, next, err := page.Of(all, req)
	return &v1.ListGrantsResponse{Grants: grants, NextPageToken: next}, err
}

func (a *Approvals) RevokeGrant(ctx context.Context, req *v1.RevokeGrantRequest) (*v1.RevokeGrantResponse, error) {
	return &v1.RevokeGrantResponse{}, a.Store.Revoke(ctx, ids.Of(req.GrantId))
}

func (a *Approvals) ExplainPolicy(ctx context.Context, req *v1.ExplainPolicyRequest) (*v1.ExplainPolicyResponse, error) {
	session, err := optionalSession(ctx, a.Sessions, req.Session)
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
