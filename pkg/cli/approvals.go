package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/urfave/cli/v3"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/output"
	"github.com/palyra/palyra/pkg/text"
)

func approvalsCommand() *cli.Command {
	reason := func() cli.Flag {
		return &cli.StringFlag{Name: "reason", Usage: "say why, as `TEXT`; the model reads the reason for a denial"}
	}
	rules := command("rules", "", "List the saved grants", listGrants)
	rules.Commands = []*cli.Command{
		command("list", "", "List the saved grants", listGrants),
		command("revoke", "GRANT", "Remove a saved grant", revokeGrant),
	}
	return group("approvals", "Answer the questions that runs ask, from anywhere",
		command("list", "", "List pending approvals", listApprovals, limitFlag(), sessionFlag(), &cli.BoolFlag{Name: "all", Usage: "settled ones too"}),
		command("show", "APPROVAL", "Show the exact call, and the rule that a grant would save", showApproval),
		command("allow", "APPROVAL", "Allow a call", func(ctx context.Context, c *call) error { return c.decide(ctx, true) }, reason(),
			&cli.StringFlag{Name: "scope", Usage: "the grant's `SCOPE`: once (the default), session, or always in this workspace"},
			durationFlag("for", "allow such calls in this workspace for a `DURATION`, such as 2h or 7d", "")),
		command("deny", "APPROVAL", "Deny a call", func(ctx context.Context, c *call) error { return c.decide(ctx, false) }, reason()),
		rules,
		command("export", "", "Print every approval as JSON, oldest first", exportApprovals))
}

func (c *call) approvals(ctx context.Context, state v1.ApprovalState) ([]*v1.ApprovalRecord, error) {
	return collect(c, func(size int32, token string) ([]*v1.ApprovalRecord, string, error) {
		res, err := c.client.Approvals().ListApprovals(ctx, &v1.ListApprovalsRequest{State: state, Session: c.String("session"), PageSize: size, PageToken: token})
		return res.GetApprovals(), res.GetNextPageToken(), err
	})
}

func (c *call) approvalID(ctx context.Context) (*v1.CanonicalId, error) {
	return findID("approval", c.arg(0), func() ([]*v1.ApprovalRecord, error) {
		return c.approvals(ctx, v1.ApprovalState_APPROVAL_STATE_UNSPECIFIED)
	})
}

func listApprovals(ctx context.Context, c *call) error {
	state, empty := v1.ApprovalState_APPROVAL_STATE_PENDING, "Nothing waits for approval."
	if c.Bool("all") {
		state, empty = v1.ApprovalState_APPROVAL_STATE_UNSPECIFIED, "There are no approvals."
	}
	all, err := c.approvals(ctx, state)
	if err != nil {
		return err
	}
	return output.List(c.p, all, empty, "ID ASKED STATE RISK TOOL CALL", func(a *v1.ApprovalRecord) []string {
		call := a.Request.Proposal
		return []string{a.Id.GetUlid(), output.Time(a.CreateTime), output.Word(a.State), output.Word(a.Request.Risk), call.Tool, text.Line(call.Title, 80)}
	})
}

func showApproval(ctx context.Context, c *call) error {
	id, err := c.approvalID(ctx)
	if err != nil {
		return err
	}
	res, err := c.client.Approvals().GetApproval(ctx, &v1.GetApprovalRequest{ApprovalId: id})
	if err != nil {
		return err
	}
	a := res.Approval
	return c.p.Record(a, func(out *output.Stream) {
		out.Fields("id", a.Id.GetUlid(), "state", output.Word(a.State), "session", a.SessionId.GetUlid(), "workspace", a.Workspace,
			"asked", output.Time(a.CreateTime), "settled", output.Time(a.DecideTime), "answered by", a.DecidedBy, "reason", a.Response.GetReason())
		showQuestion(out, a.Request)
	})
}

func (c *call) decide(ctx context.Context, allow bool) error {
	answer := &v1.ToolApprovalResponse{Allow: allow, Reason: text.Valid(c.String("reason"))}
	if scope := strings.ToLower(c.String("scope")); allow && c.IsSet("for") {
		if scope != "" {
			return misuse(c.Command, "give --scope or --for, not both")
		}
		answer.Scope, answer.Duration = v1.GrantScope_GRANT_SCOPE_TIMED, durationpb.New(c.duration("for"))
	} else if allow {
		var known bool
		answer.Scope, known = map[string]v1.GrantScope{
			"once": v1.GrantScope_GRANT_SCOPE_ONCE, "session": v1.GrantScope_GRANT_SCOPE_SESSION,
			"always": v1.GrantScope_GRANT_SCOPE_WORKSPACE, "workspace": v1.GrantScope_GRANT_SCOPE_WORKSPACE,
		}[cmp.Or(scope, "once")]
		if !known {
			return fault.Invalid("--scope: %q is not one of once, session, always", scope)
		}
	}
	var err error
	if answer.ApprovalId, err = c.approvalID(ctx); err != nil {
		return err
	}
	res, err := c.client.Approvals().DecideApproval(ctx, answer)
	if err != nil {
		return err
	}
	return c.p.Record(res.Approval, func(out *output.Stream) {
		call := res.Approval.Request.Proposal
		out.Linef(output.Plain, "%s: %s %s", output.Word(res.Approval.State), call.Tool, call.Title)
		for _, rule := range res.Grant.GetRules() {
			out.Linef(output.Dim, "Saved as grant %s: %s", res.Grant.Id.GetUlid(), rule.Text)
		}
	})
}

func (c *call) grants(ctx context.Context) ([]*v1.Grant, error) {
	return collect(c, func(size int32, token string) ([]*v1.Grant, string, error) {
		res, err := c.client.Approvals().ListGrants(ctx, &v1.ListGrantsRequest{PageSize: size, PageToken: token})
		return res.GetGrants(), res.GetNextPageToken(), err
	})
}

func listGrants(ctx context.Context, c *call) error {
	all, err := c.grants(ctx)
	if err != nil {
		return err
	}
	return output.List(c.p, all, "There are no saved grants.", "ID LASTS WORKSPACE RULES", func(g *v1.Grant) []string {
		lasts := "always"
		if g.ExpireTime != nil {
			lasts = "until " + output.Time(g.ExpireTime)
		} else if g.SessionId != nil {
			lasts = "session " + g.SessionId.Ulid
		}
		var rules []string
		for _, rule := range g.Rules {
			rules = append(rules, rule.Text)
		}
		return []string{g.Id.GetUlid(), lasts, g.Workspace, strings.Join(rules, "; ")}
	})
}

func revokeGrant(ctx context.Context, c *call) error {
	id, err := findID("grant", c.arg(0), func() ([]*v1.Grant, error) { return c.grants(ctx) })
	if err == nil {
		_, err = c.client.Approvals().RevokeGrant(ctx, &v1.RevokeGrantRequest{GrantId: id})
	}
	if err != nil {
		return err
	}
	return c.p.Done(&v1.Grant{Id: id}, "Revoked grant %s.", id.Ulid)
}

func exportApprovals(ctx context.Context, c *call) error {
	stream, err := c.client.Approvals().ExportApprovals(ctx, &v1.ExportApprovalsRequest{})
	if err != nil {
		return err
	}
	defer stream.Close()
	var all []*v1.ApprovalRecord
	for stream.Receive() {
		all = append(all, stream.Msg().Approval)
	}
	if c.p.Format == output.Text {
		c.p.Format = output.NDJSON
	}
	return cmp.Or(stream.Err(), output.Records(c.p, all, nil))
}
