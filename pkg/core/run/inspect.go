package run

import (
	"cmp"
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/model"
)

// lend returns a worker that runs nothing, with the outfit and the tools that a run in a place would have.
func (m *Manager) lend(ctx context.Context, p *placement, mode v1.ApprovalMode, req *v1.RunRequest) *worker {
	mode, _ = m.Mode(access.Owner(), mode, p.session, p.agent)
	mode, _ = m.places.effectiveMode(mode, p.roots)
	w := newWorker(m, "", nil)
	w.row = &record{
		Run:    &v1.Run{SessionId: p.session.Id, Principal: p.session.Principal, Agent: p.agent.Key, ApprovalMode: mode},
		stored: &v1.StoredRun{Request: req, Roots: p.roots, Tools: p.agent.Tools, RootSessionId: p.session.Id},
	}
	w.equip(ctx, p.session, p.agent)
	return w
}

// Commands returns what a prompt in a workspace can call as /name, for the caller in ctx.
func (m *Manager) Commands(ctx context.Context, workspace string) (all []*v1.PromptCommand, _ error) {
	workspace, err := folder(workspace)
	if err != nil {
		return nil, err
	}
	if err := access.From(ctx).Reach(m.cfg.Worktrees.InOrigin(workspace)); err != nil {
		return nil, err
	}
	for _, c := range m.cfg.shelf([]string{workspace}).Commands() {
		all = append(all, &v1.PromptCommand{Name: m.cfg.clean(c.Name), Description: m.cfg.clean(c.Description), Hint: m.cfg.clean(c.Hint)})
	}
	for _, f := range m.cfg.Features {
		if f.Commands != nil {
			all = append(all, f.Commands(ctx)...)
		}
	}
	return all, nil
}

// Context estimates what a session's next request would hold.
func (m *Manager) Context(ctx context.Context, req *v1.GetContextRequest, session ids.ID) (*v1.GetContextResponse, error) {
	p, err := m.places.place(ctx, &v1.RunRequest{SessionId: session.Proto()}, v1.Channel_CHANNEL_API)
	if err != nil {
		return nil, err
	}
	view, err := m.cfg.History.Load(ctx, session)
	if err != nil {
		return nil, err
	}
	name, window := "", int(p.session.ContextWindow)
	if route, err := m.keys.route(ctx, cmp.Or(p.session.Model, p.agent.Model), envOf(req.Caller), p.roots[0]); err == nil {
		name = route.Name()
		window = cmp.Or(window, route.Info().ContextWindow)
	}
	system, tools := m.lend(ctx, p, 0, &v1.RunRequest{Caller: req.Caller, Attended: true}).prefix(name, window)
	var parts tally
	parts.add("system prompt", model.Request{System: system.Base})
	parts.add("instructions", model.Request{System: system.Instructions})
	parts.add("skills", model.Request{System: system.Skills})
	parts.add("tools", model.Request{Tools: tools})
	messages, sources := view.Messages()
	for i, message := range messages {
		for _, part := range message.Parts {
			one := model.Message{Role: message.Role, Parts: []model.Part{part}}
			parts.add(partName(part, sources[i]), model.Request{Messages: []model.Message{one}})
		}
	}
	return &v1.GetContextResponse{Parts: parts, ContextTokens: p.session.ContextTokens, ContextWindow: int64(window)}, nil
}

func partName(part model.Part, source *v1.JournalEvent) string {
	switch {
	case source == nil:
		return "summary"
	case part.Result != nil:
		return "output of " + source.Event.GetToolResult().GetTool()
	case part.Call != nil:
		return "calls"
	case part.Kind == model.ThinkingPart:
		return "thinking"
	case source.Message != nil:
		return "answers"
	case history.IsNote(part):
		return "Palyra's notes"
	}
	return "prompts and attachments"
}

// A tally sums tokens by name, in the order in which the names first come.
type tally []*v1.ContextPart

func (t *tally) add(name string, what model.Request) {
	tokens := int64(model.EstimateTokens(what) - model.EstimateTokens(model.Request{}))
	for _, part := range *t {
		if part.Name == name {
			part.Tokens += tokens
			return
		}
	}
	if tokens > 0 {
		*t = append(*t, &v1.ContextPart{Name: name, Tokens: tokens})
	}
}
