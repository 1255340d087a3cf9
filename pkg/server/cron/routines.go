package cron

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/schedule"
	"github.com/palyra/palyra/pkg/store"
)

// settable lists the fields of a Routine that are not output only.
const settable = "name prompt schedule agent model workspace approval_mode budget missed overlap retries retry_backoff timeout unattended notify question_timeout " +
	"worktree until max_rounds"

func take(r, values *v1.Routine, fields []string) error {
	to, from := r.ProtoReflect(), proto.CloneOf(values).ProtoReflect()
	for _, name := range fields {
		if !slices.Contains(strings.Fields(settable), name) {
			return fault.Invalid("a routine has no field %.50q to set; it has: %s", name, settable)
		}
		field := to.Descriptor().Fields().ByName(protoreflect.Name(name))
		if to.Clear(field); from.Has(field) {
			to.Set(field, from.Get(field))
		}
	}
	return nil
}

// Create adds a routine for the caller in ctx.
func (s *Scheduler) Create(ctx context.Context, values *v1.Routine) (*v1.Routine, error) {
	r, err := s.draft(ctx, values)
	if err != nil {
		return nil, err
	}
	defer s.poke()
	return r, s.cfg.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		var count int
		if err := tx.QueryRow(ctx, "SELECT count(*) FROM routines WHERE principal = ?", r.Principal).Scan(&count); err != nil {
			return err
		}
		if count >= MaxRoutines {
			return fault.Limit("there are %d routines already (cron.MaxRoutines); delete some", MaxRoutines)
		}
		return saveRoutine(tx, r)
	})
}

func (s *Scheduler) draft(ctx context.Context, values *v1.Routine) (*v1.Routine, error) {
	r := &v1.Routine{Id: ids.New().Proto(), Principal: access.From(ctx).Principal, CreateTime: timestamppb.New(s.cfg.Now())}
	if err := take(r, values, strings.Fields(settable)); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.check(ctx, r), s.cfg.VetNotify(ctx, r.Notify)); err != nil {
		return nil, err
	}
	return r, plan(r, s.cfg.Now())
}

// plan starts r's schedule from now.
func plan(r *v1.Routine, now time.Time) error {
	parsed, err := schedule.Parse(r.Schedule)
	if err != nil {
		return err
	}
	if setNext(r, parsed.Next(now)); r.State == finished {
		return fault.Invalid("the time %s has passed, so it never comes; give a later one", r.Schedule.At.AsTime().In(parsed.Zone).Format(time.RFC3339))
	}
	return nil
}

// Check says whether runs would have their model when no terminal is there.
func (s *Scheduler) Check(ctx context.Context, req *v1.CheckRoutineRequest) *v1.CheckRoutineResponse {
	return s.cfg.Check(ctx, req)
}

// Warnings says what may keep r from running unattended.
func (s *Scheduler) Warnings(ctx context.Context, r *v1.Routine) []string {
	if problem := s.Check(ctx, &v1.CheckRoutineRequest{Routine: r}).Problem; problem != "" {
		return []string{"routines don't see your shell: " + problem}
	}
	return nil
}

// change applies fn to a routine and saves it. A slot that is due is recorded first.
func (s *Scheduler) change(ctx context.Context, name string, fn func(*store.Tx, *v1.Routine) error) (*v1.Routine, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.fireDue(ctx, s.cfg.Now()); err != nil {
		return nil, err
	}
	defer s.poke()
	r, err := s.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	return r, s.cfg.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		if err := fn(tx, r); err != nil {
			return err
		}
		return saveRoutine(tx, r)
	})
}

// Update sets some fields of a routine. It takes the caller's rights, so that
// nobody can put their own prompt under another token's.
func (s *Scheduler) Update(ctx context.Context, req *v1.UpdateRoutineRequest) (*v1.Routine, error) {
	if len(req.Fields) == 0 && !req.Forget {
		return nil, fault.Invalid("say what to change: %s", settable)
	}
	return s.change(ctx, req.Routine, func(tx *store.Tx, r *v1.Routine) error {
		if req.Forget {
			if err := changeMemory(tx, ids.Of(r.Id), (*v1.RoutineMemory).Reset); err != nil {
				return err
			}
		}
		if slices.Contains(req.Fields, "notify") {
			if err := s.cfg.VetNotify(ctx, req.Values.GetNotify()); err != nil {
				return err
			}
		}
		before, rights, token := r.Schedule, r.Rights, r.TokenId
		if err := take(r, req.Values, req.Fields); err != nil {
			return err
		}
		if r.Schedule != nil && r.Schedule.TimeZone == "" {
			r.Schedule.TimeZone = before.TimeZone
		}
		err := s.check(ctx, r)
		if r.Principal != access.From(ctx).Principal {
			r.Rights = rights // an admin's edit gives its owner nothing
			r.TokenId = token
		}
		if err != nil || r.State == paused || proto.Equal(before, r.Schedule) {
			return err
		}
		return plan(r, s.cfg.Now())
	})
}

// Pause stops a routine's schedule, and drops the slots that wait to start.
func (s *Scheduler) Pause(ctx context.Context, name string) (*v1.Routine, error) {
	return s.change(ctx, name, func(tx *store.Tx, r *v1.Routine) error { return s.halt(ctx, tx, r, "") })
}

// halt pauses r, which the caller then saves.
func (s *Scheduler) halt(ctx context.Context, tx *store.Tx, r *v1.Routine, why string) error {
	if r.State == active {
		pause(r, why)
	}
	open, err := openSlots(ctx, tx, r)
	for _, sl := range open {
		if sl.Outcome == queued {
			sl.Outcome, sl.Message, sl.EndTime = aborted, "the routine was paused", timestamppb.New(s.cfg.Now())
			err = errors.Join(err, sl.save(tx))
		}
	}
	return err
}

// Resume starts a routine's schedule again, from now.
func (s *Scheduler) Resume(ctx context.Context, name string) (*v1.Routine, error) {
	return s.change(ctx, name, func(_ *store.Tx, r *v1.Routine) error {
		if r.State == active {
			return nil
		}
		if err := s.adopt(ctx, r); err != nil {
			return err
		}
		r.Failures, r.PauseReason = 0, ""
		return plan(r, s.cfg.Now())
	})
}

// Fire adds a slot now, and returns its record once it has had a chance to start.
func (s *Scheduler) Fire(ctx context.Context, name string) (*v1.RoutineRun, error) {
	if _, err := s.step(ctx); err != nil {
		return nil, err
	}
	var sl *slot
	_, err := s.change(ctx, name, func(tx *store.Tx, r *v1.Routine) error {
		sl = newSlot(r, s.cfg.Now())
		sl.Manual = true
		return s.admit(ctx, tx, r, sl, s.cfg.Now())
	})
	if err != nil {
		return nil, err
	}
	_, _ = s.step(ctx) // the slot is accepted, and Serve takes up what fails here
	return s.Slot(ctx, ids.Of(sl.Id))
}

// Delete removes a routine, and aborts its run.
func (s *Scheduler) Delete(ctx context.Context, name string) (*v1.Routine, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, err := s.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	err = s.visit(ctx, func(_ *v1.Routine, sl *slot) error { return s.abort(ctx, sl) }, "routine = ? AND outcome < 5 AND outcome > 1", r.Id.Ulid)
	if err != nil {
		return nil, err
	}
	defer s.poke()
	return r, s.cfg.DB.Write(ctx, store.Synced, func(tx *store.Tx) error {
		_, err := tx.Exec("DELETE FROM routines WHERE id = ?", r.Id.Ulid)
		return err
	})
}
