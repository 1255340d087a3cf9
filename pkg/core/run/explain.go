package run

import (
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/policy"
)

// Explain says what a call would get in a session or a workspace, for the caller in ctx.
func (m *Manager) Explain(ctx context.Context, req *v1.ExplainPolicyRequest, session ids.ID) (policy.Decision, v1.ApprovalMode, error) {
	if req.Workspace == "" && session == "" {
		return policy.Decision{}, 0, fault.Invalid("give the workspace or the session in which the call would be made")
	}
	p, err := m.places.place(ctx, &v1.RunRequest{SessionId: session.Proto(), Workspace: req.Workspace, Agent: req.Agent}, v1.Channel_CHANNEL_API)
	if err != nil {
		return policy.Decision{}, 0, err
	}
	input, err := req.Input.MarshalJSON()
	if err != nil {
		return policy.Decision{}, 0, fault.Invalid("the input is not JSON: %w", err)
	}
	w := m.lend(ctx, p, req.ApprovalMode, &v1.RunRequest{Caller: req.Caller})
	decision, err := m.cfg.Gate.Explain(ctx, w.scope, req.Tool, input)
	return decision, w.row.ApprovalMode, err
}
