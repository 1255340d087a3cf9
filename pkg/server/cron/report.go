package cron

import (
	"context"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/core/work"
	"github.com/palyra/palyra/pkg/server/notice"
	"github.com/palyra/palyra/pkg/store"
)

// quietWord is the answer of a routine that has nothing to report.
const quietWord = "NOTHING_TO_REPORT"

// isQuiet reports whether an answer says only that there is nothing to report, however a model has dressed that up.
// An answer that says more is sent, since a message too many costs less than one too few.
func isQuiet(answer string) bool {
	bare := strings.Trim(answer, " \t\r\n.!*_`\"'")
	return strings.EqualFold(strings.NewReplacer(" ", "_", `\`, "").Replace(bare), quietWord)
}

func about(r *v1.Routine, sl *slot, kind v1.NoticeKind, verb string) *v1.Notice {
	return &v1.Notice{
		Kind: kind, Title: strings.TrimSpace(fmt.Sprintf("Routine “%s” %s", notice.RoutineName(r), verb)),
		RoutineId: r.Id, SessionId: sl.SessionId, RunId: sl.RunId, Principal: r.Principal, Notify: r.Notify,
	}
}

// report tells what became of a slot, and keeps its answer for the next. It is a part of the transaction that settles the slot.
func (s *Scheduler) report(ctx context.Context, tx *store.Tx, r *v1.Routine, sl *slot, now time.Time) error {
	verb := map[v1.RoutineOutcome]string{failed: "failed", timedOut: "timed out", limited: "met a limit", expired: "gave up waiting"}[sl.Outcome]
	if verb == "" && sl.Outcome == aborted && sl.RunId == nil {
		verb = "did not start"
	}
	switch {
	case verb != "":
		n := about(r, sl, v1.NoticeKind_NOTICE_KIND_FAILURE, verb)
		n.Text = notice.Cause(sl.Message) + sl.work
		if sl.pausedIt {
			n.Text += fmt.Sprintf("\n\nIt has failed %d times in a row, and is paused. `palyra cron resume %s` starts it again.", r.Failures, r.Id.Ulid)
		}
		return s.cfg.Report(tx, n)
	case sl.Outcome != done:
		return nil
	case sl.Quiet:
		return work.Seen(tx, ids.Of(sl.SessionId))
	}
	n := about(r, sl, v1.NoticeKind_NOTICE_KIND_ANSWER, "")
	n.Text = notice.Ending(v1.RunState_RUN_STATE_DONE, sl.answer, sl.Message) + sl.work
	if err := s.cfg.Report(tx, n); err != nil || isQuiet(sl.answer) {
		return err
	}
	untrusted := isTainted(ctx, tx, ids.Of(sl.SessionId))
	return changeMemory(tx, ids.Of(r.Id), func(m *v1.RoutineMemory) {
		m.Answer = text.Clip(sl.answer, MaxNotesBytes)
		m.AnswerTime = timestamppb.New(now)
		m.AnswerUntrusted = untrusted
	})
}

// patience returns how long a question of r's waits. Unless r says, that is until its next slot, within bounds.
func patience(r *v1.Routine, now time.Time) time.Duration {
	switch {
	case r.QuestionTimeout != nil:
		return r.QuestionTimeout.AsDuration()
	case r.NextTime == nil:
		return MaxQuestionWait
	}
	return min(max(r.NextTime.AsTime().Sub(now), MinQuestionWait), MaxQuestionWait)
}

// keepQuestion runs the clock of the question that a slot waits on: half-way there is
// a reminder, and at the end the run is to be aborted.
func (s *Scheduler) keepQuestion(ctx context.Context, r *v1.Routine, sl *slot, run *v1.Run, now time.Time) error {
	var reminder *v1.Notice
	switch {
	case sl.ExpireTime == nil || ids.Of(sl.ApprovalId) != ids.Of(run.ApprovalId):
		wait := patience(r, now)
		sl.ApprovalId = run.ApprovalId
		sl.Message = run.Message
		sl.ExpireTime = timestamppb.New(now.Add(wait).Truncate(time.Millisecond))
		sl.wakeAt(now.Add(wait / 2))
	case now.UnixMilli() < sl.wake:
		return nil
	case now.Before(sl.ExpireTime.AsTime()):
		_, q, _ := s.cfg.Runs.Outcome(ctx, run) // without it there is no reminder, and the question still expires
		if q != nil {
			reminder = about(r, sl, v1.NoticeKind_NOTICE_KIND_REMINDER, "still needs your answer")
			reminder.Approval = q
			reminder.Text = fmt.Sprintf("%s\n\nIt gives up on %s.", notice.Question(q), sl.ExpireTime.AsTime().Local().Format("Monday at 15:04 MST"))
		}
		sl.wakeAt(sl.ExpireTime.AsTime())
	default:
		_, q, _ := s.cfg.Runs.Outcome(ctx, run) // only to name it
		sl.verdict = expired
		sl.Message = fmt.Sprintf("nobody answered its question (%s), so its run was stopped", text.Line(q.GetProposal().GetTool()+" "+q.GetProposal().GetTitle(), 100))
		if r.State == active {
			sl.Message += "; the next slot runs as usual"
		}
	}
	return s.cfg.DB.Write(ctx, store.Lazy, func(tx *store.Tx) error {
		if err := sl.save(tx); err != nil || reminder == nil {
			return err
		}
		return s.cfg.Report(tx, reminder)
	})
}
