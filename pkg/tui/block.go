package tui

import (
	"fmt"
	"strings"

	"github.com/gdamore/tcell/v2"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/text"
	"github.com/palyra/palyra/pkg/tui/rich"
)

type kind int

const (
	hiddenBlock kind = iota // it keeps its index, so that the reader keeps their place
	promptBlock
	answerBlock
	thinkingBlock
	toolBlock
	planBlock
	summaryBlock
	noteBlock
)

// foldedPromptRows is how much of a long prompt shows until it is unfolded.
const foldedPromptRows = 12

// attempt names one try at a message of the model.
type attempt struct {
	message string
	number  int32
}

// look is all that a block's layout depends on, beyond the block.
type look struct {
	width             int
	thinking, details bool // these are unfolded
	workspace         string
}

// block is one item of the transcript. It is laid out when it is first seen, and again only after a change.
type block struct {
	kind    kind
	cursor  uint64
	title   string
	body    strings.Builder
	style   tcell.Style // of a note
	attempt attempt
	call    call
	tasks   []*v1.PlanItem
	flipped bool // folded or unfolded against the setting

	look     look
	rows     []rich.Line
	markdown rich.Document
}

func (b *block) touch() { b.look = look{} }

func (b *block) hide() {
	if b != nil {
		b.kind = hiddenBlock
		b.touch()
	}
}

func (b *block) flip() {
	b.flipped = !b.flipped
	b.touch()
}

func (b *block) unfolded(l look) bool {
	if b.kind == thinkingBlock {
		return l.thinking != b.flipped
	}
	return l.details != b.flipped
}

func (b *block) layout(l look) []rich.Line {
	if b.look != l {
		b.look, b.rows = l, b.render(l)
	}
	return b.rows
}

// inset returns how far from the margin the block's rows start. An answer's are
// shifted when painted, so that a long one is not copied for each new piece.
func (b *block) inset() int {
	if b.kind == answerBlock {
		return 2
	}
	return 0
}

var gutter = rich.S(rich.Plain, "  ")

func (b *block) render(l look) []rich.Line {
	body, inner := b.body.String(), l.width-2
	switch b.kind {
	case promptBlock:
		rows := rich.Prose(rich.Bold, strings.TrimSpace(body), inner)
		if !b.unfolded(l) {
			rows = head(rows, foldedPromptRows)
		}
		if b.title != "" {
			rows = append(rows, rich.L(rich.Blue, b.title).Wrap(inner)...)
		}
		return rich.Indent(rich.S(rich.Accent, "┃ "), rows)
	case answerBlock:
		return b.markdown.Layout(body, inner)
	case thinkingBlock:
		if !b.unfolded(l) {
			return []rich.Line{rich.Line{rich.S(rich.Muted, "▸ Thinking  "), rich.S(rich.Muted.Italic(true), text.Line(body, l.width))}.Cut(l.width)}
		}
		return append([]rich.Line{rich.L(rich.Muted, "▾ Thinking")}, rich.Indent(gutter, rich.Prose(rich.Muted.Italic(true), strings.TrimSpace(body), inner))...)
	case summaryBlock:
		if !b.unfolded(l) {
			return []rich.Line{rich.L(rich.Muted, "▸ "+b.title).Cut(l.width)}
		}
		return append([]rich.Line{rich.L(rich.Muted, "▾ "+b.title).Cut(l.width)}, rich.Indent(gutter, rich.Markdown(body, inner))...)
	case toolBlock:
		return b.call.render(body, l, b.unfolded(l))
	case planBlock:
		return renderPlan(b.tasks, inner)
	case noteBlock:
		return rich.Hang(rich.S(b.style, "• "), gutter, rich.Prose(b.style, body, inner))
	}
	return nil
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
