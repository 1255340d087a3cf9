package cron

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/budget"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/server/notice"
	"github.com/palyra/palyra/pkg/store"
)

// abortPatience is how long other routines wait for an aborted run to end.
const abortPatience = time.Second

func as(ctx context.Context, r *v1.Routine) context.Context {
	return access.With(ctx, access.Caller{Principal: r.Principal, Rights: r.Rights})
}

// visit calls fn on each slot that a condition finds, with its routine.
func (s *Scheduler) visit(ctx context.Context, fn func(*v1.Routine, *slot) error, where string, args ...any) error {
	slots, err := readSlots(ctx, s.cfg.DB, where, args...)
	for _, sl := range slots {
		r, failure := routineOf(ctx, s.cfg.DB, sl)
		if failure == nil {
			failure = fn(r, sl)
		}
		err = errors.Join(err, failure)
	}
	return err
}

// startQueued starts slots that have no open one of their routine before them.
func (s *Scheduler) startQueued(ctx context.Context, now time.Time) error {
	return s.visit(ctx, func(r *v1.Routine, sl *slot) error {
		sl.Outcome, sl.RunId, sl.SessionId, sl.StartTime = starting, ids.New().Proto(), nil, cmp.Or(sl.StartTime, timestamppb.New(now))
		if sl.Attempts++; sl.Attempts > 1 {
			sl.Message = ""
		}
		if err := s.cfg.DB.Write(ctx, store.Synced, sl.save); err != nil {
			return err
		}
		return s.startAsToken(ctx, r, sl, now)
	}, `outcome < 5 AND outcome = 1 AND wake <= ?1
		AND NOT EXISTS (SELECT 1 FROM routine_runs INDEXED BY routine_runs_open_of WHERE routine = r.routine AND outcome < 5 AND position < r.position)
		ORDER BY wake, position LIMIT max(0, ?2 - (SELECT count(*) FROM routine_runs WHERE outcome < 5 AND outcome IN (2, 3)))`, now.UnixMilli(), MaxWorking)
}

// start may be repeated: the run's id makes a second start find the first.
func (s *Scheduler) start(ctx context.Context, r *v1.Routine, sl *slot, now time.Time) error {
	left, _ := budgetLeft(r, sl)
	memory, err := s.Memory(ctx, r)
	if err != nil {
		return err
	}
	// A scratch folder goes with the session that added the routine, or with the cache.
	if r.Workspace != "" && disk.Within(s.cfg.ScratchDir, r.Workspace) {
		_ = os.MkdirAll(r.Workspace, 0o700) // if it is still missing, the start says so
	}
	ctx = run.ForRoutine(ctx, run.Routine{ID: ids.Of(r.Id), Context: brief(r, memory, now)})
	started, err := s.cfg.Runs.Start(ctx, &v1.RunRequest{
		RunId: sl.RunId, Agent: r.Agent, Model: r.Model, Workspace: r.Workspace, ApprovalMode: r.ApprovalMode, Budget: left,
		Unattended: r.Unattended, Notify: r.Notify, Worktree: r.Worktree, Until: r.Until, MaxRounds: r.MaxRounds,
		Message: &v1.MessageEnvelope{Text: r.Prompt, Origin: &v1.Origin{Channel: v1.Channel_CHANNEL_CRON}},
	})
	if errors.Is(err, fault.ErrBusy) || errors.Is(err, store.ErrUnavailable) || ctx.Err() != nil {
		return err // no fault of the routine's: the next step tries again
	}
	if err != nil {
		sl.RunId = nil
		return s.settle(ctx, r, sl, failed, s.cfg.Clean(err.Error()), now)
	}
	sl.Outcome, sl.SessionId = running, started.SessionId
	sl.wakeAt(now.Add(r.Timeout.AsDuration()))
	s.poke() // a run that was found may have ended long ago
	return s.cfg.DB.Write(ctx, store.Lazy, sl.save)
}

// budgetLeft takes what earlier attempts spent from r's budget, and reports whether any remains.
func budgetLeft(r *v1.Routine, sl *slot) (*v1.Budget, bool) {
	left := budget.Lowest(r.Budget)
	if left.GetRunTokens() > 0 {
		if left.RunTokens -= sl.Tokens; left.RunTokens <= 0 {
			return budget.Lowest(r.Budget, &v1.Budget{RunTokens: 1}), false
		}
	}
	if left.GetRunUsd() > 0 {
		if left.RunUsd -= sl.CostUsd; left.RunUsd <= 0 {
			return budget.Lowest(r.Budget, &v1.Budget{RunTokens: 1}), false
		}
	}
	return left, true
}

// followAll brings each slot that has a run up to date with it.
func (s *Scheduler) followAll(ctx context.Context, now time.Time) error {
	return s.visit(ctx, func(r *v1.Routine, sl *slot) error {
		if sl.Outcome == starting {
			return s.startAsToken(ctx, r, sl, now)
		}
		return s.follow(as(ctx, r), r, sl, now)
	}, "outcome < 5 AND outcome > 1")
}

