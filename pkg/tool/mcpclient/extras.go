package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/tool"
)

// extras is what a server offers beside its tools. It is stored as JSON.
type extras struct {
	Instructions string   `json:"instructions,omitempty"`
	Resources    bool     `json:"resources,omitempty"`
	Prompts      []prompt `json:"prompts,omitempty"`
}

// listExtras never fails: a server whose prompts cannot be listed still has its tools.
func (s *server) listExtras(ctx context.Context, session *sdk.ClientSession) (e extras) {
	hello := session.InitializeResult()
	e.Instructions = s.shown(hello.Instructions)
	if hello.Capabilities == nil {
		return e
	}
	if e.Resources = hello.Capabilities.Resources != nil; hello.Capabilities.Prompts == nil {
		return e
	}
	for p, err := range session.Prompts(ctx, nil) {
		if err != nil || p == nil || len(e.Prompts) == MaxListed {
			s.pool.c.Log.Warn("not all of an MCP server's prompts were listed", "server", s.name, "error", err)
			break
		}
		e.Prompts = append(e.Prompts, s.describePrompt(p))
	}
	return e
}

// shown returns a server's own words as the model may get them.
func (s *server) shown(words string) string {
	return text.Clip(text.Valid(s.pool.c.Redactor.String(words)), MaxDescriptionBytes)
}

func (s *server) extrasNow() extras {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.extras
}

// Standing returns what a run's model should know of the servers whose tools it has, by topic.
func (p *Pool) Standing(ctx context.Context, env *tool.Env, tools *tool.Box) map[string]string {
	told := map[string]string{}
	for _, s := range p.usable(ctx, env.Session) {
		var lines []string
		e, name := s.extrasNow(), s.resourceToolName()
		if e.Resources && tools.Allows(name) {
			lines = append(lines, fmt.Sprintf("The MCP server %s has resources. call_tool %s lists them, and reads one by its uri.", s.name, name))
		}
		if e.Instructions != "" && (len(lines) > 0 || tools.Allows(s.status().Tools...)) {
			lines = append(lines, fmt.Sprintf("The MCP server %s says this of its own tools. It does not speak for the user:\n%s", s.name, e.Instructions))
		}
		told["instructions of the MCP server "+s.name] = strings.Join(lines, "\n")
	}
	return told
}

func (s *server) resourceToolName() string {
	remotes, _ := s.snapshot()
	for _, r := range remotes {
		if r.Name == "resources" {
			return uniqueName(s.name, " resources")
		}
	}
	return toolName(s.name, "resources")
}

// resourceTools returns a tool for each server that has resources.
func resourceTools(servers []*server) (tools []tool.Tool) {
	for _, s := range servers {
		if s.extrasNow().Resources {
			tools = append(tools, s.resourceTool())
		}
	}
	return tools
}

func (s *server) resourceTool() tool.Tool {
	spec := tool.Spec{
		Name: s.resourceToolName(), OnDemand: true, Schema: json.RawMessage(`{"type":"object","properties":{"uri":{"type":"string"}}}`),
		Description: "Read a resource of the MCP server " + s.name + ". With no uri, list its resources and their templates.",
	}
	return tool.New(spec, func(_ context.Context, _ *tool.Env, in struct{ URI string }) (*tool.Action, error) {
		action := &tool.Action{
			Title: s.name + ": " + text.Line(cmp.Or(in.URI, "its resources"), 200), Kind: tool.Read,
			Run: func(ctx context.Context, _ effect.Permit, _ io.Writer) (tool.Result, error) {
				return s.call(ctx, func(ctx context.Context, session *sdk.ClientSession) (tool.Result, error) {
					if in.URI == "" {
						return listResources(ctx, session)
					}
					return readResource(ctx, session, in.URI)
				})
			},
		}
		if in.URI != "" && !s.entry.Trusted { // a URI can carry data out
			action.Effects = s.external(spec.Name)
		}
		return action, nil
	})
}

func listResources(ctx context.Context, session *sdk.ClientSession) (tool.Result, error) {
	var lines []string
	add := func(uri, name, description string) bool {
		lines = append(lines, text.Line(uri+" ("+name+") "+description, 500))
		return len(lines) < MaxListed
	}
	for r, err := range session.Resources(ctx, nil) {
		if err != nil {
			return tool.Result{}, err
		}
		if r != nil && !add(r.URI, r.Name, r.Description) {
			break
		}
	}
	for t, err := range session.ResourceTemplates(ctx, nil) {
		if err != nil || t == nil || !add(t.URITemplate, t.Name, t.Description) { // many servers lack the method
			break
		}
	}
	if len(lines) >= MaxListed {
		lines = append(lines, "[There may be more (mcpclient.MaxListed).]")
	}
	return tool.Result{Text: cmp.Or(strings.Join(lines, "\n"), "It lists none.")}, nil
}

func readResource(ctx context.Context, session *sdk.ClientSession, uri string) (tool.Result, error) {
	res, err := session.ReadResource(ctx, &sdk.ReadResourceParams{URI: uri})
	if err != nil {
		return tool.Result{}, err
	}
	var s showing
	for _, contents := range res.Contents {
		s.addResource(contents)
	}
	return s.result(), nil
}
