package channel

import (
	"context"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/safety/approval"
)

// howToReply returns what a chat is told below a question that words can answer.
func howToReply(q *v1.Question) string {
	switch {
	case q == nil:
		return ""
	case q.Plan:
		return "\n\n*To have the plan changed, reply to this message.*"
	}
	return "\n\n*To answer in your own words, reply to this message.*"
}

// readAsAnswer sets a message's Response if the model waits for these words. They answer
// its question, or send its plan back with what to change. Words never allow a call.
func (l *line) readAsAnswer(ctx context.Context, m *heard) {
	if m.isCommand() || m.Text == "" || m.Problem != "" || len(m.Files) > 0 {
		return
	}
	a := l.repliedTo(ctx, m)
	if a != nil && a.Request.Question == nil {
		m.Problem = "Words neither allow nor deny a call. Use the buttons under the question."
		return
	}
	if a == nil && len(m.Quotes) == 0 {
		a = l.waitingIn(ctx, m)
	}
	switch q := a.GetRequest().GetQuestion(); {
	case q == nil:
	case q.Plan:
		m.Response = &v1.ToolApprovalResponse{ApprovalId: a.Id, Reason: text.Head(m.Text, approval.MaxReasonBytes)}
	default:
		m.Response = &v1.ToolApprovalResponse{ApprovalId: a.Id, Allow: true, Answer: m.Text}
	}
}

// repliedTo returns the open question that a message replies to, if its sender could press that question's buttons.
func (l *line) repliedTo(ctx context.Context, m *heard) *v1.ApprovalRecord {
	asked, button, _ := l.findButton(ctx, m.ReplyKey) // without it, the message is a prompt that quotes the question
	if button == nil || asked.Chat != m.Chat || asked.Person != m.Person.Key {
		return nil
	}
	a, _ := approval.Find(l.cfg.DB, ids.Of(button.Response.ApprovalId))
	if a.GetState() != v1.ApprovalState_APPROVAL_STATE_PENDING {
		return nil
	}
	return a
}

// waitingIn returns the question that the chat's own session has for a message's sender, or nil.
func (l *line) waitingIn(ctx context.Context, m *heard) *v1.ApprovalRecord {
	s, err := session.Get(ctx, l.cfg.DB, ids.Of(m.place.SessionId))
	if err != nil || s.State != v1.RunState_RUN_STATE_WAITING_APPROVAL {
		return nil
	}
	r, err := l.cfg.Runs.Get(ctx, ids.Of(s.ActiveRunId))
	if err != nil || m.Group != nil && r.Notify != addressOf(l.name, m.IncomingMessage) {
		return nil
	}
	a, err := approval.Find(l.cfg.DB, ids.Of(r.ApprovalId))
	if err != nil || m.created < a.CreateTime.AsTime().UnixMilli() { // words that came before a question do not answer it
		return nil
	}
	return a
}
