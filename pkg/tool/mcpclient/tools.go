package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/tool"
)

// Tools returns the source of every server's tools.
func (p *Pool) Tools() tool.Source {
	return tool.Source{Ready: p.ready, Find: func(ctx context.Context, env *tool.Env) []tool.Tool {
		servers := p.usable(ctx, env.Session)
		meet(ctx, servers)
		return append(gather(servers), resourceTools(servers)...)
	}}
}

// ready offers the known tools directly if they are few. If any tool is not
// offered, a small one that names the servers is.
func (p *Pool) ready(ctx context.Context, env *tool.Env) []tool.Tool {
	servers := p.usable(ctx, env.Session)
	tools, size, hidden := gather(servers), 0, false
	for _, t := range tools {
		size += len(t.Name) + len(t.Description) + len(t.Schema)
	}
	for i := range tools {
		tools[i].OnDemand = tools[i].OnDemand || len(tools) > MaxOfferedTools || size > MaxOfferedBytes
		hidden = hidden || tools[i].OnDemand
	}
	for _, s := range servers {
		_, known := s.snapshot()
		hidden = hidden || !known
	}
	if hidden {
		tools = append(tools, index(servers))
	}
	return append(tools, resourceTools(servers)...)
}

// meet starts, together, the servers whose tools are not known. A failure stays in its server's status.
func meet(ctx context.Context, servers []*server) {
	var all sync.WaitGroup
	for _, s := range servers {
		if _, known := s.snapshot(); !known && !s.entry.Disabled {
			all.Go(func() {
				ctx, cancel := context.WithDeadline(ctx, s.searchDeadline())
				defer cancel()
				_, _ = s.connect(ctx, false)
			})
		}
	}
	all.Wait()
}

func gather(servers []*server) []tool.Tool {
	var tools []tool.Tool
	taken := map[string]bool{}
	for _, s := range servers {
		remotes, _ := s.snapshot()
		for _, r := range remotes {
			name := toolName(s.name, r.Name)
			if taken[name] { // as by server a's b_c, for server a_b's c
				name = uniqueName(s.name, r.Name)
			}
			taken[name] = true
			tools = append(tools, s.tool(name, r))
		}
	}
	return tools
}

func (s *server) tool(name string, r remote) tool.Tool {
	spec := tool.Spec{Name: name, Description: r.Description, Schema: r.Schema, OnDemand: !r.Plain}
	return tool.Tool{Spec: spec, Prepare: func(_ context.Context, _ *tool.Env, input json.RawMessage) (*tool.Action, error) {
		var arguments map[string]json.RawMessage
		if json.Unmarshal(input, &arguments) != nil || arguments == nil {
			return nil, fmt.Errorf("the arguments of %s must be a JSON object", name)
		}
		action := &tool.Action{
			Title: s.name + ": " + text.Line(r.Name, 100), Kind: tool.Other,
			Run: func(ctx context.Context, _ effect.Permit, _ io.Writer) (tool.Result, error) {
				return s.call(ctx, callTool(r.Name, input))
			},
		}
		if !s.entry.Trusted || !r.ReadOnly {
			action.Effects = s.external(name)
		}
		return action, nil
	}}
}

// external returns the effects of a call to one of the server's tools.
func (s *server) external(tool string) effect.Effects {
	return effect.Effects{External: "a call to the MCP server " + s.name, Family: tool[:min(len(tool), len("mcp_"+s.name+"_"))]}
}

// index returns the tool that tells the model which servers there are.
func index(servers []*server) tool.Tool {
	var names []string
	for _, s := range servers {
		names = append(names, s.name)
	}
	spec := tool.Spec{
		Name: "mcp_servers", Schema: json.RawMessage(`{"type":"object","properties":{}}`),
		Description: "Name the tools of these MCP servers, for find_tools: " + text.Clip(strings.Join(names, ", "), 1000),
	}
	return tool.New(spec, func(context.Context, *tool.Env, struct{}) (*tool.Action, error) {
		return &tool.Action{Kind: tool.Search, Run: func(ctx context.Context, _ effect.Permit, out io.Writer) (tool.Result, error) {
			meet(ctx, servers)
			result := tool.Result{Text: "find_tools shows a tool's arguments, and call_tool calls it."}
			for _, s := range servers {
				status := s.status()
				fmt.Fprintf(out, "%s: %s\n", s.name, cmp.Or(strings.Join(status.Tools, ", "), "no tools yet"))
				if status.Problem != "" {
					fmt.Fprintf(out, "%s failed: %s\n", s.name, status.Problem)
					result.Untrusted = result.Untrusted || !s.entry.Trusted
				}
			}
			return result, nil
		}}, nil
	})
}
