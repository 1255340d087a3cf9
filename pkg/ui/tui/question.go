package tui

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"connectrpc.com/connect"
	"github.com/gdamore/tcell/v2"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/ui/chat"
	"github.com/palyra/palyra/pkg/ui/tui/rich"
)

const (
	// armDelay is how long a question must be in sight, with no typing, before a key can answer it.
	armDelay = 500 * time.Millisecond
	// loneKey is how long an answer waits to see that it is not the start of a word.
	loneKey = 400 * time.Millisecond
)

// question is the approval on the screen. A key answers it only if it cannot
// have been meant for the composer: either Tab moved here, or the composer is
// empty and the key stands alone, with a pause before it and after it.
type question struct {
	scroller
	id      string
	armed   bool
	focused bool            // by Tab
	held    *tcell.EventKey // an answer, unless more typing follows
	sent    bool
}

// pending returns the approval that is on the screen, or nil.
func (a *app) pending() *v1.ToolApprovalRequest {
	request, q := a.talk.Question(), &a.question
	if id := request.GetApprovalId().GetUlid(); id != q.id {
		*q = question{id: id, scroller: scroller{render: func(width int) []rich.Line { return describe(request, a.Chat.Workspace, width) }}}
		a.disarm()
	}
	if q.sent {
		return nil
	}
	return request
}

// disarm starts the pause again, and voids the timers that are running.
func (a *app) disarm() {
	a.keystrokes++
	a.question.armed, a.question.held = false, nil
	if a.question.id != "" {
		a.unlessTyping(armDelay, func() { a.question.armed = true })
	}
}

func (a *app) unlessTyping(d time.Duration, f func()) {
	then := a.keystrokes
	a.after(d, func() {
		if a.pending(); a.keystrokes == then {
			f()
		}
	})
}

func (a *app) listening() bool { return a.question.focused || a.question.armed && a.composer.empty() }

// actionFor returns what a key does to a request, or nil.
func (a *app) actionFor(request *v1.ToolApprovalRequest, e *tcell.EventKey) func() {
	allow := func(scope v1.GrantScope) func() {
		return func() { a.decide(&v1.ToolApprovalResponse{ApprovalId: request.ApprovalId, Allow: true, Scope: scope}) }
	}
	switch r, lasting := e.Rune(), len(request.GrantRules) > 0; {
	case !isPlainRune(e):
		return nil
	case request.Question != nil:
		return a.consultAction(request, r)
	case r == 'y':
		return allow(v1.GrantScope_GRANT_SCOPE_ONCE)
	case r == 's' && lasting:
		return allow(v1.GrantScope_GRANT_SCOPE_SESSION)
	case r == 'a' && lasting:
		return allow(v1.GrantScope_GRANT_SCOPE_WORKSPACE)
	}
	return a.refusal(request, e.Rune())
}

// questionKey reports whether the question took a key.
func (a *app) questionKey(e *tcell.EventKey) bool {
	request, q := a.pending(), &a.question
	if request == nil {
		return false
	}
	answer := a.actionFor(request, e)
	switch held := q.held; {
	case held != nil && e.Key() == tcell.KeyEnter:
		a.actionFor(request, held)()
	case held != nil:
		a.releaseKey()
		return false
	case e.Key() == tcell.KeyTab:
		q.focused = !q.focused
	case answer != nil && q.focused:
		answer()
	case answer != nil && a.listening():
		q.held = e
		a.unlessTyping(loneKey, answer)
	case len(q.rows) > q.height && (q.focused || a.composer.empty()) && q.navigate(e):
	default:
		q.focused = false
		a.disarm()
		return false
	}
	return true
}

// releaseKey gives the composer a key that turned out to start a word.
func (a *app) releaseKey() {
	if held := a.question.held; held != nil {
		a.composer.key(held)
	}
	a.question.focused = false
	a.disarm()
}

func (a *app) decide(answer *v1.ToolApprovalResponse) {
	a.disarm()
	a.question.sent = true
	a.ask(func(ctx context.Context, c *chat.Chat) (func(), error) {
		_, err := c.Client.Approvals().DecideApproval(ctx, answer)
		if err == nil || connect.CodeOf(err) == connect.CodeFailedPrecondition { // another client was first
			return nil, err
		}
		return func() { a.question.sent, a.question.focused = false, false }, err
	})
}

// describe returns all of a call, why it asks, and the rules that a lasting answer would save.
func describe(request *v1.ToolApprovalRequest, workspace string, width int) (rows []rich.Line) {
	if request.Question != nil {
		return consultation(request.Question, width)
	}
	call := request.Proposal
	input := call.GetInput().AsMap()
	switch {
	case call.GetCommand() != "":
		rows = rich.Hang(rich.S(rich.Muted, "$ "), gutter, rich.Code("sh", call.Command, width-2))
		delete(input, "command")
	case len(call.GetDiffs()) > 0:
		rows, input = diffRows(call.Diffs, workspace, width, true), nil
	}
	for _, name := range slices.Sorted(maps.Keys(input)) {
		value, isText := input[name].(string)
		if !isText {
			encoded, _ := json.Marshal(input[name]) // it came from JSON
			value = string(encoded)
		}
		rows = append(rows, rich.Indent(gutter, append(rich.L(rich.Blue, name+": "), rich.S(rich.Plain, value)).Break(width-2))...)
	}
	rows = append(rows, nil)
	field := func(name, value string) {
		rows = append(rows, rich.Hang(rich.S(rich.Muted, name), rich.S(rich.Plain, "      "), rich.Prose(rich.Plain, value, width-6))...)
	}
	field("Why   ", request.Reason)
	for _, rule := range request.GrantRules {
		field("Rule  ", rule)
	}
	return rows
}

// drawQuestion takes its rows from the bottom of rest.
func (a *app) drawQuestion(screen tcell.Screen, rest *rect) {
	request, q := a.pending(), &a.question
	if request == nil {
		return
	}
	style, title := rich.Amber, rich.L(rich.Bold, "Allow "+request.Proposal.GetTool()+"?")
	if request.Risk == v1.Risk_RISK_HIGH {
		style, title = rich.Red, append(title, rich.S(rich.Red, "  "+output.Word(request.Risk)+" risk"))
	}
	foot := hints("y", "once", "s", "this session", "a", output.Always(request), "n", "deny", "r", "say why not")
	if foot.Width() > rest.width-6 {
		foot = hints("y", "once", "s", "this session", "a", output.Always(request), "n", "deny")
	}
	if request.Question != nil {
		style = rich.Accent
		title, foot = consultFrame(request.Question)
	}
	switch {
	case request.Question != nil && !a.composer.empty() && !q.focused:
		foot = hints("enter", "send")
	case !a.listening():
		foot = hints("tab", "to answer")
	case request.Question != nil:
	case len(request.GrantRules) == 0:
		foot = hints("y", "once", "n", "deny", "r", "say why not")
	case foot.Width() > rest.width-6:
		foot = hints("y", "yes", "s", "session", "a", "always", "n", "no")
	}
	if q.focused {
		screen.HideCursor()
	}
	q.drawIn(screen, rest.takeBottom(q.layout(rest.width-4)+2), style, title, foot)
}
