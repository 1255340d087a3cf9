package tui

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/chat"
	"github.com/palyra/palyra/pkg/output"
	"github.com/palyra/palyra/pkg/text"
	"github.com/palyra/palyra/pkg/tui/rich"
)

const (
	foldedOutputRows = 5
	foldedDiffRows   = 16
	// liveOutputBytes is how much of a running command's output is laid out, from its end.
	liveOutputBytes = 8 << 10
)

// call is a tool's execution, as far as it has got.
type call struct {
	proposal *v1.ToolProposal
	started  bool
	result   *v1.ToolResult
}

func (c *call) render(out string, l look, unfolded bool) []rich.Line {
	if c.result.GetTool() == "plan" && !c.result.Failed {
		return nil // the plan itself is shown
	}
	width := l.width - 4
	var rows []rich.Line
	if command := c.proposal.GetCommand(); unfolded && (strings.Contains(command, "\n") || len(command) > width/2) {
		rows = rich.Code("sh", command, width)
	}
	switch kind := c.proposal.GetKind(); {
	case len(c.result.GetDiffs()) > 0:
		if rows = append(rows, diffRows(c.result.Diffs, l.workspace, width, len(c.result.Diffs) > 1)...); !unfolded {
			rows = head(rows, foldedDiffRows)
		}
	case unfolded && c.result != nil:
		rows = append(rows, outputRows(out, width)...)
	case c.result == nil || c.result.Failed || kind == v1.ToolKind_TOOL_KIND_EXECUTE:
		rows = append(rows, tail(out, width, unfolded)...)
	}
	if link := c.result.GetLink(); link != "" {
		rows = append(rows, rich.L(rich.Blue.Underline(true), link).Break(width)...)
	}
	return append([]rich.Line{c.heading(l)}, rich.Indent(rich.S(rich.Faint, "  │ "), rows)...)
}

func (c *call) heading(l look) rich.Line {
	mark := rich.S(rich.Muted, "○ ")
	switch {
	case c.result.GetFailed() || c.result.GetExitCode() != 0:
		mark = rich.S(rich.Red, "✗ ")
	case c.result != nil:
		mark = rich.S(rich.Green, "✓ ")
	case c.started:
		mark = rich.S(rich.Accent, "● ")
	}
	var facts rich.Line
	for _, diff := range c.result.GetDiffs()[:min(1, len(c.result.GetDiffs()))] {
		facts = diffCounts(diff)
	}
	if code := c.result.GetExitCode(); code != 0 {
		facts = append(facts, rich.S(rich.Red, fmt.Sprintf("  exit %d", code)))
	}
	if took := c.result.GetDuration(); took.AsDuration() >= time.Millisecond {
		facts = append(facts, rich.S(rich.Muted, "  "+output.Duration(took.AsDuration())))
	}
	subject := text.Line(chat.Relative(l.workspace, c.proposal.GetTitle()), l.width)
	name := rich.Line{mark, rich.S(rich.Bold, cmp.Or(c.proposal.GetTool(), c.result.GetTool())), rich.S(rich.Plain, "  "+subject)}
	return append(name.Cut(l.width-facts.Width()), facts...)
}

func diffCounts(diff *v1.FileDiff) rich.Line {
	return rich.Line{rich.S(rich.Green, fmt.Sprintf("  +%d", diff.GetAdded())), rich.S(rich.Red, fmt.Sprintf(" −%d", diff.GetRemoved()))}
}

func diffRows(diffs []*v1.FileDiff, workspace string, width int, named bool) (rows []rich.Line) {
	for _, diff := range diffs {
		if named {
			rows = append(rows, append(rich.L(rich.Bold, chat.Relative(workspace, diff.Path)), diffCounts(diff)...).Break(width)...)
		}
		hunks := diff.Unified
		if i := strings.Index(hunks, "\n@@"); i >= 0 && strings.HasPrefix(hunks, "--- ") {
			hunks = hunks[i+1:]
		}
		rows = append(rows, rich.Code("diff", hunks, width)...)
	}
	return rows
}

func outputRows(out string, width int) (rows []rich.Line) {
	for row := range strings.Lines(strings.TrimRight(out, "\r\n")) {
		rows = append(rows, rich.L(rich.Muted, strings.TrimRight(row, "\r\n")).Break(width)...)
	}
	return rows
}

// tail returns the end of some output, and says how many lines come before.
func tail(out string, width int, unfolded bool) []rich.Line {
	end := text.Tail(out, liveOutputBytes)
	rows := outputRows(end, width)
	earlier := strings.Count(out[:len(out)-len(end)], "\n")
	if !unfolded && len(rows) > foldedOutputRows+1 {
		earlier, rows = earlier+len(rows)-foldedOutputRows, rows[len(rows)-foldedOutputRows:]
	}
	if earlier == 0 {
		return rows
	}
	return append([]rich.Line{rich.L(rich.Muted, fmt.Sprintf("… %d earlier lines (ctrl+o)", earlier))}, rows...)
}
