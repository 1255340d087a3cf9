package run

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/agent"
	"github.com/palyra/palyra/pkg/gate"
	"github.com/palyra/palyra/pkg/history"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/policy"
	"github.com/palyra/palyra/pkg/prompt"
	"github.com/palyra/palyra/pkg/session"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/tool"
)

// loop is a worker's run at work: ask the model, pass its calls through the gate, repeat.
type loop struct {
	*worker
	scope *gate.Scope
	// request has the parts that stay the same for every call to the model.
	request model.Request
	route   *model.Route // nil until the model is first needed

	turns, continuations int32
	// contextTokens is the provider's count of the conversation at its last answer.
	contextTokens int
	// steps are digests of the latest calls with their results.
	steps [][sha256.Size]byte
}

func newLoop(ctx context.Context, w *worker) (*loop, error) {
	m, r := w.m, w.row
	s, err := session.Get(ctx, m.DB, r.session())
	if err != nil {
		return nil, err
	}
	a, err := m.Agents.Get(r.Agent)
	if err != nil {
		return nil, err
	}
	l := &loop{worker: w, turns: r.Turns, continuations: r.stored.Continuations, contextTokens: int(s.ContextTokens)}
	skills := prompt.Skills(r.Workspace, m.ConfigDir)
	l.scope = m.scope(ctx, r, s, l.ownTools(skills))
	l.scope.Record = w.record
	l.request = model.Request{
		System:   m.clean(prompt.System(prompt.Input{Roots: r.stored.Roots, ConfigDir: m.ConfigDir, Instructions: a.Instructions, Skills: skills})),
		CacheKey: string(r.session()), Turn: int(s.Turns),
	}
	for _, spec := range l.scope.Tools.Offered() {
		l.request.Tools = append(l.request.Tools, model.ToolSpec{Name: spec.Name, Description: spec.Description, Schema: spec.Schema})
	}
	return l, nil
}

func (m *Manager) scope(ctx context.Context, r *record, s *v1.Session, own []tool.Tool) *gate.Scope {
	env := m.toolEnv(r)
	scope := &gate.Scope{
		Env: *env, Owner: ids.Of(r.stored.RootSessionId), Mode: policy.Mode(agent.ModeWord(r.ApprovalMode)),
		Tools:   tool.NewBox(ctx, env, append(slices.Clone(m.Tools), tool.Fixed(own...)), r.stored.Tools),
		Sandbox: m.Sandbox.Status(env.Roots).Level, NoUndo: m.Workspace.Covers(env.Roots) != nil,
	}
	scope.Tainted.Store(s.GetTainted())
	return scope
}

