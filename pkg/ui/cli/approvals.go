package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/urfave/cli/v3"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
	"github.com/palyra/palyra/pkg/ui/cli/runview"
)

func approvalsCommand() *cli.Command {
	reason := func() cli.Flag {
		return &cli.StringFlag{Name: "reason", Usage: "say why, as `TEXT`; the model reads the reason for a denial"}
	}
	rules := kit.Command("rules", "", "List the saved grants", listGrants)
	rules.Commands = []*cli.Command{
		kit.Command("list", "", "List the saved grants", listGrants),
		kit.Command("revoke", "GRANT", "Remove a saved grant", revokeGrant),
	}
	return kit.Group("approvals", "Answer the questions that runs ask, from anywhere",
		kit.Command("list", "", "List pending approvals", listApprovals, kit.LimitFlag(), sessionFlag(), &cli.BoolFlag{Name: "all", Usage: "settled ones too"}),
		kit.Command("show", "APPROVAL", "Show the exact call, and the rule that a grant would save", showApproval),
		kit.Command("allow", "APPROVAL", "Allow a call", func(ctx context.Context, c *kit.Call) error { return decideApproval(ctx, c, true) }, reason(),
			&cli.StringFlag{Name: "scope", Usage: "the grant's `SCOPE`: once (the default), session, or always in this workspace"},
			kit.DurationFlag("for", "allow such calls in this workspace for a `DURATION`, such as 2h or 7d", "")),
		kit.Command("deny", "APPROVAL", "Deny a call", func(ctx context.Context, c *kit.Call) error { return decideApproval(ctx, c, false) }, reason()),
		kit.Command("answer", "APPROVAL ANSWER...", "Answer the agent's question, or accept its plan as you have rewritten it", answerQuestion),
		rules,
		kit.Command("export", "", "Print every approval as JSON, oldest first", exportApprovals))
}

func fetchApprovals(ctx context.Context, c *kit.Call, state v1.ApprovalState) ([]*v1.ApprovalRecord, error) {
	return kit.Collect(c, func(size int32, token string) ([]*v1.ApprovalRecord, string, error) {
		res, err := c.Client.Approvals().ListApprovals(ctx, &v1.ListApprovalsRequest{State: state, Session: c.String("session"), PageSize: size, PageToken: token})
		return res.GetApprovals(), res.GetNextPageToken(), err
	})
}

func approvalID(ctx context.Context, c *kit.Call) (*v1.CanonicalId, error) {
	return kit.FindID("approval", c.Arg(0), func() ([]*v1.ApprovalRecord, error) {
		return fetchApprovals(ctx, c, v1.ApprovalState_APPROVAL_STATE_UNSPECIFIED)
	})
}

func listApprovals(ctx context.Context, c *kit.Call) error {
	state, empty := v1.ApprovalState_APPROVAL_STATE_PENDING, "Nothing waits for approval."
	if c.Bool("all") {
		state, empty = v1.ApprovalState_APPROVAL_STATE_UNSPECIFIED, "There are no approvals."
	}
	all, err := fetchApprovals(ctx, c, state)
	if err != nil {
		return err
	}
	return output.List(c.Printer, all, empty, "ID ASKED STATE RISK TOOL CALL", func(a *v1.ApprovalRecord) []string {
		call := a.Request.Proposal
		return []string{a.Id.GetUlid(), output.Time(a.CreateTime), output.Word(a.State), output.Word(a.Request.Risk), call.Tool, text.Line(call.Title, 80)}
	})
}

func showApproval(ctx context.Context, c *kit.Call) error {
	id, err := approvalID(ctx, c)
	if err != nil {
		return err
	}
	res, err := c.Client.Approvals().GetApproval(ctx, &v1.GetApprovalRequest{ApprovalId: id})
	if err != nil {
		return err
	}
	a := res.Approval
	return c.Record(a, func(out *output.Stream) {
		out.Fields("id", a.Id.GetUlid(), "state", output.Word(a.State), "session", a.SessionId.GetUlid(), "workspace", a.Workspace,
			"asked", output.Time(a.CreateTime), "settled", output.Time(a.DecideTime), "answered by", a.DecidedBy, "reason", a.Response.GetReason())
		runview.ShowQuestion(out, a.Request)
	})
}

