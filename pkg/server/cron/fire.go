package cron

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/schedule"
	"github.com/palyra/palyra/pkg/store"
)

// dueBatch is how many routines share a transaction.
const dueBatch = 64

func newSlot(r *v1.Routine, at time.Time) *slot {
	return &slot{RoutineRun: &v1.RoutineRun{Id: ids.New().Proto(), RoutineId: r.Id, SlotTime: timestamppb.New(at), Slots: 1}}
}

// fireDue records the slots that have come, and moves their routines on.
func (s *Scheduler) fireDue(ctx context.Context, now time.Time) error {
	due, err := readRoutines(ctx, s.cfg.DB, "due <= ? ORDER BY due LIMIT ?", now.UnixMilli(), dueBatch)
	if err != nil || len(due) == 0 {
		return err
	}
	slots := make([][]*slot, len(due))
	for i, r := range due {
		slots[i] = advance(r, now)
	}
	return s.cfg.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		for i, r := range due {
			for _, sl := range slots[i] {
				if err := s.admit(ctx, tx, r, sl, now); err != nil {
					return err
				}
			}
			if err := saveRoutine(tx, r); err != nil {
				return err
			}
		}
		return nil
	})
}

// advance moves r past now, and returns its slots up to then: at most one
// record for those that are missed, and one that is to run.
func advance(r *v1.Routine, now time.Time) (slots []*slot) {
	plan, err := schedule.Parse(r.Schedule)
	if err != nil {
		pause(r, fmt.Sprintf("its schedule can no longer be read: %v", err))
		return nil
	}
	first := r.NextTime.AsTime()
	last, count := plan.Through(first, now)
	setNext(r, plan.Next(last))
	late := now.Sub(last) > MaxLateness
	if !late || r.Missed != v1.MissedPolicy_MISSED_POLICY_SKIP {
		count--
		slots = append(slots, newSlot(r, last))
		if late {
			slots[0].Message = "caught up late"
		}
	}
	if count == 0 {
		return slots
	}
	gone := newSlot(r, first)
	gone.Slots, gone.Outcome, gone.Message = count, missed, "Palyra was not running, or the machine slept"
	if count > 1 {
		if len(slots) > 0 {
			last, _ = plan.Through(first, last.Add(-1))
		}
		gone.LastSlotTime = timestamppb.New(last)
	}
	return append([]*slot{gone}, slots...)
}

func setNext(r *v1.Routine, next time.Time) {
	r.State, r.NextTime = active, timestamppb.New(next.Truncate(time.Millisecond))
	if next.IsZero() {
		r.State, r.NextTime = finished, nil
	}
}

func pause(r *v1.Routine, why string) { r.State, r.NextTime, r.PauseReason = paused, nil, why }

// admit records a new slot of r, which the caller then saves.
func (s *Scheduler) admit(ctx context.Context, tx *store.Tx, r *v1.Routine, sl *slot, now time.Time) error {
	// A routine that was planned anew after the clock went back meets slots that it has had.
	had, err := readSlots(ctx, tx, "routine = ? AND slot = ?", r.Id.Ulid, sl.SlotTime.AsTime().UnixMilli())
	if err != nil || len(had) > 0 && !sl.Manual {
		return err
	}
	if sl.Outcome != missed {
		if err := s.overlap(ctx, tx, r, sl, now); err != nil {
			return err
		}
	}
	if sl.Outcome != queued {
		r.LastOutcome, sl.EndTime = sl.Outcome, timestamppb.New(now)
	}
	if err := sl.save(tx); err != nil {
		return err
	}
	_, err = tx.Exec(`DELETE FROM routine_runs WHERE routine = ?1 AND outcome >= 5 AND position <=
		(SELECT position FROM routine_runs WHERE routine = ?1 ORDER BY position DESC LIMIT 1 OFFSET ?2)`, r.Id.Ulid, MaxHistory)
	return err
}

// overlap queues or skips sl, by r's policy.
func (s *Scheduler) overlap(ctx context.Context, tx *store.Tx, r *v1.Routine, sl *slot, now time.Time) error {
	open, err := openSlots(ctx, tx, r)
	sl.Outcome = queued
	if err != nil || len(open) == 0 {
		return err
	}
	switch r.Overlap {
	case v1.OverlapPolicy_OVERLAP_POLICY_REPLACE:
		for _, old := range open {
			if old.verdict, old.Message = replaced, "a later slot took its place"; old.Outcome == queued {
				old.Outcome, old.EndTime = replaced, timestamppb.New(now)
			}
			if err := old.save(tx); err != nil {
				return err
			}
		}
		tx.OnCommit(s.poke)
	case v1.OverlapPolicy_OVERLAP_POLICY_QUEUE:
		if slices.ContainsFunc(open, func(old *slot) bool { return old.Attempts == 0 }) {
			sl.Outcome, sl.Message = skipped, "an earlier slot was queued already"
		}
	default:
		if len(open) == 1 && open[0].verdict == expired {
			return nil // it is being stopped to make room
		}
		sl.Outcome, sl.Message = skipped, "the run before had not ended"
		if open[0].Outcome == waiting {
			sl.Message = "the run before was waiting for approval; see `palyra approvals list`"
		}
	}
	return nil
}
