package cron

import (
	"errors"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/schedule"
	"github.com/palyra/palyra/pkg/store"
)

const (
	runDone    = v1.RunState_RUN_STATE_DONE
	runWorking = v1.RunState_RUN_STATE_RUNNING
)

// Pitfall 24.
func TestMissedSlotsAreRecordedAndReadsChangeNothing(t *testing.T) {
	t.Parallel()
	for policy, want := range map[v1.MissedPolicy]string{v1.MissedPolicy_MISSED_POLICY_SKIP: "MISSED", v1.MissedPolicy_MISSED_POLICY_CATCH_UP: "MISSED DONE"} {
		w := newWorld(t, runDone)
		w.hourly(&v1.Routine{Missed: policy})
		first := w.now.Add(time.Hour)
		w.now = w.now.Add(5*time.Hour + MaxLateness + time.Second)
		if all, _, _ := w.List(w.ctx, &v1.ListRoutinesRequest{}); !all[0].NextTime.AsTime().Equal(first) {
			t.Errorf("listing moved the routine to %v", all[0].NextTime)
		}
		next := w.pass(0)
		w.want(want)
		runs := w.history("r")
		gone, count := runs[len(runs)-1], 5-len(w.requests)
		if gone.Slots != int64(count) || gone.LastSlotTime.AsTime().Sub(first) != time.Duration(count-1)*time.Hour || next.Sub(first) != 5*time.Hour {
			t.Errorf("got %v and next %s, want %d missed", gone, next, count)
		}
	}
}

func TestOverlapPolicies(t *testing.T) {
	t.Parallel()
	for policy, want := range map[v1.OverlapPolicy][2]string{
		v1.OverlapPolicy_OVERLAP_POLICY_FORBID:  {"RUNNING SKIPPED SKIPPED", "DONE SKIPPED SKIPPED"},
		v1.OverlapPolicy_OVERLAP_POLICY_QUEUE:   {"RUNNING QUEUED SKIPPED", "DONE RUNNING SKIPPED"},
		v1.OverlapPolicy_OVERLAP_POLICY_REPLACE: {"REPLACED REPLACED RUNNING", "REPLACED REPLACED DONE"},
	} {
		w := newWorld(t, runWorking)
		w.hourly(&v1.Routine{Overlap: policy, Timeout: durationpb.New(MaxTimeout)})
		for range 3 {
			w.pass(time.Hour)
		}
		w.want(want[0])
		w.lastRun().State = runDone
		w.pass(0)
		w.want(want[1])
	}
}

// Pitfall 24.
func TestAnInterruptedRunTimesOutButOneThatAsksDoesNot(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1.RunState_RUN_STATE_WAITING_APPROVAL)
	w.hourly(&v1.Routine{QuestionTimeout: durationpb.New(MaxQuestionWait)})
	w.pass(time.Hour)
	w.pass(time.Hour)
	w.want("WAITING_APPROVAL SKIPPED")
	w.lastRun().State = v1.RunState_RUN_STATE_PARKED
	if next := w.pass(0); next.Sub(w.now) != DefaultTimeout {
		t.Errorf("the next wake is at %s, want the timeout", next)
	}
	w.pass(DefaultTimeout)
	w.pass(time.Hour - DefaultTimeout)
	w.want("TIMED_OUT SKIPPED WAITING_APPROVAL")
	clear(w.runs)
	w.pass(0)
	w.want("TIMED_OUT SKIPPED ABORTED")
}

// Pitfall 26.
func TestRetriesShareABudgetAndAFailingRoutinePauses(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1.RunState_RUN_STATE_FAILED)
	w.hourly(&v1.Routine{Retries: MaxRetries, Budget: &v1.Budget{RunTokens: 100}})
	next := w.pass(time.Hour)
	for _, want := range []time.Duration{defaultBackoff, 2 * defaultBackoff} {
		if got := next.Sub(w.now); got != want {
			t.Fatalf("the retry waits %s, want %s", got, want)
		}
		next = w.pass(want)
	}
	w.want("FAILED")
	if len(w.requests) != 3 || w.requests[2].Budget.RunTokens != 20 {
		t.Errorf("got %v, want three attempts and 20 tokens for the last", w.requests)
	}
	for i := 0; !next.IsZero() && i < 100; i++ {
		next = w.pass(next.Sub(w.now))
	}
	if r := must(w.Get(w.ctx, "r")); r.State != paused || r.Failures != MaxFailures || !strings.Contains(r.PauseReason, "the reason") {
		t.Fatalf("got %v, want it paused with the reason", r)
	}
	if r := must(w.Resume(w.ctx, "r")); r.State != active || r.Failures != 0 {
		t.Errorf("got %v, want it active", r)
	}
}

func TestResumingAfterTheClockWentBackRepeatsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, runDone)
	must(w.Create(w.ctx, &v1.Routine{Name: "r", Prompt: "go", Schedule: &v1.Schedule{Cron: "@hourly"}}))
	w.pass(time.Hour)
	w.pass(-time.Hour)
	must(w.Pause(w.ctx, "r"))
	must(w.Resume(w.ctx, "r"))
	w.pass(time.Hour)
	w.want("DONE")
}

func TestOnlySoManyWorkAtOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, runWorking)
	for range MaxWorking + 1 {
		must(w.Create(w.ctx, &v1.Routine{Prompt: "go", Schedule: &v1.Schedule{At: timestamppb.New(w.now.Add(time.Second - 1))}}))
	}
	w.pass(time.Second)
	before := len(w.requests)
	w.lastRun().State = runDone
	if w.pass(0); before != MaxWorking || len(w.requests) != MaxWorking+1 {
		t.Errorf("started %d and then %d, want %d and one more", before, len(w.requests), MaxWorking)
	}
}

func TestOthersSeeNothingAndAnEditTakesTheEditorsRights(t *testing.T) {
	t.Parallel()
	w := newWorld(t, runDone)
	w.hourly(&v1.Routine{})
	fired, run := must(w.Fire(w.ctx, "r")), []v1.Right{v1.Right_RIGHT_RUN}
	other := access.With(w.ctx, access.Caller{Principal: "other", Rights: run})
	_, slotErr := w.Slot(other, ids.Of(fired.Id))
	_, err := w.Delete(other, fired.RoutineId.Ulid)
	if all, _, _ := w.List(other, &v1.ListRoutinesRequest{}); len(all) > 0 || !errors.Is(err, fault.ErrNotFound) || !errors.Is(slotErr, fault.ErrNotFound) {
		t.Errorf("got %v, %v, %v, want nothing", all, err, slotErr)
	}
	weaker := access.With(w.ctx, access.Caller{Principal: access.OwnerPrincipal, Rights: run})
	if r := must(w.Update(weaker, &v1.UpdateRoutineRequest{Routine: "r", Values: &v1.Routine{Prompt: "mine"}, Fields: []string{"prompt"}})); r.Rights[0] != run[0] || r.Prompt != "mine" {
		t.Errorf("got %v, want the editor's rights", r)
	}
}

func (w *world) exec(query string, args ...any) {
	must(0, w.cfg.DB.Write(w.ctx, store.Lazy, func(tx *store.Tx) error {
		_, err := tx.Exec(query, args...)
		return err
	}))
}

const counter = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) "

func TestLimits(t *testing.T) {
	t.Parallel()
	w := newWorld(t, runDone)
	w.hourly(&v1.Routine{})
	w.exec(counter+"INSERT INTO routine_runs SELECT NULL, i, id, i, 5, 0, 0, 0, x'' FROM n, routines", MaxHistory)
	w.pass(time.Hour)
	if kept := must(store.Column[int](w.cfg.DB.QueryRow(w.ctx, "SELECT count(*) FROM routine_runs"))); kept != MaxHistory {
		t.Errorf("kept %d records, want %d", kept, MaxHistory)
	}
	w.exec(counter+"INSERT INTO routines (id, principal, name, due, record) SELECT i, 'owner', NULL, NULL, x'' FROM n", MaxRoutines-2)
	must(w.Create(w.ctx, &v1.Routine{
		Name: strings.Repeat("a", MaxNameBytes), Prompt: strings.Repeat("a", MaxPromptBytes), Retries: MaxRetries, RetryBackoff: durationpb.New(MaxBackoff),
		Timeout: durationpb.New(MaxTimeout), Schedule: &v1.Schedule{Every: durationpb.New(schedule.MaxInterval)},
	}))
	must(schedule.Preview(&v1.Schedule{Every: durationpb.New(schedule.MinInterval)}, w.now, schedule.MaxPreview))
	for want, r := range map[string]*v1.Routine{
		"MaxPromptBytes": {Prompt: strings.Repeat("a", MaxPromptBytes)}, "MaxNameBytes": {Name: strings.Repeat("a", MaxNameBytes+1)},
		"MaxRetries": {Retries: MaxRetries + 1}, "MaxTimeout": {Timeout: durationpb.New(MaxTimeout + 1)}, "MaxRoutines": {},
		"MaxBackoff": {RetryBackoff: durationpb.New(MaxBackoff + 1)}, "workspace": {Workspace: "here"}, "has passed": {Schedule: &v1.Schedule{At: timestamppb.New(w.now)}},
	} {
		if r.Prompt += "a"; r.Schedule == nil {
			r.Schedule = &v1.Schedule{Cron: "@daily"}
		}
		if _, err := w.Create(w.ctx, r); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// One step every 30 seconds is all that waiting routines cost.
func BenchmarkIdleWith10000Routines(b *testing.B) {
	w := newWorld(b, runDone)
	w.hourly(&v1.Routine{})
	w.exec(counter+"INSERT INTO routines (id, principal, name, due, record) SELECT i, principal, NULL, due + i, record FROM n, routines", 10000)
	for b.Loop() {
		w.pass(0)
	}
}
