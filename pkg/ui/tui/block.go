package tui

import (
	"fmt"
	"strings"

	"github.com/gdamore/tcell/v2"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/ui/fold"
	"github.com/palyra/palyra/pkg/ui/tui/rich"
)

// foldedPromptRows is how much of a long prompt shows until it is unfolded.
const foldedPromptRows = 12

// look is all that a block's layout depends on, beyond the block.
type look struct {
	width             int
	thinking, details bool // these are unfolded
	workspace         string
}

// block draws one item of the conversation. It is laid out when it is first seen, and again only after a change.
type block struct {
	*fold.Item
	flipped bool // folded or unfolded against the setting

	look     look // of rows
	version  int  // of the item that rows show
	rows     []rich.Line
	markdown rich.Document
}

// shown reports whether the block takes any room. The call of a sub-task shows only as its question.
func (b *block) shown() bool { return !b.Void() && !b.Call.Delegated }

func (b *block) isCall() bool { return b.Kind == fold.Call && b.shown() }

// title returns what the block says beside its text.
func (b *block) title() string {
	if s := b.Summary; s != nil {
		before, after := output.Count(s.TokensBefore), output.Count(s.TokensAfter)
		return fmt.Sprintf("Summarized %d messages · %s → %s tokens", s.SummarizedMessages, before, after)
	}
	return attachmentNames(b.Prompt.GetAttachments())
}

func (b *block) flip() {
	b.flipped = !b.flipped
	b.look = look{}
}

func (b *block) unfolded(l look) bool {
	if b.Kind == fold.Thinking {
		return l.thinking != b.flipped
	}
	return l.details != b.flipped
}

func (b *block) layout(l look) []rich.Line {
	if b.look != l || b.version != b.Version {
		b.look = l
		b.version = b.Version
		b.rows = b.render(l)
	}
	return b.rows
}

// inset returns how far from the margin the block's rows start. An answer's are
// shifted when painted, so that a long one is not copied for each new piece.
func (b *block) inset() int {
	if b.Kind == fold.Answer {
		return 2
	}
	return 0
}

var gutter = rich.S(rich.Plain, "  ")

func (b *block) render(l look) []rich.Line {
	if !b.shown() {
		return nil
	}
	body, inner := b.Text(), l.width-2
	switch b.Kind {
	case fold.Prompt:
		if b.Prompt.GetOrigin().GetAutomatic() {
			if !b.unfolded(l) { // the rest is a call's output, which shows with the call
				body, _, _ = strings.Cut(body, "\n<")
			}
			return renderNote(rich.Muted, body, inner)
		}
		rows := rich.Prose(rich.Bold, strings.TrimSpace(body), inner)
		if !b.unfolded(l) {
			rows = head(rows, foldedPromptRows)
		}
		if title := b.title(); title != "" {
			rows = append(rows, rich.L(rich.Blue, title).Wrap(inner)...)
		}
		return rich.Indent(rich.S(rich.Accent, "┃ "), rows)
	case fold.Answer:
		return b.markdown.Layout(body, inner)
	case fold.Thinking:
		if !b.unfolded(l) {
			return []rich.Line{rich.Line{rich.S(rich.Muted, "▸ Thinking  "), rich.S(rich.Muted.Italic(true), text.Line(body, l.width))}.Cut(l.width)}
		}
		return append([]rich.Line{rich.L(rich.Muted, "▾ Thinking")}, rich.Indent(gutter, rich.Prose(rich.Muted.Italic(true), strings.TrimSpace(body), inner))...)
	case fold.Summary:
		if !b.unfolded(l) {
			return []rich.Line{rich.L(rich.Muted, "▸ "+b.title()).Cut(l.width)}
		}
		return append([]rich.Line{rich.L(rich.Muted, "▾ "+b.title()).Cut(l.width)}, rich.Indent(gutter, rich.Markdown(body, inner))...)
	case fold.Call:
		return call{&b.Call}.render(body, l, b.unfolded(l))
	case fold.Plan:
		return renderPlan(b.Plan.GetItems(), inner)
	}
	return renderNote(b.noteStyle(), body, inner)
}

func (b *block) noteStyle() tcell.Style {
	switch {
	case b.Outcome.GetState() == v1.RunState_RUN_STATE_FAILED:
		return rich.Red
	case b.Outcome.GetGoal().GetMet() && len(b.Outcome.Goal.ChangedTestFiles) == 0:
		return rich.Green
	case b.Kind == fold.Outcome, b.Warning:
		return rich.Amber
	}
	return rich.Muted
}

func renderNote(style tcell.Style, words string, width int) []rich.Line {
	return rich.Hang(rich.S(style, "• "), gutter, rich.Prose(style, words, width))
}

// head keeps about the first n rows, and says how many more there are.
func head(rows []rich.Line, n int) []rich.Line {
	if len(rows) <= n+1 {
		return rows
	}
	return append(rows[:n], rich.L(rich.Muted, fmt.Sprintf("… %d more lines (ctrl+o)", len(rows)-n)))
}

func renderPlan(tasks []*v1.PlanItem, width int) []rich.Line {
	rows, done := []rich.Line{nil}, 0
	for _, task := range tasks {
		mark, style := rich.S(rich.Muted, "  ○ "), rich.Plain
		switch task.Status {
		case v1.PlanStatus_PLAN_STATUS_COMPLETED:
			mark, style, done = rich.S(rich.Green, "  ✓ "), rich.Muted, done+1
		case v1.PlanStatus_PLAN_STATUS_IN_PROGRESS:
			mark, style = rich.S(rich.Accent, "  ● "), rich.Bold
		}
		rows = append(rows, rich.Hang(mark, rich.S(rich.Plain, "    "), rich.Prose(style, task.Text, width-2))...)
	}
	rows[0] = rich.Line{rich.S(rich.Accent, "≡ "), rich.S(rich.Bold, "Plan"), rich.S(rich.Muted, fmt.Sprintf("  %d of %d", done, len(tasks)))}
	return rows
}
