package acp

import (
	"cmp"
	"strconv"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/ui/fold"
)

// liveBytes is how much of a running call's output is shown. Each update repeats it all.
const liveBytes = 8 << 10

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

func (v *view) showCall(change fold.Change) {
	call := &change.Item.Call
	switch id := callID(call.ID); change.What {
	case fold.Added:
		proposal := cmp.Or(call.Proposal, &v1.ToolProposal{CallId: call.ID, Tool: call.Tool()})
		v.s.send(sdk.SessionUpdate{ToolCall: describe(proposal)})
	case fold.Started:
		v.s.send(sdk.UpdateToolCall(id, sdk.WithUpdateStatus(sdk.ToolCallStatusInProgress)))
	case fold.Grew:
		latest := verbatim(text.Tail(change.Item.Text(), liveBytes))
		v.s.send(sdk.UpdateToolCall(id, sdk.WithUpdateContent([]sdk.ToolCallContent{latest})))
	case fold.Finished:
		v.finished(call)
	case fold.SubtaskChanged:
		var tree strings.Builder
		for _, s := range call.Subtasks {
			tree.WriteString(s.Line() + "\n")
		}
		v.s.send(sdk.UpdateToolCall(id, sdk.WithUpdateContent([]sdk.ToolCallContent{verbatim(tree.String())})))
	}
}

func (v *view) finished(call *fold.ToolCall) {
	r := call.Result
	status := sdk.ToolCallStatusCompleted
	if call.State() == fold.Failed {
		status = sdk.ToolCallStatusFailed
	}
	content := diffs(r.Diffs)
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
