package tool

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/safety/effect"
)

// Source gives tools that depend on the run, such as those of MCP servers.
// Either function may be nil.
type Source struct {
	// Ready is called as a run starts, and must be quick.
	Ready func(ctx context.Context, env *Env) []Tool
	// Find is called when the model looks for a tool that it was not offered.
	// It may take time, and start servers. Its tools are all on demand.
	Find func(ctx context.Context, env *Env) []Tool
}

// Fixed returns a source of tools that every run has.
func Fixed(tools ...Tool) Source {
	return Source{Ready: func(context.Context, *Env) []Tool { return tools }}
}

const (
	// FindName is the tool that every run has, whatever its list of tools.
	FindName = "find_tools"
	callName = "call_tool"
)

// Box is the tools of one run. The rare ones stay out of the prompt, behind a
// fixed pair that finds and calls them, so using one never changes the prefix.
type Box struct {
	ready   []Tool
	sources []Source
	allowed []string
	offers  map[string]Offer
}

// Offer is how a tool is put before the model. However that is, the tool works if it is called.
type Offer int

// The ways to offer a tool. The zero Offer leaves it to the tool's Spec.
const (
	_        Offer = iota
	Listed         // in each request
	OnDemand       // through find_tools
	Withheld       // not at all
)

// Arrange says how some tools are offered from now on. No call may be under way.
func (b *Box) Arrange(offers map[string]Offer) { b.offers = offers }

func (b *Box) offer(t Tool) Offer {
	if t.OnDemand {
		return cmp.Or(b.offers[t.Name], OnDemand)
	}
	return cmp.Or(b.offers[t.Name], Listed)
}

// Has reports whether the run has a tool, without looking for those that take time to find.
func (b *Box) Has(name string) bool {
	return slices.ContainsFunc(b.ready, func(t Tool) bool { return t.Name == name })
}

// Allows reports whether the run's agent may have any of these tools, loaded or not.
func (b *Box) Allows(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return Selects(b.allowed, name) })
}

// Mend returns a call that is nearly right as it was meant, so that policy, hooks and people see what will run.
func (b *Box) Mend(name string, input json.RawMessage) (string, json.RawMessage) {
	if !b.Has(name) {
		name = cmp.Or(meant(otherTools, name, b.Has), name)
	}
	at := slices.IndexFunc(b.ready, func(t Tool) bool { return t.Name == name })
	if at < 0 || !b.ready[at].Forgiving {
		return name, input
	}
	input = mend(b.ready[at].Schema, input)
	if patch, ok := patchIn(input); ok && name == "shell" && b.Has("apply_patch") {
		return "apply_patch", json.RawMessage(`{"patch":` + quote(patch) + `}`)
	}
	return name, input
}

// NewBox gathers the tools whose names match a pattern in allowed, or all if it is empty.
func NewBox(ctx context.Context, env *Env, sources []Source, allowed []string) *Box {
	b := &Box{sources: sources, allowed: allowed}
	for _, s := range sources {
		if s.Ready != nil {
			b.ready = b.add(b.ready, s.Ready(ctx, env))
		}
	}
	return b
}

// Selects reports whether a user's list of patterns, in any case, has a tool. An empty list has all.
func Selects(patterns []string, name string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name))
		return ok
	})
}

func (b *Box) add(have, more []Tool) []Tool {
	for _, t := range more {
		taken := slices.ContainsFunc(have, func(o Tool) bool { return o.Name == t.Name })
		if !taken && Selects(b.allowed, t.Name) {
			have = append(have, t)
		}
	}
	return have
}

func (b *Box) all(ctx context.Context, env *Env) []Tool {
	all := slices.Clone(b.ready)
	for _, s := range b.sources {
		if s.Find != nil {
			all = b.add(all, s.Find(ctx, env))
		}
	}
	return all
}

