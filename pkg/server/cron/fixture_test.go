package cron

import (
	"context"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/store"
)

// world is a scheduler on a real database, with a clock and runs that the test moves.
type world struct {
	*Scheduler
	t        testing.TB
	ctx      context.Context
	now      time.Time
	runs     map[ids.ID]*v1.Run
	requests []*v1.RunRequest
	// state is the one that new runs are in.
	state v1.RunState
	// crash makes a start take effect and its answer get lost.
	crash bool
	// session is the one that new runs are in.
	session ids.ID
	// answer is every run's, briefs are what each was told, and told is what was reported.
	answer string
	briefs []string
	told   []*v1.Notice
}

type worldRuns struct{ *world }

func (w worldRuns) Start(ctx context.Context, req *v1.RunRequest) (*v1.Run, error) {
	if w.runs[ids.Of(req.RunId)] == nil {
		w.runs[ids.Of(req.RunId)] = &v1.Run{Id: req.RunId, SessionId: w.session.Proto(), State: w.state, Message: "the reason", Usage: &v1.Usage{InputTokens: 40}}
		w.requests = append(w.requests, req)
		w.briefs = append(w.briefs, run.RoutineOf(ctx).Context)
	}
	if w.crash {
		return nil, fault.Busy("killed")
	}
	return w.Get(ctx, ids.Of(req.RunId))
}

func (w worldRuns) Get(_ context.Context, id ids.ID) (*v1.Run, error) {
	if w.runs[id] == nil {
		return nil, fault.NotFound("no run")
	}
	return w.runs[id], nil
}

func (w worldRuns) Abort(ctx context.Context, id ids.ID) (*v1.Run, error) {
	w.runs[id].State = v1.RunState_RUN_STATE_ABORTED
	w.poke()
	return w.Get(ctx, id)
}

func (w worldRuns) Outcome(context.Context, *v1.Run) (string, *v1.ToolApprovalRequest, error) {
	return w.answer, &v1.ToolApprovalRequest{Proposal: &v1.ToolProposal{Tool: "shell", Title: "git push"}}, nil
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newWorld(t testing.TB, state v1.RunState) *world {
	db := must(store.Open(t.Context(), filepath.Join(t.TempDir(), "db")))
	t.Cleanup(func() { db.Close() })
	w := &world{t: t, ctx: access.With(t.Context(), access.Owner()), now: time.Date(2026, 1, 1, 0, 0, 30, 0, time.UTC), runs: map[ids.ID]*v1.Run{}, state: state}
	w.Scheduler = New(Config{
		DB: db, Runs: worldRuns{w}, Vet: func(context.Context, *v1.Routine) error { return nil },
		VetNotify: func(context.Context, string) error { return nil },
		Report:    func(_ *store.Tx, n *v1.Notice) error { w.told = append(w.told, n); return nil },
		Clean:     strings.Clone, Log: slog.New(slog.DiscardHandler), Now: func() time.Time { return w.now },
	})
	return w
}

// hourly adds r as the routine "r".
func (w *world) hourly(r *v1.Routine) {
	r.Name, r.Prompt, r.Schedule = "r", "go", &v1.Schedule{Every: durationpb.New(time.Hour)}
	must(w.Create(w.ctx, r))
}

// pass moves the clock, steps as Serve would, and returns when there is more to do.
func (w *world) pass(d time.Duration) time.Time {
	for w.now = w.now.Add(d); ; {
		next := must(w.step(w.ctx))
		select {
		case <-w.poked:
		default:
			return next
		}
	}
}

func (w *world) lastRun() *v1.Run { return w.runs[ids.Of(w.requests[len(w.requests)-1].RunId)] }

func (w *world) history(name string) []*v1.RoutineRun {
	runs, _, err := w.History(w.ctx, &v1.ListRoutineRunsRequest{Routine: name, PageSize: 1000})
	return must(runs, err)
}

// want checks the outcomes of "r", oldest first.
func (w *world) want(outcomes string) {
	w.t.Helper()
	var got string
	for _, r := range w.history("r") {
		got = strings.TrimPrefix(r.Outcome.String(), "ROUTINE_OUTCOME_") + " " + got
	}
	if strings.TrimSpace(got) != outcomes {
		w.t.Fatalf("got %q, want %q", got, outcomes)
	}
}
