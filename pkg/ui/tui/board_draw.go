package tui

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gdamore/tcell/v2"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/ui/chat"
	"github.com/palyra/palyra/pkg/ui/fold"
	"github.com/palyra/palyra/pkg/ui/tui/rich"
)

func (b *board) draw(screen tcell.Screen, within rect) {
	inside := within.frame(screen, rich.Accent, rich.L(rich.Bold, "Status"), b.hints())
	note := rich.Markdown(b.note, inside.width)
	inside.takeBottom(min(len(note), 3)).paint(screen, note)
	if len(b.items) == 0 {
		if b.loaded {
			inside.paint(screen, rich.Prose(rich.Muted, "Nothing is running, and nothing waits for you.", inside.width))
		}
		return
	}
	list := inside.takeTop(1 + min(len(b.items), max(3, inside.height/2)))
	b.top = keepInView(b.top, b.selected, len(b.items), list.height-1)
	list.paint(screen, b.table(list.width, list.height-1))
	inside.takeTop(1).paint(screen, []rich.Line{rich.L(rich.Faint, strings.Repeat("─", inside.width))})
	details := details(b.current(), inside.width)
	inside.paint(screen, details)
	if asked := b.current().Approval.GetApprovalId().GetUlid(); len(details) > inside.height {
		b.asked = ""
	} else if asked != b.asked {
		b.asked = asked
		b.since = time.Now()
	}
}

func (b *board) hints() rich.Line {
	it := b.current()
	if it == nil {
		return hints("esc", "close")
	}
	pairs := []string{"enter", "open"}
	if it.Approval != nil {
		pairs = append(pairs, "y", "allow", "n", "deny")
	}
	pairs = append(pairs, "d", "diff")
	if it.Session.Worktree != nil && it.Stage == v1.WorkStage_WORK_STAGE_FINISHED {
		pairs = append(pairs, "a", "apply")
	}
	return hints(append(pairs, "x", "discard", "esc", "close")...)
}

// A column is left out if it is empty in every row. In a narrow window, so are those of the lowest rank.
type column struct {
	heading string
	rank    int
	cell    func(*v1.WorkItem) string
	width   int
}

func (b *board) columns(width int) []column {
	const leastName = 24
	attempt := func(it *v1.WorkItem, cell string) string {
		if it.Session.AttemptGroupId == nil {
			return ""
		}
		return cell
	}
	all := []column{
		{heading: "model", rank: 4, cell: func(it *v1.WorkItem) string { return attempt(it, path.Base(it.Run.GetModel())) }},
		{heading: "branch", rank: 2, cell: func(it *v1.WorkItem) string { return it.Branch }},
		{heading: "changes", rank: 6, cell: func(it *v1.WorkItem) string { return output.DiffSize(it.Diff) }},
		{heading: "check", rank: 5, cell: func(it *v1.WorkItem) string { return output.Check(it.Run.GetGoal()) }},
		{heading: "cost", rank: 3, cell: func(it *v1.WorkItem) string { return strings.TrimPrefix(output.Cost(it.Session.Usage), "cost ") }},
		{heading: "time", rank: 1, cell: func(it *v1.WorkItem) string { return output.Took(it.Run) }},
	}
	used := 0
	for i := range all {
		for _, it := range b.items {
			if cell := all[i].cell(it); cell != "" {
				all[i].width = max(all[i].width, min(rich.Width(cell), 24)+2, len(all[i].heading)+2)
			}
		}
		used += all[i].width
	}
	for rank := 1; rank <= len(all) && width-used < stageWidth+leastName; rank++ {
		dropped := &all[slices.IndexFunc(all, func(c column) bool { return c.rank == rank })]
		used -= dropped.width
		dropped.width = 0
	}
	all = slices.DeleteFunc(all, func(c column) bool { return c.width == 0 })
	name := column{heading: "session", width: max(2, width-used-stageWidth), cell: func(it *v1.WorkItem) string { return chat.Name(it.Session) }}
	return append([]column{name}, all...)
}

const stageWidth = 12

func (b *board) table(width, height int) []rich.Line {
	columns := b.columns(width)
	row := func(lead rich.Line, style tcell.Style, cell func(column) string) rich.Line {
		line := lead.Pad(style, stageWidth)
		for _, c := range columns {
			line = append(line, rich.L(style, text.Line(cell(c), c.width+1)).Cut(c.width-2).Pad(style, c.width)...)
		}
		return line
	}
	rows := []rich.Line{row(nil, rich.Muted, func(c column) string { return c.heading })}
	for i := b.top; i < min(len(b.items), b.top+height); i++ {
		it, style := b.items[i], rich.Plain
		lead := rich.Line{stateMark(it.Run.GetState()), rich.S(rich.Plain, output.Stage(it))}
		if it.Stage == v1.WorkStage_WORK_STAGE_WAITING {
			lead[0] = stateMark(v1.RunState_RUN_STATE_PARKED)
		}
		if i == b.selected {
			style = rich.Chosen
			lead = rich.L(style, lead.String())
		}
		rows = append(rows, row(lead, style, func(c column) string { return c.cell(it) }))
	}
	return rows
}

func stateMark(state v1.RunState) rich.Span {
	switch {
	case state == v1.RunState_RUN_STATE_RUNNING:
		return rich.S(rich.Accent, "● ")
	case fold.NeedsPerson(state):
		return rich.S(rich.Amber, "? ")
	case state == v1.RunState_RUN_STATE_DONE:
		return rich.S(rich.Green, "✓ ")
	case client.Ended(state):
		return rich.S(rich.Red, "✗ ")
	}
	return rich.S(rich.Muted, "○ ")
}

// details shows what the user needs to decide about an item: its question, or else how it ended.
func details(it *v1.WorkItem, width int) []rich.Line {
	where := shortPath(output.Project(it.Session))
	if it.Session.Worktree != nil {
		where = "a copy of " + where
	}
	parts := []part{{4, rich.L(rich.Muted, where)}, {2, rich.L(rich.Muted, it.Branch)}, {1, rich.L(rich.Muted, output.Model(it.Run.GetModel()))}}
	if it.OpenSubtasks > 0 {
		parts = append(parts, part{3, rich.L(rich.Muted, fmt.Sprintf("sub-tasks open: %d", it.OpenSubtasks))})
	}
	rows := []rich.Line{joined(parts, width)}
	if q := it.Approval; q != nil {
		rows = append(rows, rich.Line{rich.S(rich.Amber.Bold(true), "Asks: "), rich.S(rich.Bold, q.Proposal.GetTool())})
		return append(rows, describe(q, it.Session.Workspace, width)...)
	}
	if message := it.Run.GetMessage(); message != "" {
		rows = append(rows, rich.Prose(rich.Amber, message, width)...)
	}
	if goal := it.Run.GetGoal(); goal.GetRounds() > 0 {
		rows = append(rows, rich.Prose(rich.Plain, fold.GoalNote(goal), width)...)
		rows = append(rows, rich.Indent(rich.S(rich.Faint, "│ "), tail(goal.Output, width-2, true))...)
	}
	return rows
}
