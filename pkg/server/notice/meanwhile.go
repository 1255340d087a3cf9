package notice

import (
	"context"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/journal"
)

// A chat is the only screen of the person who writes in it, and a preview there does not last. So what the
// model says between its calls is sent too: ahead of the question that follows it, or else ahead of the run's end.

// isReply reports whether a run answers a message in a chat.
func isReply(r *v1.Run) bool {
	return r.Channel == v1.Channel_CHANNEL_CHAT && isAddressed(r) && !r.Background
}

// meanwhile returns the notice that goes ahead of a note's own, or nil. r is the top run of the note's.
func (b *Board) meanwhile(ctx context.Context, runs Runs, r *v1.Run, n note) (*v1.Notice, error) {
	if !isReply(r) || n.run != ids.Of(r.Id) || n.state == v1.RunState_RUN_STATE_PARKED {
		return nil, nil
	}
	questions, err := store.All(ctx, b.cfg.DB, store.Column[ids.ID],
		"SELECT subject FROM notices WHERE session = ? AND run = ? AND subject != run", n.session, n.run)
	if err != nil {
		return nil, err
	}
	var said []string
	whole := journal.Range{Session: n.session, Run: n.run, After: r.FirstCursor - 1, Class: journal.Conversation}
	err = b.cfg.Journal.Read(ctx, whole, func(e *v1.JournalEvent) bool {
		asked := ids.Of(e.Event.GetApprovalRequest().GetApprovalId())
		if asked == n.subject {
			return false
		}
		if i := slices.Index(questions, asked); i >= 0 {
			said = nil // it goes with that question
			questions = slices.Delete(questions, i, i+1)
		} else if text := history.Text(e.Message); strings.TrimSpace(text) != "" {
			said = append(said, text)
		}
		return true
	})
	if err != nil { // one damaged journal must not hold up every notice
		b.cfg.Log.Warn("a run's words cannot be read", "run", n.run, "error", err)
		return nil, ctx.Err()
	}
	if n.state == v1.RunState_RUN_STATE_DONE || n.state == v1.RunState_RUN_STATE_LIMITED {
		answer, _, _ := runs.Outcome(ctx, r) // the ending tells of a failure
		said = withoutAnswer(said, answer)
	}
	if len(said) == 0 {
		return nil, nil
	}
	told, err := b.about(ctx, r, v1.NoticeKind_NOTICE_KIND_ANSWER, "says")
	told.Text = strings.Join(said, "\n\n")
	return told, err
}

// withoutAnswer drops the last messages, which make up the answer. There are several if the output limit cut it.
func withoutAnswer(said []string, answer string) []string {
	for len(said) > 0 && strings.HasSuffix(answer, said[len(said)-1]) {
		answer = strings.TrimSuffix(answer, said[len(said)-1])
		said = said[:len(said)-1]
	}
	return said
}
