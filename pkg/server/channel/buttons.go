package channel

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"database/sql"
	"errors"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/safety/approval"
	"github.com/palyra/palyra/pkg/server/channel/carrier"
	"github.com/palyra/palyra/pkg/store"
)

const labelRunes = 40

// buttonsFor returns the answers to a notice's question, those that matter most first. A key is the
// message's id and a secret of that one button, so knowing one button tells nothing of another.
func buttonsFor(n *v1.Notice) (all []*v1.ChannelButton) {
	q := n.Approval
	add := func(label string, response *v1.ToolApprovalResponse) {
		response.ApprovalId = q.ApprovalId
		all = append(all, &v1.ChannelButton{Label: label, Key: n.Id.Ulid + "." + rand.Text(), Response: response})
	}
	switch {
	case q == nil:
	case q.Question.GetPlan():
		add("Accept", &v1.ToolApprovalResponse{Allow: true})
		add("Reject", &v1.ToolApprovalResponse{})
	case q.Question != nil:
		for _, choice := range q.Question.Choices {
			add(text.Line("› "+text.Inert(choice), labelRunes), &v1.ToolApprovalResponse{Allow: true, Answer: choice})
		}
		add("You decide", &v1.ToolApprovalResponse{Allow: true})
	default:
		add("Allow once", &v1.ToolApprovalResponse{Allow: true})
		add("Deny", &v1.ToolApprovalResponse{})
		if len(q.GrantRules) > 0 {
			add("Always", &v1.ToolApprovalResponse{Allow: true, Scope: v1.GrantScope_GRANT_SCOPE_WORKSPACE})
		}
	}
	return all
}

// findButton returns the button that has a key, with its message, or nil.
func (l *line) findButton(ctx context.Context, key string) (*v1.OutgoingMessage, *v1.ChannelButton, error) {
	id, _, _ := strings.Cut(key, ".")
	m, err := store.Record[v1.OutgoingMessage](l.cfg.DB.QueryRow(ctx, "SELECT record FROM channel_outbox WHERE channel = ? AND id = ?", l.name, id))
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil, nil
	}
	for _, b := range m.GetButtons() {
		if subtle.ConstantTimeCompare([]byte(b.Key), []byte(key)) == 1 {
			return m, b, nil
		}
	}
	return nil, nil, err
}

// Press answers a question. It works once, since an approval takes only its first answer.
func (e *ear) Press(ctx context.Context, key, chat, person string) (carrier.Pressed, error) {
	unknown := carrier.Pressed{Note: "This button no longer works."}
	m, button, err := e.findButton(ctx, key)
	if button == nil {
		return unknown, err
	}
	stored, err := findChannel(ctx, e.cfg.DB, e.name)
	if err != nil {
		return unknown, err
	}
	if chat != m.Chat || person != m.Person || person != "" && !hears(stored.Channel, chat, person) {
		return carrier.Pressed{Note: "This question is for somebody else."}, nil
	}
	_, err = e.cfg.Runs.Decide(ctx, button.Response)
	switch {
	case err == nil:
		return carrier.Pressed{Note: "✓ " + button.Label, Settled: true}, nil
	case errors.Is(err, approval.ErrSettled), errors.Is(err, fault.ErrNotFound):
		return carrier.Pressed{Note: e.outcomeOf(button.Response.ApprovalId), Settled: true}, nil
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, store.ErrClosed), ctx.Err() != nil:
		return unknown, err
	}
	return carrier.Pressed{Note: e.cfg.Clean(err.Error())}, nil // trying it again would hold up all that follows
}

func (l *line) outcomeOf(id *v1.CanonicalId) string {
	a, _ := approval.Find(l.cfg.DB, ids.Of(id)) // it may have gone with its session
	allowed, q := a.GetState() == v1.ApprovalState_APPROVAL_STATE_ALLOWED, a.GetRequest().GetQuestion()
	switch {
	case allowed && q != nil && !q.Plan:
		return "Already answered: " + l.cfg.Clean(text.Inert(cmp.Or(a.Response.GetAnswer(), "you decide")))
	case allowed:
		return "Already answered with yes"
	case a.GetState() == v1.ApprovalState_APPROVAL_STATE_DENIED:
		return "Already answered with no"
	}
	return "Its run has ended"
}
