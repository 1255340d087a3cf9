package acp

import (
	"cmp"
	"strconv"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/output"
	"github.com/palyra/palyra/pkg/text"
)

// liveBytes is how much of a running call's output is shown. Each update repeats it all.
const liveBytes = 8 << 10

// call is a tool call that the editor has been shown.
type call struct {
	output string
	// delegated marks a sub-task's call, of which only the question and its answer are seen.
	delegated bool
}

func callID(id *v1.CanonicalId) sdk.ToolCallId { return sdk.ToolCallId(id.GetUlid()) }

// describe returns a call as the editor shows it.
func describe(p *v1.ToolProposal) *sdk.SessionUpdateToolCall {
	c := sdk.StartToolCall(callID(p.GetCallId()), strings.TrimSpace(p.GetTool()+" "+p.GetTitle())).ToolCall
	c.Kind, c.Status = sdk.ToolKind(cmp.Or(output.Word(p.GetKind()), "other")), sdk.ToolCallStatusPending
	if p.GetCommand() != "" {
		c.Title = p.GetCommand()
	}
	if p.GetInput() != nil {
		c.RawInput, _ = p.GetInput().MarshalJSON() // it came from JSON
	}
	for _, path := range p.GetPaths() {
		location := sdk.ToolCallLocation{Path: path}
		for _, d := range p.GetDiffs() {
			if all := hunks(d.Unified); d.Path == path && len(all) > 0 {
				location.Line = &all[0].line
			}
		}
		c.Locations = append(c.Locations, location)
	}
	c.Content = diffs(p.GetDiffs())
	return c
}

func (v *view) proposed(p *v1.ToolProposal) {
	v.calls[p.GetCallId().GetUlid()] = &call{}
	v.s.send(sdk.SessionUpdate{ToolCall: describe(p)})
}

func (v *view) asked(q *v1.ToolApprovalRequest) {
	v.question = q
	if id := q.GetProposal().GetCallId().GetUlid(); v.calls[id] == nil {
		v.proposed(q.Proposal)
		v.calls[id].delegated = true
	}
}

func (v *view) decided(d *v1.ToolDecision) {
	if c := v.calls[d.CallId.GetUlid()]; c != nil && c.delegated {
		v.ended(&v1.ToolResult{CallId: d.CallId, Failed: !d.Allowed, Text: d.Reason})
	}
}

func (v *view) printed(o *v1.ToolOutput) {
	if c := v.calls[o.CallId.GetUlid()]; c != nil {
		c.output = text.Tail(c.output+o.Text, liveBytes)
		v.s.send(sdk.UpdateToolCall(callID(o.CallId), sdk.WithUpdateContent([]sdk.ToolCallContent{verbatim(c.output)})))
	}
}

func (v *view) ended(r *v1.ToolResult) {
	if v.calls[r.CallId.GetUlid()] == nil {
		v.proposed(&v1.ToolProposal{CallId: r.CallId, Tool: r.Tool})
	}
	delete(v.calls, r.CallId.GetUlid())
	status, content := sdk.ToolCallStatusCompleted, diffs(r.Diffs)
	if r.Failed || r.GetExitCode() != 0 {
		status = sdk.ToolCallStatusFailed
	}
	if len(content) == 0 && r.Text != "" {
		content = append(content, verbatim(r.Text))
	}
	if r.Link != "" {
		content = append(content, sdk.ToolContent(sdk.ResourceLinkBlock(r.Link, r.Link)))
	}
	v.s.send(sdk.UpdateToolCall(callID(r.CallId), sdk.WithUpdateStatus(status), sdk.WithUpdateContent(content)))
}

// verbatim fences text, which editors would otherwise draw as Markdown.
func verbatim(words string) sdk.ToolCallContent {
	return sdk.ToolContent(sdk.TextBlock(text.Fenced("", words)))
}

// diffs gives each hunk as a diff of its own, since events don't hold whole files.
func diffs(all []*v1.FileDiff) []sdk.ToolCallContent {
	content := []sdk.ToolCallContent{}
	for _, d := range all {
		for _, h := range hunks(d.Unified) {
			if d.Created {
				content = append(content, sdk.ToolDiffContent(d.Path, h.after))
			} else {
				content = append(content, sdk.ToolDiffContent(d.Path, h.after, h.before))
			}
		}
	}
	return content
}

// hunk is part of a file before and after a change.
type hunk struct {
	line          int64 // where it starts in the new file
	before, after string
}

func hunks(unified string) (all []hunk) {
	for _, block := range strings.Split("\n"+unified, "\n@@ ")[1:] {
		heading, body, _ := strings.Cut(block, "\n")
		_, start, _ := strings.Cut(heading, "+")
		start, _, _ = strings.Cut(strings.ReplaceAll(start, ",", " "), " ")
		line, _ := strconv.ParseInt(start, 10, 32)
		var before, after strings.Builder
		rows := strings.Split(body, "\n")
		for i, row := range rows {
			end := "\n"
			if i+1 < len(rows) && strings.HasPrefix(rows[i+1], `\`) { // "No newline at end of file"
				end = ""
			}
			if strings.HasPrefix(row, " ") || strings.HasPrefix(row, "-") {
				before.WriteString(row[1:] + end)
			}
			if strings.HasPrefix(row, " ") || strings.HasPrefix(row, "+") {
				after.WriteString(row[1:] + end)
			}
		}
		all = append(all, hunk{max(line, 1), before.String(), after.String()})
	}
	return all
}
