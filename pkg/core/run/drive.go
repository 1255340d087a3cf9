package run

import (
	"context"
	"fmt"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/core/gate"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/core/loop"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/store"
)

// drive runs the agent loop, and returns the state that the run should then take.
// An error takes the place of that: it is a question, an abort or a fault.
func (w *worker) drive(ctx context.Context) (status, error) {
	w.cfg.Gate.Learn(w.cfg.toolEnv(w.row))
	if err := w.remask(context.WithoutCancel(ctx)); err != nil {
		return status{}, err
	}
	if w.row.stored.AbortRequested {
		return status{}, errAborted
	}
	if w.row.stored.Crashes >= MaxCrashes {
		const why = "the daemon crashed %d times during this run (run.MaxCrashes), so it was given up; `palyra daemon logs` may say why"
		return status{failed, v1.StopReason_STOP_REASON_CRASHES, fmt.Sprintf(why, MaxCrashes)}, nil
	}
	if err := w.cfg.Masking(ctx); err != nil {
		message := fmt.Sprintf("%v; then run `palyra sessions resume %s`", err, w.row.session())
		return status{parked, v1.StopReason_STOP_REASON_CREDENTIAL, message}, nil
	}
	agentLoop, err := w.newLoop(ctx)
	if err != nil {
		return status{}, err
	}
	if err := w.setUp(ctx); err != nil {
		return status{}, err
	}
	if w.row.stored.Request.Command {
		return w.runCommand(ctx)
	}
	for {
		stop := loop.Done
		if w.row.stored.OwnCallId == nil { // or else its check is under way
			if stop, err = agentLoop.Run(ctx); err != nil {
				return status{}, err
			}
		}
		if stop == loop.Done {
			end, again, err := w.conclude(ctx)
			if !again || err != nil {
				return end, err
			}
			continue
		}
		end := w.statusAfter(stop)
		if stop != loop.OutputLimit && stop != loop.TurnLimit {
			return end, nil
		}
		if !w.mayGoOn() {
			return w.needsContinuing(end), nil
		}
		if err := w.goOn(stop, end); err != nil {
			return status{}, err
		}
	}
}

// conclude returns the end of a run whose model says that it is done. If there is more to do, it
// tells the model so instead, and reports that.
func (w *worker) conclude(ctx context.Context) (_ status, again bool, _ error) {
	steps := []func(context.Context) (status, bool, error){w.awaitDetached, w.checkAnswer, w.pursueGoal, w.handIn}
	if w.row.stored.OwnCallId != nil {
		steps = steps[2:]
	}
	for _, step := range steps {
		if end, again, err := step(ctx); again || err != nil || end.state != done {
			return end, again, err
		}
	}
	return status{state: done}, false, nil
}

// takeInput puts into the conversation what has come for it, and reports whether anything had.
func (w *worker) takeInput(ctx context.Context) (bool, error) {
	if err := w.remask(ctx); err != nil {
		return false, err
	}
	reported, err := w.takeReports(ctx)
	if err != nil {
		return false, err
	}
	steered, err := w.takeSteering()
	return reported || steered, err
}

func (w *worker) newLoop(ctx context.Context) (*loop.Loop, error) {
	r := w.row
	s, err := session.Get(ctx, w.cfg.DB, r.session())
	if err != nil {
		return nil, err
	}
	a, err := w.cfg.Agents.Get(r.Agent)
	if err != nil {
		return nil, err
	}
	if r.Role != "" {
		role, err := w.cfg.Agents.Get(r.Role)
		if err != nil {
			return nil, err
		}
		a.Instructions = strings.TrimSpace(a.Instructions + "\n\n" + role.Instructions)
	}
	w.equip(ctx, s, a)
	w.scope.Record = w.record
	w.scope.Moded = w.followMode
	w.scope.Keeps = w.keepsTool
	w.scope.Seen.Recall(w.record.view)
	kept, blanks := w.keptResults()
	return loop.New(loop.Config{
		View:        w.record.view,
		Request:     model.Request{CacheKey: string(r.session()), Turn: int(s.Turns)},
		Brief:       (&briefer{worker: w}).brief,
		Waits:       w.waits,
		Blanks:      blanks,
		Kept:        kept,
		Model:       w.connect,
		Pass:        w.pass,
		Steer:       func() (bool, error) { return w.takeInput(ctx) },
		CheckBudget: w.checkBudget,
		Record:      w.record,
		Redactor:    w.cfg.Redactor,
		Seal:        w.cfg.History.Seal,
		Progress:    loop.Progress{Turns: int(r.Turns), ContextTokens: int(s.ContextTokens)},
		Limits: loop.Limits{
			Turns:   func() int { return w.maxTurns() * int(r.stored.Continuations+1) },
			Repeats: MaxRepeats,
		},
	}), nil
}

// connect resolves the run's model. If its key is lost, the run parks.
func (w *worker) connect(ctx context.Context) (loop.Model, error) {
	route, err := w.manager.keys.routeOf(ctx, w.row)
	if err != nil {
		return nil, err
	}
	inDollars := w.row.Budget.GetRunUsd()+w.row.Budget.GetDayUsd()+w.cfg.Settings.Get().Run.Budget.DayUSD > 0
	if inDollars && w.row.Turns == 0 && route.Info().Price == nil {
		const why = "the price of %s is unknown, so a budget in dollars cannot limit it; set its price in config.toml, or a budget in tokens"
		w.record.Add(gate.Warning(fmt.Sprintf(why, route.Name())))
	}
	return route, nil
}

// pass takes calls through the gate. One that gets through is progress, which
// clears the count of crashes.
func (w *worker) pass(ctx context.Context, calls []*history.Call) error {
	err := w.cfg.Gate.Pass(ctx, w.scope, calls)
	if err != nil || w.row.stored.Crashes == 0 || calls[0].Start != nil {
		return err
	}
	w.row.stored.Crashes = 0
	return w.change(store.Lazy, func(tx *store.Tx, r *record) error {
		r.stored.Crashes = 0
		return r.save(tx)
	})
}
