package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/chat"
	"github.com/palyra/palyra/pkg/ui/fold"
	"github.com/palyra/palyra/pkg/ui/tui/rich"
)

const (
	foldedOutputRows = 5
	foldedDiffRows   = 16
	// liveOutputBytes is how much of a running command's output is laid out, from its end.
	liveOutputBytes = 8 << 10
)

// call draws a call of a tool, as far as it has got.
type call struct{ *fold.ToolCall }

func (c call) render(out string, l look, unfolded bool) []rich.Line {
	if c.Result.GetTool() == "plan" && !c.Result.Failed {
		return nil // the plan itself is shown
	}
	width := l.width - 4
	var rows []rich.Line
	if command := c.Proposal.GetCommand(); unfolded && (strings.Contains(command, "\n") || len(command) > width/2) {
		rows = rich.Code("sh", command, width)
	}
	switch kind := c.Proposal.GetKind(); {
	case len(c.Result.GetDiffs()) > 0:
		if rows = append(rows, diffRows(c.Result.Diffs, l.workspace, width, len(c.Result.Diffs) > 1)...); !unfolded {
			rows = head(rows, foldedDiffRows)
		}
	case c.Tool() == "submit_plan" && c.Result != nil:
		rows = append(rich.Markdown(c.Proposal.GetInput().GetFields()["plan"].GetStringValue(), width), head(outputRows(out, width), foldedOutputRows)...)
	case (unfolded || c.Tool() == "ask_user") && c.Result != nil:
		rows = append(rows, outputRows(out, width)...)
	case c.Result == nil || c.Result.Failed || kind == v1.ToolKind_TOOL_KIND_EXECUTE:
		rows = append(rows, tail(out, width, unfolded)...)
	}
	if link := c.Result.GetLink(); link != "" {
		rows = append(rows, rich.L(rich.Blue.Underline(true), link).Break(width)...)
	}
	return slices.Concat([]rich.Line{c.heading(l)}, c.tree(l.width), rich.Indent(rich.S(rich.Faint, "  │ "), rows))
}

// tree draws the sub-tasks of a call. The heading names the first, so that has a row only for what it is doing.
func (c call) tree(width int) (rows []rich.Line) {
	for _, s := range c.Subtasks {
		lead := rich.S(rich.Faint, strings.Repeat("  ", max(1, s.Depth))+"└ ")
		switch {
		case s.Depth > 0:
			name := rich.L(rich.Plain, s.Name()).Cut(width / 2)
			rows = append(rows, slices.Concat(rich.Line{lead, stateMark(s.State)}, name, rich.L(rich.Muted, "  "+s.Status())).Cut(width))
		case !client.Ended(s.State) && len(c.Subtasks) == 1:
			rows = append(rows, rich.Line{lead, rich.S(rich.Muted, s.Status())}.Cut(width))
		}
	}
	return rows
}

func (c call) heading(l look) rich.Line {
	mark := rich.S(rich.Muted, "○ ")
	switch c.State() {
	case fold.Failed:
		mark = rich.S(rich.Red, "✗ ")
	case fold.Succeeded:
		mark = rich.S(rich.Green, "✓ ")
	case fold.Running:
		mark = rich.S(rich.Accent, "● ")
	}
	name := c.Name()
	if len(c.Subtasks) > 0 {
		mark = stateMark(c.Subtasks[0].State)
		name = cmp.Or(c.Subtasks[0].Role, name)
	}
	var facts rich.Line
	for _, diff := range c.Result.GetDiffs()[:min(1, len(c.Result.GetDiffs()))] {
		facts = diffCounts(diff)
	}
	if code := c.Result.GetExitCode(); code != 0 {
		facts = append(facts, rich.S(rich.Red, fmt.Sprintf("  exit %d", code)))
	}
	if took := c.Took(); took >= time.Millisecond {
		facts = append(facts, rich.S(rich.Muted, "  "+output.Duration(took)))
	}
	subject := text.Line(chat.Relative(l.workspace, c.Proposal.GetTitle()), l.width)
	heading := rich.Line{mark, rich.S(rich.Bold, name), rich.S(rich.Plain, "  "+subject)}
	return append(heading.Cut(l.width-facts.Width()), facts...)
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
