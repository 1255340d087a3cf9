package tui

import (
	"fmt"
	"strconv"

	"github.com/gdamore/tcell/v2"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/ui/chat"
	"github.com/palyra/palyra/pkg/ui/tui/rich"
)

// This file has the model's own questions and plans. They come as approvals do, and keys answer them as warily.

// consultation returns the rows of a question or a plan.
func consultation(q *v1.Question, width int) []rich.Line {
	rows := rich.Markdown(q.Text, width)
	if len(q.Choices) > 0 {
		rows = append(rows, nil)
	}
	for i, choice := range q.Choices {
		rows = append(rows, rich.Hang(rich.S(rich.Accent, fmt.Sprintf("%d  ", i+1)), rich.S(rich.Plain, "   "), rich.Prose(rich.Plain, choice, width-3))...)
	}
	return rows
}

// consultFrame returns the title of a question or a plan, and the keys that answer it.
func consultFrame(q *v1.Question) (title, foot rich.Line) {
	switch {
	case q.Plan:
		return rich.L(rich.Bold, "Go ahead with this plan?"), hints("y", "accept", "e", "edit", "n", "reject", "r", "say why not")
	case len(q.Choices) > 0:
		return rich.L(rich.Bold, "A question for you"), hints("1-"+strconv.Itoa(len(q.Choices)), "choose", "enter", "send your own answer")
	}
	return rich.L(rich.Bold, "A question for you"), hints("enter", "send your answer")
}

// consultAction returns what a key does to a question or a plan, or nil.
func (a *app) consultAction(request *v1.ToolApprovalRequest, key rune) func() {
	q := request.Question
	accept := func(answer string) func() {
		return func() {
			a.decide(&v1.ToolApprovalResponse{ApprovalId: request.ApprovalId, Allow: true, Answer: answer})
		}
	}
	switch choice := int(key - '1'); {
	case choice >= 0 && choice < len(q.Choices):
		return accept(q.Choices[choice])
	case !q.Plan:
		return nil
	case key == 'y':
		return func() {
			a.Chat.Mode = 0 // or the next prompt would plan again
			accept("")()
		}
	case key == 'e':
		return func() { a.begin("/answer\n" + q.Text) }
	}
	return a.refusal(request, key)
}

// refusal returns what the keys that say no do.
func (a *app) refusal(request *v1.ToolApprovalRequest, key rune) func() {
	switch key {
	case 'n':
		return func() { a.decide(&v1.ToolApprovalResponse{ApprovalId: request.ApprovalId}) }
	case 'r':
		return func() { a.begin("/deny ") }
	}
	return nil
}

// begin starts a command in the composer, for the user to finish. What was typed there stays in the history.
func (a *app) begin(command string) {
	if !a.composer.empty() {
		a.composer.take()
	}
	a.question.focused = false
	a.disarm()
	a.composer.setText(command)
}

// reply takes what was typed as the answer to the model's question, or as what is wrong with its plan. It
// reports whether there was one. A prompt would only queue behind the run that waits.
func (a *app) reply() bool {
	q := a.pending().GetQuestion()
	if q == nil {
		return false
	}
	cmd, _, _ := chat.Parse("/answer")
	if q.Plan {
		cmd, _, _ = chat.Parse("/deny")
	}
	typed := a.composer.take()
	a.perform(cmd, typed, typed)
	return true
}

func isPlainRune(e *tcell.EventKey) bool { return e.Key() == tcell.KeyRune && e.Modifiers() == 0 }
