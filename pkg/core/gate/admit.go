package gate

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"sync"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/safety/approval"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/policy"
	"github.com/palyra/palyra/pkg/tool"
)

const unknownOutcome = "Palyra restarted while this call was running, so its outcome is unknown: it may have done none, some or all of its work. " +
	"It was not run again. Check what happened before you repeat it."

// call is a pending call, with call_tool unwrapped.
type call struct {
	*history.Call
	name  string
	input json.RawMessage
}

func unwrap(pending *history.Call) call {
	c := call{Call: pending}
	c.name, c.input = tool.Unwrap(pending.Tool, json.RawMessage(pending.Input))
	return c
}

// admitted is a call that may run.
type admitted struct {
	call
	*tool.Action
	env    *tool.Env
	permit effect.Permit
	// events are recorded together with its start.
	events   []*v1.RunStreamEvent
	decision policy.Decision
	// approved means that a person has allowed it.
	approved bool

	// The rest is set as it runs.
	flight *flight
	// wire is nil but for a sandboxed command.
	wire *wire
	// beside means that other calls run at the same time.
	beside bool
	// seen returns the files that the model knows once the call has succeeded.
	seen func() map[uint64]uint64
	// notes are added to its result.
	notes []string
}

// admit validates a call and decides on it. It returns nil for a call that it
// has answered with a failure, and a *Question for one that must wait.
func (g *Gate) admit(ctx context.Context, s *Scope, pending *history.Call) (*admitted, error) {
	if s.Moded != nil {
		if err := s.Moded(); err != nil {
			return nil, err
		}
	}
	c := unwrap(pending)
	c.name, c.input = s.Tools.Mend(c.name, c.input)
	refuse := func(events []*v1.RunStreamEvent, why string) (*admitted, error) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		s.Record.Add(append(events, g.failure(c, why))...)
		return nil, nil
	}
	if c.Start != nil && !c.Start.Repeatable {
		return refuse(nil, unknownOutcome)
	}
	if c.Decision != nil && !c.Decision.Allowed {
		return refuse(nil, denial(c.Decision))
	}
	env := g.env(s, ids.Of(c.Id))
	env.Answered = c.Decision.GetApprovalId() != nil
	env.Answer = c.Decision.GetAnswer()
	g.Learn(env)
	action, err := g.prepare(ctx, s, env, c)
	if err != nil {
		return refuse(g.propose(c, nil), err.Error())
	}
	decision, err := g.decide(ctx, s, c.name, action)
	if err != nil {
		return nil, err
	}
	events := g.propose(c, action)
	approved, err := g.approved(ctx, c, action)
	if err != nil {
		return nil, err
	}
	if action.Effects.Node == "" && decision.Verdict != policy.Denied && !approved {
		for _, path := range action.Replaces {
			if err := g.unknown(s, path); err != nil {
				return refuse(events, err.Error())
			}
		}
	}
	if decision.Verdict != policy.Denied && g.Veto != nil && !approved {
		if reason := g.Veto(ctx, env, g.proposal(c, action)); reason != "" {
			decision = policy.Decision{Verdict: policy.Denied, Rule: "hook", Reason: reason}
		}
	}
	switch verdict := g.decision(c, decision); {
	case decision.Verdict == policy.Denied:
		return refuse(append(events, verdict), denial(verdict.GetToolDecision()))
	case action.Question != nil && !approved:
		return nil, g.consult(s, c, action, events)
	case decision.Verdict == policy.Asks && !approved:
		return nil, g.question(s, c, action, decision, events)
	case c.Decision == nil:
		events = append(events, verdict)
	}
	return &admitted{call: c, Action: action, env: env, permit: decision.Permit, events: events, decision: decision, approved: approved}, nil
}

func (g *Gate) env(s *Scope, call ids.ID) *tool.Env {
	env := s.Env
	env.Call, env.Mask, env.Unmask = call, g.Redactor.String, g.Redactor.Unmask
	env.OwnApp = func(u *url.URL) *url.URL { return g.ownApp(s, u) }
	env.Hidden = policy.Hidden(s.here(policy.FromConfig(g.Config().Policy)), s.Mode, env.Roots, g.Protected...)
	env.Planning = s.Mode == policy.Deny
	g.seeOutside(s, &env)
	return &env
}

func (g *Gate) prepare(ctx context.Context, s *Scope, env *tool.Env, c call) (_ *tool.Action, err error) {
	defer contain(&err)
	if c.Malformed != "" {
		return nil, fmt.Errorf("the call was not run: %s. Send it again", c.Malformed)
	}
	t, err := s.Tools.Get(ctx, env, c.name)
	if err != nil {
		return nil, err
	}
	if s.Keeps != nil && c.name != tool.FindName {
		if err := s.Keeps(c.name); err != nil {
			return nil, err
		}
	}
	action, err := abandoning(ctx, func() (*tool.Action, error) { return t.Prepare(ctx, env, c.input) })
	if err != nil {
		return nil, err
	}
	abortable(action)
	if command := action.Effects.Command; command != nil && redact.HasPlaceholder(command.Line) {
		return nil, errors.New("the command holds a placeholder for a secret, and could write it over the real value. " +
			"Use edit_file to change such a file, or the secrets argument to use a secret")
	}
	for _, name := range action.Effects.Secrets {
		if _, err := g.Secret(ctx, env.Agent, env.Principal, name); err != nil {
			return nil, err // nobody should be asked about a call that cannot run
		}
	}
	return action, nil
}

