package cron

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/page"
	"github.com/palyra/palyra/pkg/store"
)

const (
	queued   = v1.RoutineOutcome_ROUTINE_OUTCOME_QUEUED
	starting = v1.RoutineOutcome_ROUTINE_OUTCOME_STARTING
	running  = v1.RoutineOutcome_ROUTINE_OUTCOME_RUNNING
	waiting  = v1.RoutineOutcome_ROUTINE_OUTCOME_WAITING_APPROVAL
	done     = v1.RoutineOutcome_ROUTINE_OUTCOME_DONE
	failed   = v1.RoutineOutcome_ROUTINE_OUTCOME_FAILED
	timedOut = v1.RoutineOutcome_ROUTINE_OUTCOME_TIMED_OUT
	limited  = v1.RoutineOutcome_ROUTINE_OUTCOME_LIMITED
	aborted  = v1.RoutineOutcome_ROUTINE_OUTCOME_ABORTED
	replaced = v1.RoutineOutcome_ROUTINE_OUTCOME_REPLACED
	skipped  = v1.RoutineOutcome_ROUTINE_OUTCOME_SKIPPED
	missed   = v1.RoutineOutcome_ROUTINE_OUTCOME_MISSED
	expired  = v1.RoutineOutcome_ROUTINE_OUTCOME_EXPIRED

	active   = v1.RoutineState_ROUTINE_STATE_ACTIVE
	paused   = v1.RoutineState_ROUTINE_STATE_PAUSED
	finished = v1.RoutineState_ROUTINE_STATE_FINISHED
)

// slot is a row of routine_runs, where its fields are explained.
type slot struct {
	*v1.RoutineRun
	position, wake, timeLeft int64
	verdict                  v1.RoutineOutcome

	// These are for its report, and are not stored.
	answer   string
	work     string
	pausedIt bool
}

func (sl *slot) wakeAt(t time.Time) { sl.wake = t.UnixMilli() }

func readSlots(ctx context.Context, q store.Querier, where string, args ...any) ([]*slot, error) {
	return store.All(ctx, q, func(row store.Scanner) (_ *slot, err error) {
		sl := new(slot)
		sl.RoutineRun, err = store.Record[v1.RoutineRun](store.After(row, &sl.position, &sl.wake, &sl.timeLeft, &sl.verdict))
		return sl, err
	}, "SELECT position, wake, time_left, verdict, record FROM routine_runs AS r WHERE "+where, args...)
}

func openSlots(ctx context.Context, q store.Querier, r *v1.Routine) ([]*slot, error) {
	return readSlots(ctx, q, "routine = ? AND outcome < 5", r.Id.Ulid)
}

func (sl *slot) save(tx *store.Tx) error {
	record, err := proto.Marshal(sl.RoutineRun)
	if err != nil {
		return err
	}
	_, err = tx.Exec(`INSERT INTO routine_runs VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
		ON CONFLICT (id) DO UPDATE SET outcome = ?4, wake = ?5, time_left = ?6, verdict = ?7, record = ?8`,
		sl.Id.Ulid, sl.RoutineId.Ulid, sql.NullInt64{Int64: sl.SlotTime.AsTime().UnixMilli(), Valid: !sl.Manual},
		int32(sl.Outcome), sl.wake, sl.timeLeft, int32(sl.verdict), record)
	return err
}

func saveRoutine(tx *store.Tx, r *v1.Routine) error {
	record, err := proto.Marshal(r)
	if err != nil {
		return err
	}
	_, err = tx.Exec(`INSERT INTO routines (id, principal, name, due, record) VALUES (?1, ?2, nullif(?3, ''), ?4, ?5)
		ON CONFLICT (id) DO UPDATE SET name = nullif(?3, ''), due = ?4, record = ?5`,
		r.Id.Ulid, r.Principal, r.Name, sql.NullInt64{Int64: r.NextTime.AsTime().UnixMilli(), Valid: r.NextTime != nil}, record)
	if store.IsConflict(err) {
		return fault.Exists("a routine is named %q already; choose another name, or change that one with `palyra cron edit`", r.Name)
	}
	return err
}

func readRoutines(ctx context.Context, q store.Querier, where string, args ...any) ([]*v1.Routine, error) {
	return store.All(ctx, q, store.Record[v1.Routine], "SELECT record FROM routines WHERE "+where, args...)
}

func routineOf(ctx context.Context, q store.Querier, sl *slot) (*v1.Routine, error) {
	return store.Record[v1.Routine](q.QueryRow(ctx, "SELECT record FROM routines WHERE id = ?", sl.RoutineId.Ulid))
}

// Get returns the routine with an id, a name or a unique id prefix.
func (s *Scheduler) Get(ctx context.Context, name string) (*v1.Routine, error) {
	caller, prefix := access.From(ctx), strings.ToUpper(name)
	if id, err := ids.Parse(name); err == nil {
		prefix = string(id)
	}
	found, err := readRoutines(ctx, s.cfg.DB, "principal = ? AND name = ?", caller.Principal, name)
	if err == nil && len(found) == 0 && name != "" {
		found, err = readRoutines(ctx, s.cfg.DB, "id >= ?1 AND id < ?1 || '~' AND ?2 IN ('', principal) LIMIT 2", prefix, caller.Only())
	}
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, fault.NotFound("there is no routine %.100q; see `palyra cron list`", name)
	case len(found) > 1:
		return nil, fault.Invalid("several routines' ids start with %q; give more of the id", name)
	}
	return found[0], nil
}

// List returns a page of the routines that the caller may see.
func (s *Scheduler) List(ctx context.Context, req page.Request) ([]*v1.Routine, string, error) {
	after, err := page.After(req)
	if err != nil {
		return nil, "", err
	}
	size := page.Size(req.GetPageSize())
	all, err := readRoutines(ctx, s.cfg.DB, "id > ? AND ? IN ('', principal) ORDER BY id LIMIT ?", after, access.From(ctx).Only(), size+1)
	all, next := page.Cut(all, size, func(r *v1.Routine) string { return r.Id.Ulid })
	return all, next, err
}

// History returns a page of a routine's slots, newest first.
func (s *Scheduler) History(ctx context.Context, req *v1.ListRoutineRunsRequest) ([]*v1.RoutineRun, string, error) {
	r, err := s.Get(ctx, req.Routine)
	before, tokenErr := page.AfterNumber(req, math.MaxInt64)
	if err := errors.Join(err, tokenErr); err != nil {
		return nil, "", err
	}
	size := page.Size(req.PageSize)
	slots, err := readSlots(ctx, s.cfg.DB, "routine = ? AND position < ? ORDER BY position DESC LIMIT ?", r.Id.Ulid, before, size+1)
	slots, next := page.Cut(slots, size, func(sl *slot) string { return strconv.FormatInt(sl.position, 10) })
	runs := make([]*v1.RoutineRun, len(slots))
	for i, sl := range slots {
		runs[i] = sl.RoutineRun
	}
	return runs, next, err
}

// Slot returns the record of one slot.
func (s *Scheduler) Slot(ctx context.Context, id ids.ID) (*v1.RoutineRun, error) {
	slots, err := readSlots(ctx, s.cfg.DB, "id = ? AND ? IN ('', (SELECT principal FROM routines WHERE id = r.routine))", string(id), access.From(ctx).Only())
	if err != nil {
		return nil, err
	}
	if len(slots) == 0 {
		return nil, fault.NotFound("no routine has a record %q; see `palyra cron runs`", id)
	}
	return slots[0].RoutineRun, nil
}
