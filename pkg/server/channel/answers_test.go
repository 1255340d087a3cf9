package channel

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/safety/approval"
	"github.com/palyra/palyra/pkg/store"
)

func TestWordsThatCameBeforeAQuestionDoNotAnswerIt(t *testing.T) {
	w := newWorld(t)
	s := &v1.Session{Id: ids.New().Proto(), ActiveRunId: ids.New().Proto(), State: v1.RunState_RUN_STATE_WAITING_APPROVAL}
	asked := &v1.ApprovalRecord{
		Id: ids.New().Proto(), SessionId: s.Id, State: v1.ApprovalState_APPROVAL_STATE_PENDING, CreateTime: timestamppb.New(w.now),
		Request: &v1.ToolApprovalRequest{Question: &v1.Question{Text: "Delete them?"}},
	}
	must(0, w.cfg.DB.Write(t.Context(), store.Lazy, func(tx *store.Tx) error {
		must(0, session.Insert(tx, s))
		return approval.New(w.cfg.DB).Save(tx, asked)
	}))
	w.cfg.Runs = &dying{runs: map[ids.ID]*v1.Run{ids.Of(s.ActiveRunId): {ApprovalId: asked.Id}}}
	for after, answers := range map[time.Duration]bool{-commentPause: false, commentPause: true} {
		m := &heard{IncomingMessage: &v1.IncomingMessage{Text: "yes"}, created: w.now.Add(after).UnixMilli(), place: &v1.ChatPlace{SessionId: s.Id}}
		if w.line("bot").readAsAnswer(t.Context(), m); (m.Response != nil) != answers {
			t.Errorf("words that came %v after the question gave %v", after, m.Response)
		}
	}
}