// contain turns a tool's panic into its failure, which spares the other runs.
func contain(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("the tool crashed: %v", p)
	}
}

func (g *Gate) decide(ctx context.Context, s *Scope, name string, action *tool.Action) (policy.Decision, error) {
	in := policy.Input{
		Tool: name, Effects: action.Effects, Mode: s.Mode, Roots: s.Env.Roots, Path: s.Env.Path, Artifacts: s.Env.Artifacts,
		Protected: g.Protected, Rules: s.here(policy.FromConfig(g.Config().Policy)),
		Sandbox: s.Sandbox, NoUndo: s.NoUndo, Tainted: s.Tainted.Load(),
	}
	g.knowGit(ctx, s, &in)
	in.TaintedOnlyBy = func(family string) bool { return g.taintedOnlyBy(ctx, s, family) }
	in.Instructions = s.Instructions
	if g.Sandbox != nil {
		in.Aliases = sync.OnceValue(func() []string { return g.Sandbox.Aliases(s.Env.Roots, s.Env.Path) })
	}
	sight := g.sight(s)
	in.Readable = func(path string) bool {
		_, ok := sight().Folder(path)
		return ok
	}
	in.InTemp = func(path string) bool { return sight().InTemp(path) }
	in.Tied = g.tiedToSite
	in.Given = func(h effect.Host) bool { return g.given(ctx, s, h) }
	grants, err := g.Approvals.Rules(ctx, s.Env.Principal, s.project(), s.Owner)
	in.Grants = s.here(grants)
	return policy.Decide(in), err
}

// Explain says what a call would get, and runs nothing.
func (g *Gate) Explain(ctx context.Context, s *Scope, name string, input json.RawMessage) (policy.Decision, error) {
	c := unwrap(&history.Call{ModelCall: &v1.ModelCall{Tool: name, Input: string(input)}})
	c.name, c.input = s.Tools.Mend(c.name, c.input)
	action, err := g.prepare(ctx, s, g.env(s, ids.New()), c)
	if err != nil {
		return policy.Decision{Verdict: policy.Denied, Rule: "the tool's own checks", Reason: g.clean(err.Error())}, nil
	}
	return g.decide(ctx, s, c.name, action)
}

// approved reports whether a person allowed this call, and it would still touch
// just what they were shown: a symlink may have moved since.
func (g *Gate) approved(ctx context.Context, c call, action *tool.Action) (bool, error) {
	if c.Decision.GetApprovalId() == nil {
		return false, nil
	}
	record, err := g.Approvals.Get(ctx, access.Owner(), ids.Of(c.Decision.ApprovalId))
	return record.GetEffectsDigest() == digest(c, action), err
}

// digest is salted with the call's id, since the effects may hold a secret.
func digest(c call, action *tool.Action) string {
	data, _ := json.Marshal(struct {
		Effects effect.Effects
		Diffs   []tool.Diff
	}{action.Effects, action.Diffs})
	sum := sha256.Sum256(append([]byte(ids.Of(c.Id)), data...))
	return hex.EncodeToString(sum[:16])
}

func (g *Gate) question(s *Scope, c call, action *tool.Action, d policy.Decision, events []*v1.RunStreamEvent) error {
	id := ids.New().Proto()
	request := &v1.ToolApprovalRequest{ApprovalId: id, Proposal: g.proposal(c, action), Risk: Risk(d.Risk), Rule: g.clean(d.Rule), Reason: g.clean(d.Reason)}
	record := &v1.ApprovalRecord{
		Id: id, State: v1.ApprovalState_APPROVAL_STATE_PENDING, SessionId: s.Env.Session.Proto(), RunId: s.Env.Run.Proto(),
		Principal: s.Env.Principal, Workspace: s.project(), Request: request, CreateTime: timestamppb.Now(), EffectsDigest: digest(c, action),
	}
	for _, rule := range d.Suggest {
		stored, err := approval.EncodeRule(rule.InOrigin(s.Copy.Origin, s.Copy.Tree))
		if err != nil || g.clean(stored.Text) != stored.Text {
			record.Rules, request.GrantRules = nil, nil // a rule with a secret in it is never saved
			break
		}
		record.Rules, request.GrantRules = append(record.Rules, stored), append(request.GrantRules, stored.Text)
	}
	return &Question{record, append(events, &v1.RunStreamEvent{Event: &v1.RunStreamEvent_ApprovalRequest{ApprovalRequest: request}})}
}

// RuleUnattended is behind the refusal of a question that nobody is there to answer.
const RuleUnattended = "builtin:unattended"

// denial is what the model is told of a call that may not run.
func denial(d *v1.ToolDecision) string {
	switch {
	case d.Rule == RuleUnattended:
		return "This needs a person (" + d.Reason + "), and nobody is there, so it was refused. Don't try it again: find another way " +
			"that needs no approval, or go on with the rest of the task. At the end, say what is left undone."
	case d.ApprovalId == nil:
		return fmt.Sprintf("The call was denied by the rule %q: %s", d.Rule, d.Reason)
	case d.Rule == ruleQuestion || d.Rule == rulePlan:
		return unanswered(d)
	case d.Reason == "":
		return "The user denied this call."
	default:
		return "The user denied this call: " + d.Reason
	}
}