func decideApproval(ctx context.Context, c *kit.Call, allow bool) error {
	answer := &v1.ToolApprovalResponse{Allow: allow, Reason: text.Valid(c.String("reason"))}
	if scope := strings.ToLower(c.String("scope")); allow && c.IsSet("for") {
		if scope != "" {
			return kit.Misuse(c.Command, "give --scope or --for, not both")
		}
		answer.Scope, answer.Duration = v1.GrantScope_GRANT_SCOPE_TIMED, durationpb.New(c.Duration("for"))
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
	if answer.ApprovalId, err = approvalID(ctx, c); err != nil {
		return err
	}
	res, err := c.Client.Approvals().DecideApproval(ctx, answer)
	if err != nil {
		return err
	}
	return c.Record(res.Approval, func(out *output.Stream) {
		call := res.Approval.Request.Proposal
		out.Linef(output.Plain, "%s: %s %s", output.Word(res.Approval.State), call.Tool, call.Title)
		for _, rule := range res.Grant.GetRules() {
			out.Linef(output.Dim, "Saved as grant %s: %s", res.Grant.Id.GetUlid(), rule.Text)
		}
	})
}

func answerQuestion(ctx context.Context, c *kit.Call) error {
	id, err := approvalID(ctx, c)
	if err != nil {
		return err
	}
	words := text.Valid(strings.Join(c.Args().Slice()[1:], " "))
	if words == "" {
		return kit.Misuse(c.Command, "the answer is empty")
	}
	res, err := c.Client.Approvals().DecideApproval(ctx, &v1.ToolApprovalResponse{ApprovalId: id, Allow: true, Answer: words})
	if err != nil {
		return err
	}
	return c.Done(res.Approval, "answered: %s", res.Approval.Request.Proposal.Title)
}

func fetchGrants(ctx context.Context, c *kit.Call) ([]*v1.Grant, error) {
	return kit.Collect(c, func(size int32, token string) ([]*v1.Grant, string, error) {
		res, err := c.Client.Approvals().ListGrants(ctx, &v1.ListGrantsRequest{PageSize: size, PageToken: token})
		return res.GetGrants(), res.GetNextPageToken(), err
	})
}

func listGrants(ctx context.Context, c *kit.Call) error {
	all, err := fetchGrants(ctx, c)
	if err != nil {
		return err
	}
	return output.List(c.Printer, all, "There are no saved grants.", "ID LASTS WORKSPACE RULES", func(g *v1.Grant) []string {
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

func revokeGrant(ctx context.Context, c *kit.Call) error {
	id, err := kit.FindID("grant", c.Arg(0), func() ([]*v1.Grant, error) { return fetchGrants(ctx, c) })
	if err == nil {
		_, err = c.Client.Approvals().RevokeGrant(ctx, &v1.RevokeGrantRequest{GrantId: id})
	}
	if err != nil {
		return err
	}
	return c.Done(&v1.Grant{Id: id}, "Revoked grant %s.", id.Ulid)
}

func exportApprovals(ctx context.Context, c *kit.Call) error {
	stream, err := c.Client.Approvals().ExportApprovals(ctx, &v1.ExportApprovalsRequest{})
	if err != nil {
		return err
	}
	defer stream.Close()
	var all []*v1.ApprovalRecord
	for stream.Receive() {
		all = append(all, stream.Msg().Approval)
	}
	if c.Format == output.Text {
		c.Format = output.NDJSON
	}
	return cmp.Or(stream.Err(), output.Records(c.Printer, all, nil))
}