func (s *Scheduler) follow(ctx context.Context, r *v1.Routine, sl *slot, now time.Time) error {
	run, err := s.cfg.Runs.Get(ctx, ids.Of(sl.RunId))
	if errors.Is(err, fault.ErrNotFound) {
		return s.settle(ctx, r, sl, aborted, "its session was deleted", now)
	}
	if err != nil {
		return err
	}
	if outcome := outcomeOf(run.State); outcome >= done {
		sl.Tokens, sl.CostUsd = sl.Tokens+budget.Tokens(run.Usage), sl.CostUsd+run.Usage.GetCostUsd()
		sl.work = notice.Work(run)
		if outcome == aborted && sl.verdict != 0 {
			return s.settle(ctx, r, sl, sl.verdict, sl.Message, now)
		}
		if sl.verdict != 0 {
			sl.Message = ""
		}
		if outcome == done {
			s.readAnswer(ctx, sl, run)
		}
		return s.settle(ctx, r, sl, outcome, cmp.Or(run.Message, sl.Message), now)
	}
	if sl.verdict == 0 && keepTime(r, sl, run, now) {
		if err := s.cfg.DB.Write(ctx, store.Lazy, sl.save); err != nil {
			return err
		}
	}
	if sl.verdict == 0 && sl.Outcome == waiting {
		if err := s.keepQuestion(ctx, r, sl, run, now); err != nil {
			return err
		}
	}
	if sl.verdict != 0 {
		return s.abort(ctx, sl)
	}
	return nil
}

// readAnswer does not fail, or one damaged journal would hold up every routine.
func (s *Scheduler) readAnswer(ctx context.Context, sl *slot, run *v1.Run) {
	answer, _, err := s.cfg.Runs.Outcome(ctx, run)
	if err != nil {
		answer = fmt.Sprintf("Its answer cannot be read: %v", err)
	}
	sl.answer = answer
	sl.Quiet = isQuiet(answer) && len(run.Refusals) == 0 && len(run.Goal.GetChangedTestFiles()) == 0
	if sl.Quiet {
		sl.Message = "nothing to report"
	}
}

// keepTime runs the timeout, which stands still while a person is asked, and
// reports whether sl changed. A run that is parked for any other reason does
// time out, or it would block its routine for ever.
func keepTime(r *v1.Routine, sl *slot, run *v1.Run, now time.Time) bool {
	switch outcome := outcomeOf(run.State); {
	case outcome == waiting && sl.Outcome == running:
		sl.Outcome, sl.Message, sl.timeLeft, sl.wake = waiting, run.Message, sl.wake-now.UnixMilli(), 0
	case outcome == running && sl.Outcome == waiting:
		sl.Outcome, sl.Message, sl.wake = running, "", now.UnixMilli()+max(sl.timeLeft, 1)
		sl.ExpireTime = nil
	case outcome == running && now.UnixMilli() >= sl.wake:
		sl.verdict, sl.Message = timedOut, fmt.Sprintf("it had not ended after %s, its timeout", r.Timeout.AsDuration())
		if run.State == v1.RunState_RUN_STATE_PARKED {
			sl.Message += ": " + run.Message
		}
	default:
		return false
	}
	return true
}

func (s *Scheduler) abort(ctx context.Context, sl *slot) error {
	brief, cancel := context.WithTimeout(ctx, abortPatience)
	defer cancel()
	_, err := s.cfg.Runs.Abort(brief, ids.Of(sl.RunId))
	if brief.Err() != nil || errors.Is(err, fault.ErrNotFound) {
		return nil // the run pokes when it has ended
	}
	return err
}

func outcomeOf(state v1.RunState) v1.RoutineOutcome {
	switch state {
	case v1.RunState_RUN_STATE_WAITING_APPROVAL:
		return waiting
	case v1.RunState_RUN_STATE_DONE, v1.RunState_RUN_STATE_MERGED:
		return done
	case v1.RunState_RUN_STATE_FAILED:
		return failed
	case v1.RunState_RUN_STATE_ABORTED:
		return aborted
	case v1.RunState_RUN_STATE_LIMITED:
		return limited
	}
	return running
}

// settle ends an attempt: it queues a retry, or makes the outcome final.
func (s *Scheduler) settle(ctx context.Context, r *v1.Routine, sl *slot, outcome v1.RoutineOutcome, why string, now time.Time) error {
	_, affordable := budgetLeft(r, sl)
	retry := (outcome == failed || outcome == timedOut) && sl.Attempts <= r.Retries && affordable && sl.verdict != replaced
	sl.verdict, sl.Message = 0, why
	defer s.poke()
	if retry {
		wait := min(r.RetryBackoff.AsDuration()<<(sl.Attempts-1), MaxBackoff)
		sl.Outcome, sl.Message = queued, fmt.Sprintf("attempt %d failed, and the next follows after %s: %s", sl.Attempts, wait, why)
		sl.wakeAt(now.Add(wait))
		return s.cfg.DB.Write(ctx, store.Lazy, sl.save)
	}
	sl.Outcome, sl.EndTime, r.LastOutcome = outcome, timestamppb.New(now), outcome
	switch outcome {
	case done:
		r.Failures = 0
	case failed, timedOut, limited:
		if r.Failures++; r.Failures >= MaxFailures && r.State == active {
			pause(r, fmt.Sprintf("it failed %d times in a row (cron.MaxFailures); mend it, then run `palyra cron resume %s`. The last time: %s", r.Failures, r.Id.Ulid, why))
			sl.pausedIt = true
			s.cfg.Log.Warn("routine paused", "routine", r.Id.Ulid, "reason", r.PauseReason)
		}
	}
	return s.cfg.DB.Write(ctx, store.Lazy, func(tx *store.Tx) error {
		return errors.Join(sl.save(tx), saveRoutine(tx, r), s.report(ctx, tx, r, sl, now))
	})
}
