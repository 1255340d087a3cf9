package gate

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/safety/policy"
	"github.com/palyra/palyra/pkg/tool"
)

const maxTitleRunes = 200

// clean is what all text goes through on its way from a call into an event.
func (g *Gate) clean(s string) string { return text.Valid(g.Redactor.String(s)) }

// propose returns the event that shows a call, unless one was recorded before.
// The action is nil for a call that is not valid.
func (g *Gate) propose(c call, action *tool.Action) []*v1.RunStreamEvent {
	if c.Asked != nil || c.Decision != nil || c.Start != nil {
		return nil
	}
	return []*v1.RunStreamEvent{{Event: &v1.RunStreamEvent_ToolProposal{ToolProposal: g.proposal(c, action)}}}
}

func (g *Gate) proposal(c call, action *tool.Action) *v1.ToolProposal {
	p := &v1.ToolProposal{CallId: c.Id, Tool: text.Line(g.clean(c.name), maxTitleRunes), Input: new(structpb.Struct), Purpose: c.Purpose}
	if p.Input.UnmarshalJSON(g.Redactor.JSON(c.input)) != nil {
		p.Input = nil
	}
	if action == nil {
		return p
	}
	p.Title, p.Diffs = text.Line(g.clean(action.Title), maxTitleRunes), g.diffs(action.Diffs)
	p.Kind = v1.ToolKind(v1.ToolKind_value["TOOL_KIND_"+strings.ToUpper(string(action.Kind))])
	for _, path := range slices.Concat(action.Effects.Writes, action.Effects.Reads) {
		if path = g.clean(path); len(p.Paths) == 0 || p.Paths[0] != path {
			p.Paths = append(p.Paths, path)
		}
	}
	if action.Effects.Command != nil {
		p.Command = g.clean(action.Effects.Command.Line)
	}
	return p
}

func (g *Gate) diffs(diffs []tool.Diff) []*v1.FileDiff {
	var all []*v1.FileDiff
	for _, d := range diffs {
		all = append(all, g.Diff(d))
	}
	return all
}

// Diff returns a diff for clients, with its secrets masked.
func (g *Gate) Diff(d tool.Diff) *v1.FileDiff {
	return &v1.FileDiff{Path: g.clean(d.Path), Unified: g.clean(d.Unified), Added: int32(d.Added), Removed: int32(d.Removed), Created: d.Created}
}

func (g *Gate) decision(c call, d policy.Decision) *v1.RunStreamEvent {
	return &v1.RunStreamEvent{Event: &v1.RunStreamEvent_ToolDecision{ToolDecision: &v1.ToolDecision{
		CallId: c.Id, Allowed: d.Verdict == policy.Allowed, Rule: g.clean(d.Rule), Reason: g.clean(d.Reason),
	}}}
}

func (g *Gate) failure(c call, why string) *v1.RunStreamEvent {
	return &v1.RunStreamEvent{Event: &v1.RunStreamEvent_ToolResult{ToolResult: &v1.ToolResult{
		CallId: c.Id, Tool: text.Line(g.clean(c.name), maxTitleRunes), Text: text.Clip(g.clean(why), MaxResultBytes), Failed: true,
		Aside: c.Purpose != "",
	}}}
}

// Risk returns a risk for clients.
func Risk(r policy.Risk) v1.Risk { return v1.Risk(v1.Risk_value["RISK_"+strings.ToUpper(string(r))]) }

// Warning returns an event that warns the user.
func Warning(message string) *v1.RunStreamEvent {
	return &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Log{Log: &v1.LogMessage{Level: v1.LogLevel_LOG_LEVEL_WARNING, Text: message}}}
}

func isDecision(e *v1.RunStreamEvent) bool { return e.GetToolDecision() != nil }