// run returns why it stopped, which for work that is done is finished. Each
// round starts from what the journal says, so it can begin anywhere.
func (l *loop) run(ctx context.Context) error {
	for ctx.Err() == nil {
		if calls := l.view.Pending(); len(calls) > 0 {
			if err := l.pass(ctx, calls); err != nil {
				return err
			}
		}
		if err := l.takeSteering(); err != nil {
			return err
		}
		if err := l.checkStop(); err != nil {
			return err
		}
		if err := l.answer(ctx); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (l *loop) pass(ctx context.Context, calls []*history.Call) error {
	known := len(l.view.Events)
	if err := l.m.Gate.Pass(ctx, l.scope, calls); err != nil {
		return err
	}
	if err := l.refresh(); err != nil {
		return err
	}
	if l.row.stored.Crashes > 0 && calls[0].Start == nil {
		l.row.stored.Crashes = 0
		if err := l.change(store.Lazy, func(tx *store.Tx, r *record) error { r.stored.Crashes = 0; return r.save(tx) }); err != nil {
			return err
		}
	}
	return l.checkProgress(calls, l.view.Events[known:])
}

// checkProgress stops a model that goes round in a circle of up to three steps,
// with the same calls and the same results each time.
func (l *loop) checkProgress(calls []*history.Call, events []*v1.JournalEvent) error {
	var step []string
	for _, c := range calls {
		step = append(step, c.Tool+" "+c.Input)
	}
	for _, e := range events {
		step = append(step, e.Event.GetToolResult().GetText())
	}
	slices.Sort(step)
	const longestCircle = 3
	l.steps = append(l.steps[max(0, len(l.steps)-longestCircle*MaxRepeats):], sha256.Sum256([]byte(strings.Join(slices.Compact(step), "\x00"))))
	for circle := 1; circle <= longestCircle; circle++ {
		if from := len(l.steps) - circle*MaxRepeats; from >= 0 && slices.Equal(l.steps[from:len(l.steps)-circle], l.steps[from+circle:]) {
			name, _ := tool.Unwrap(calls[0].Tool, []byte(calls[0].Input))
			return status{limited, v1.StopReason_STOP_REASON_NO_PROGRESS, fmt.Sprintf(
				"the model repeated the same %.64s call %d times with no progress (run.MaxRepeats), so it was stopped; tell it what to try instead", name, MaxRepeats)}
		}
	}
	return nil
}

// takeSteering moves prompts that steer from the queue into this run.
func (l *loop) takeSteering() error {
	if !l.steered.Swap(false) {
		return nil
	}
	steers := func(r *record) bool { return r.State == queued && r.Delivery == v1.Delivery_DELIVERY_STEER }
	if open, err := openRuns(l.m.DB, l.row.session()); err != nil || !slices.ContainsFunc(open, steers) {
		return err
	}
	if err := l.refresh(); err != nil {
		return err
	}
	var taken []*v1.JournalEvent
	err := l.change(store.Synced, func(tx *store.Tx, me *record) error {
		open, err := openRuns(tx, me.session())
		for _, r := range open {
			if err == nil && steers(r) && !me.stored.AbortRequested {
				r.MergedIntoId, taken = me.Id, append(taken, promptEntry(l.id, r))
				err = l.m.set(tx, r, status{state: merged, message: "the active run took this prompt in"})
			}
		}
		if err != nil {
			return err
		}
		return l.m.Journal.Append(tx, me.session(), taken...)
	})
	if err == nil {
		l.view.Events, l.steps = append(l.view.Events, taken...), nil
	}
	return err
}

// checkStop returns why the run should not call the model again, if it should not.
func (l *loop) checkStop() error {
	switch last := l.view.Last(); model.Stop(last.GetMessage().GetStop()) {
	case model.StopEnd, model.StopTools:
		return finished
	case model.StopRefusal:
		return status{failed, v1.StopReason_STOP_REASON_REFUSAL, "the model declined to answer; put the request another way, or try another model"}
	case model.StopMaxTokens:
		goOn := &v1.MessageEnvelope{Text: "You reached the output limit. Continue from where you stopped.", Origin: &v1.Origin{Channel: l.row.Channel, Automatic: true}}
		err := l.continuePast(v1.StopReason_STOP_REASON_MAX_TOKENS, "the answer reached the model's output limit",
			&v1.RunStreamEvent{Event: &v1.RunStreamEvent_Prompt{Prompt: goOn}})
		if err != nil {
			return err
		}
	}
	most := int32(l.m.Settings.Get().Run.MaxTurns)
	if most == 0 {
		most = DefaultMaxTurns
	}
	if l.turns >= most*(l.continuations+1) {
		return l.continuePast(v1.StopReason_STOP_REASON_MAX_TURNS, fmt.Sprintf("the run reached its limit of %d model turns (run.max_turns)", most))
	}
	return nil
}

// continuePast takes the run past a limit if it may go on, and otherwise returns its end.
func (l *loop) continuePast(reason v1.StopReason, what string, events ...*v1.RunStreamEvent) error {
	if l.row.stored.Request.AutoResume != v1.AutoResume_AUTO_RESUME_ON_CONTINUATION || l.continuations >= MaxContinuations {
		if l.continuations >= MaxContinuations {
			what += fmt.Sprintf(" after going on %d times (run.MaxContinuations),", MaxContinuations)
		}
		return status{limited, reason, fmt.Sprintf("%s and needs continuing: palyra agent run %s continue", what, sameAgain(l.row))}
	}
	l.continuations++
	l.record.Add(append(events, gate.Warning(fmt.Sprintf("%s; going on (%d of %d)", what, l.continuations, MaxContinuations)))...)
	if err := l.change(store.Lazy, func(tx *store.Tx, r *record) error { r.stored.Continuations = l.continuations; return r.save(tx) }); err != nil {
		return err
	}
	return l.refresh()
}

// sameAgain returns the flags that go on in r's session as r did, and so in no looser a mode.
func sameAgain(r *record) string {
	flags := fmt.Sprintf("--session-id %s --agent %s --approval-mode %s", r.session(), r.Agent, agent.ModeWord(r.ApprovalMode))
	if name := r.stored.Request.Model; name != "" {
		flags += " --model '" + strings.ReplaceAll(name, "'", `'\''`) + "'"
	}
	return flags
}
