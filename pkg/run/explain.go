package run

import (
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/access"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/policy"
	"github.com/palyra/palyra/pkg/prompt"
)

// Explain says what a call would get in a session or a workspace, for the caller in ctx.
func (m *Manager) Explain(ctx context.Context, req *v1.ExplainPolicyRequest, session ids.ID) (policy.Decision, v1.ApprovalMode, error) {
	if req.Workspace == "" && session == "" {
		return policy.Decision{}, 0, fault.Invalid("give the workspace or the session in which the call would be made")
	}
	p, err := m.place(ctx, &v1.RunRequest{SessionId: session.Proto(), Workspace: req.Workspace, Agent: req.Agent}, v1.Channel_CHANNEL_API)
	if err != nil {
		return policy.Decision{}, 0, err
	}
	mode, _ := m.Mode(access.Owner(), req.ApprovalMode, p.session, p.agent)
	mode, _ = m.effectiveMode(mode, p.roots)
	r := &record{
		Run:    &v1.Run{SessionId: p.session.Id, Principal: p.session.Principal, Agent: p.agent.Key, ApprovalMode: mode},
		stored: &v1.StoredRun{Request: &v1.RunRequest{Caller: req.Caller}, Roots: p.roots, Tools: p.agent.Tools, RootSessionId: p.session.Id},
	}
	input, err := req.Input.MarshalJSON()
	if err != nil {
		return policy.Decision{}, 0, fault.Invalid("the input is not JSON: %w", err)
	}
	own := (&loop{worker: &worker{m: m, row: r}}).ownTools(prompt.Skills(p.roots[0], m.ConfigDir))
	decision, err := m.Gate.Explain(ctx, m.scope(ctx, r, p.session, own), req.Tool, input)
	return decision, mode, err
}