// Offered returns the tools that go into each request.
func (b *Box) Offered() []Spec {
	var specs []Spec
	for _, t := range b.ready {
		if b.offer(t) == Listed {
			specs = append(specs, t.Spec)
		}
	}
	allNamed := len(b.allowed) > 0 && !slices.ContainsFunc(b.allowed, func(pattern string) bool {
		return b.offers[pattern] != Withheld && !slices.ContainsFunc(specs, func(s Spec) bool { return s.Name == pattern })
	})
	if allNamed {
		return specs
	}
	return append(specs, b.finder().Spec, Spec{
		Name: callName, Description: "Call a tool that find_tools described.",
		Schema: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"},"input":{"type":"object"}},"required":["name"]}`),
	})
}

// Unwrap returns the call inside a call to call_tool, and any other as it is.
// Policy, hooks and people then see the tool that really runs.
func Unwrap(name string, input json.RawMessage) (string, json.RawMessage) {
	var inner struct {
		Name             string
		Input, Arguments json.RawMessage
	}
	if name != callName || json.Unmarshal(input, &inner) != nil || inner.Name == "" {
		return name, input
	}
	if input = inner.Input; input == nil {
		input = inner.Arguments
	}
	var quoted string // small models often send the object as a string
	if input == nil || json.Unmarshal(input, &quoted) == nil {
		input = json.RawMessage(cmp.Or(quoted, "{}"))
	}
	return inner.Name, input
}

// Get returns a tool by name, offered or not.
func (b *Box) Get(ctx context.Context, env *Env, name string) (Tool, error) {
	named := func(t Tool) bool { return t.Name == name }
	switch at := slices.IndexFunc(b.ready, named); {
	case name == FindName:
		return b.finder(), nil
	case name == callName:
		return Tool{}, fmt.Errorf(`%s needs the argument "name"`, callName)
	case at >= 0:
		return b.ready[at], nil
	}
	all := b.all(ctx, env)
	if at := slices.IndexFunc(all, named); at >= 0 {
		return all[at], nil
	}
	return Tool{}, fmt.Errorf("there is no tool %.80q; use one that you were offered, or look with %s", name, FindName)
}

type findInput struct {
	Query string `json:"query"`
}

func (b *Box) finder() Tool {
	spec := Spec{
		Name: FindName, Description: "Search for more tools by keyword, such as web, browser, memory, schedules, canvas or an MCP server's name. With no query, list them.",
		Schema: json.RawMessage(`{"type":"object","properties":{"query":{"type":"string"}}}`),
	}
	return New(spec, func(_ context.Context, env *Env, in findInput) (*Action, error) {
		return &Action{Title: in.Query, Kind: Search, Run: func(ctx context.Context, _ effect.Permit, _ io.Writer) (Result, error) {
			rest := slices.DeleteFunc(b.all(ctx, env), func(t Tool) bool { return b.Has(t.Name) && b.offer(t) != OnDemand })
			return Result{Text: describe(rest, in.Query)}, nil
		}}, nil
	})
}

func describe(tools []Tool, query string) string {
	scores := map[string]int{}
	var names []string
	for _, t := range tools {
		names = append(names, t.Name)
		for word := range strings.FieldsSeq(strings.ToLower(query)) {
			word = strings.TrimSuffix(word, "s")
			if strings.Contains(strings.ToLower(t.Name), word) {
				scores[t.Name] += 3
			} else if strings.Contains(strings.ToLower(t.Description), word) {
				scores[t.Name]++
			}
		}
	}
	if len(tools) == 0 {
		return "There are no more tools."
	}
	if len(scores) == 0 {
		return "Search for one of these to see its arguments: " + strings.Join(names, ", ")
	}
	slices.SortStableFunc(tools, func(a, b Tool) int { return scores[b.Name] - scores[a.Name] })
	var out strings.Builder
	for _, t := range tools[:min(len(scores), MaxFound)] {
		fmt.Fprintf(&out, "%s: %s\n%s\n\n", t.Name, t.Description, t.Schema)
	}
	if len(scores) > MaxFound {
		fmt.Fprintf(&out, "%d more match; narrow the query to see them. ", len(scores)-MaxFound)
	}
	return out.String() + "Call one with call_tool."
}
