package api

import (
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/core/agent"
	"github.com/palyra/palyra/pkg/store"
)

func (g *Gateway) ListAgents(_ context.Context, req *v1.ListAgentsRequest) (*v1.ListAgentsResponse, error) {
	agents, next, err := page.Of(g.Agents.List(), req)
	return &v1.ListAgentsResponse{Agents: agents, NextPageToken: next}, err
}

func (g *Gateway) GetAgent(_ context.Context, req *v1.GetAgentRequest) (*v1.GetAgentResponse, error) {
	a, err := g.Agents.Get(req.Agent)
	return &v1.GetAgentResponse{Agent: a}, err
}

func (g *Gateway) CreateAgent(_ context.Context, req *v1.CreateAgentRequest) (*v1.CreateAgentResponse, error) {
	a, err := g.Agents.Create(req.Agent)
	return &v1.CreateAgentResponse{Agent: a}, err
}

func (g *Gateway) UpdateAgent(_ context.Context, req *v1.UpdateAgentRequest) (*v1.UpdateAgentResponse, error) {
	a, err := g.Agents.Update(req.Agent, req.Values, req.Fields)
	return &v1.UpdateAgentResponse{Agent: a}, err
}

func (g *Gateway) DeleteAgent(_ context.Context, req *v1.DeleteAgentRequest) (*v1.DeleteAgentResponse, error) {
	return &v1.DeleteAgentResponse{}, g.Agents.Delete(req.Agent)
}

func (g *Gateway) SetDefaultAgent(_ context.Context, req *v1.SetDefaultAgentRequest) (*v1.SetDefaultAgentResponse, error) {
	a, err := g.Agents.SetDefault(req.Agent)
	return &v1.SetDefaultAgentResponse{Agent: a}, err
}

func (g *Gateway) BindAgent(ctx context.Context, req *v1.BindAgentRequest) (*v1.BindAgentResponse, error) {
	a, err := g.Agents.Get(req.Agent)
	if err != nil {
		return nil, err
	}
	s, err := g.Sessions.Resolve(ctx, req.Session)
	if err != nil {
		return nil, err
	}
	result := new(v1.BindAgentResponse)
	return result, g.DB.Write(ctx, store.Synced, func(tx *store.Tx) (err error) {
		result.Binding, err = agent.Bind(tx, s, req.Channel, a.Key)
		return err
	})
}

func (g *Gateway) UnbindAgent(ctx context.Context, req *v1.UnbindAgentRequest) (*v1.UnbindAgentResponse, error) {
	s, err := g.Sessions.Resolve(ctx, req.Session)
	if err != nil {
		return nil, err
	}
	result := new(v1.UnbindAgentResponse)
	return result, g.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		removed, err := agent.Unbind(tx, ids.Of(s.Id), req.Channel)
		result.Removed = int32(removed)
		return err
	})
}

func (g *Gateway) ListAgentBindings(ctx context.Context, req *v1.ListAgentBindingsRequest) (*v1.ListAgentBindingsResponse, error) {
	all, err := agent.Bindings(ctx, g.DB, access.From(ctx).Only())
	if err != nil {
		return nil, err
	}
	bindings, next, err := page.Of(all, req)
	return &v1.ListAgentBindingsResponse{Bindings: bindings, NextPageToken: next}, err
}

func (g *Gateway) ResolveAgent(ctx context.Context, req *v1.ResolveAgentRequest) (*v1.ResolveAgentResponse, error) {
	var s *v1.Session
	var err error
	if req.Session != "" {
		if s, err = g.Sessions.Resolve(ctx, req.Session); err != nil {
			return nil, err
		}
	}
	result := &v1.ResolveAgentResponse{Principal: access.From(ctx).Principal}
	if result.Agent, result.Source, err = g.Agents.Effective(ctx, g.DB, s, req.Channel); err != nil {
		return nil, err
	}
	result.ApprovalMode, err = g.Runs.Mode(access.From(ctx), v1.ApprovalMode_APPROVAL_MODE_UNSPECIFIED, s, result.Agent)
	return result, err
}
