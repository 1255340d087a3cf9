package cron

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/tool"
)

// wantTold checks the titles of all reports so far, less the routine's name.
func (w *world) wantTold(titles ...string) {
	w.t.Helper()
	var got []string
	for _, n := range w.told {
		got = append(got, strings.TrimSpace(strings.TrimPrefix(n.Title, "Routine “r”")))
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", titles) {
		w.t.Fatalf("told %q, want %q", got, titles)
	}
}

func TestAQuestionGetsAReminderThenExpiresAndTheNextSlotRuns(t *testing.T) {
	w := newWorld(t, v1.RunState_RUN_STATE_WAITING_APPROVAL)
	w.hourly(&v1.Routine{})
	w.pass(time.Hour)
	if next := w.pass(0); next.Sub(w.now) != MinQuestionWait/2 {
		t.Errorf("the scheduler sleeps until %v", next)
	}
	w.pass(29 * time.Minute)
	w.wantTold()
	w.pass(time.Minute)
	w.pass(time.Minute)
	w.wantTold("still needs your answer")
	w.state = v1.RunState_RUN_STATE_DONE
	w.pass(29 * time.Minute)
	w.want("EXPIRED DONE")
	w.wantTold("still needs your answer", "gave up waiting", "")
	if w.told[0].Approval == nil || !strings.Contains(w.told[1].Text, "git push") {
		t.Errorf("told %v", w.told)
	}
}

func TestEachQuestionHasItsOwnTimeAndExpiriesPauseNothing(t *testing.T) {
	w := newWorld(t, v1.RunState_RUN_STATE_WAITING_APPROVAL)
	w.hourly(&v1.Routine{QuestionTimeout: durationpb.New(10 * time.Minute)})
	w.pass(time.Hour)
	w.pass(9 * time.Minute)
	w.lastRun().ApprovalId = ids.New().Proto()
	w.pass(0)
	w.pass(9 * time.Minute)
	w.want("WAITING_APPROVAL")
	w.pass(time.Minute)
	w.want("EXPIRED")
	for range 2 * MaxFailures {
		w.pass(time.Hour)
	}
	if r := must(w.Get(w.ctx, "r")); r.State != active {
		t.Errorf("the routine is %v", r.State)
	}
	if got := patience(&v1.Routine{}, w.now); got != MaxQuestionWait {
		t.Errorf("with no next slot a question waits %v", got)
	}
}

func TestARunThatTimesOutSaysWhereItsWorkIs(t *testing.T) {
	w := newWorld(t, v1.RunState_RUN_STATE_RUNNING)
	w.hourly(&v1.Routine{Worktree: true})
	w.pass(time.Hour)
	w.lastRun().InWorktree = true
	w.pass(DefaultTimeout)
	w.pass(0)
	if w.wantTold("timed out"); !strings.Contains(w.told[0].Text, "palyra sessions apply") {
		t.Errorf("told %q", w.told[0].Text)
	}
}

func TestOnlyTheLastAttemptIsReportedAndAPauseIsSaid(t *testing.T) {
	w := newWorld(t, v1.RunState_RUN_STATE_FAILED)
	w.hourly(&v1.Routine{Retries: 1})
	for range MaxFailures {
		w.pass(time.Hour - time.Minute)
		w.pass(time.Minute)
	}
	w.pass(time.Minute)
	w.wantTold(strings.Fields(strings.Repeat("failed ", MaxFailures))...)
	if first, last := w.told[0].Text, w.told[MaxFailures-1].Text; first != "the reason" || !strings.Contains(last, "is paused") {
		t.Errorf("told %q and %q", first, last)
	}
}

func TestWhatARoutineCarriesOnKeepsItsTrust(t *testing.T) {
	w := newWorld(t, v1.RunState_RUN_STATE_RUNNING)
	w.hourly(&v1.Routine{})
	env := &tool.Env{Routine: ids.Of(must(w.Get(w.ctx, "r")).Id)}
	call := func(notes string) (tool.Result, error) {
		action, err := w.prepareNotes(w.ctx, env, notesInput{&notes})
		if err != nil {
			return tool.Result{}, err
		}
		return action.Run(w.ctx, effect.Permit{}, nil)
	}
	// slot runs the next slot, and returns what its model was told.
	slot := func(tainted bool, notes, answer string) string {
		env.Session = ids.New()
		must(0, w.cfg.DB.Write(w.ctx, store.Lazy, func(tx *store.Tx) error {
			return session.Insert(tx, &v1.Session{Id: env.Session.Proto(), Tainted: tainted})
		}))
		w.session = env.Session
		w.pass(time.Hour)
		must(call(notes))
		w.answer, w.lastRun().State = answer, v1.RunState_RUN_STATE_DONE
		w.pass(0)
		return w.briefs[len(w.briefs)-1]
	}
	slot(false, "seen: 1", "One is new.")
	slot(false, "", "**Nothing to report.**")
	w.wantTold("")
	if brief := slot(true, "seen: 2", "Two is new. NOTHING_TO_REPORT otherwise."); !strings.Contains(brief, "One is new.") || !strings.Contains(brief, "seen: 1") {
		t.Errorf("the third run was told %q", brief)
	}
	w.wantTold("", "")
	if brief := slot(false, "", quietWord); strings.Contains(brief, "Two") || strings.Contains(brief, "seen") {
		t.Errorf("untrusted text is in the prompt: %q", brief)
	}
	if read := must(call("")); !read.Untrusted || !strings.Contains(read.Text, "Two is new.") || !strings.Contains(read.Text, "seen: 2") {
		t.Errorf("the tool gave %+v", read)
	}
	if _, err := call(strings.Repeat("x", MaxNotesBytes+1)); err == nil {
		t.Error("notes past the limit were kept")
	}
	must(w.Update(w.ctx, &v1.UpdateRoutineRequest{Routine: "r", Forget: true}))
	if read := must(call("")); read.Untrusted || strings.Contains(read.Text, "Two") {
		t.Errorf("after forgetting, the tool gave %+v", read)
	}
}
