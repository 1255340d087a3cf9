package run

import (
	"cmp"
	"context"
	"strings"

	"google.golang.org/protobuf/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/agent"
	"github.com/palyra/palyra/pkg/safety/policy"
	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/store"
)

// mode returns the approval mode that a run asks for. The enum runs from strict to loose.
func (pl *placer) mode(caller access.Caller, asked v1.ApprovalMode, s *v1.Session, a *v1.AgentRecord) (v1.ApprovalMode, error) {
	loosest := pl.loosest(caller, a)
	if asked > loosest && !caller.Has(v1.Right_RIGHT_APPROVE) {
		return 0, fault.Denied("the approval mode %s needs a token with the approve right; the loosest for this one is %s", agent.ModeWord(asked), agent.ModeWord(loosest))
	}
	return cmp.Or(asked, min(cmp.Or(s.GetApprovalMode(), pl.usual(a)), loosest)), nil
}

// loosest returns the loosest mode that a caller may have. One who may not approve calls may not wave
// them through either: it gets no looser a mode than the agent's, and allow only if that is the default.
func (pl *placer) loosest(caller access.Caller, a *v1.AgentRecord) v1.ApprovalMode {
	if caller.Has(v1.Right_RIGHT_APPROVE) {
		return v1.ApprovalMode_APPROVAL_MODE_ALLOW
	}
	return min(pl.usual(a), max(pl.configuredMode(), v1.ApprovalMode_APPROVAL_MODE_AUTO))
}

func (pl *placer) usual(a *v1.AgentRecord) v1.ApprovalMode {
	return cmp.Or(a.ApprovalMode, pl.configuredMode())
}

func (pl *placer) configuredMode() v1.ApprovalMode {
	return cmp.Or(agent.ParseMode(pl.cfg.Settings.Get().Run.ApprovalMode), v1.ApprovalMode_APPROVAL_MODE_AUTO)
}

// effectiveMode lowers auto to ask where there is no sandbox or no undo, and says why.
func (pl *placer) effectiveMode(mode v1.ApprovalMode, roots []string) (v1.ApprovalMode, string) {
	box, noUndo := pl.cfg.Sandbox.Status(roots), pl.cfg.Workspace.Covers(roots)
	effective, _ := policy.EffectiveMode(policy.Mode(agent.ModeWord(mode)), box.Level, noUndo != nil)
	var whys []string
	if box.Level == sandbox.None {
		whys = append(whys, "commands have no sandbox here: "+box.Reason)
	}
	if noUndo != nil {
		whys = append(whys, noUndo.Error())
	}
	result := agent.ParseMode(string(effective))
	if result != mode {
		whys = append(whys, "so the approval mode is "+string(effective))
	}
	return result, strings.Join(whys, "; ")
}

// Mode returns the approval mode that a caller's run would get, or why it may not have the one that it asks for.
func (m *Manager) Mode(caller access.Caller, asked v1.ApprovalMode, s *v1.Session, a *v1.AgentRecord) (v1.ApprovalMode, error) {
	return m.places.mode(caller, asked, s, a)
}

// switchMode gives a session's active run the mode that its next one would get from the caller in ctx.
// The run's sub-tasks follow, but for those that were made read-only.
func (m *Manager) switchMode(ctx context.Context, tx *store.Tx, s *v1.Session) error {
	if s.ActiveRunId == nil {
		return nil
	}
	top, err := load(tx, ids.Of(s.ActiveRunId))
	if err != nil {
		return err
	}
	a, err := m.cfg.Agents.Get(top.Agent)
	if err != nil {
		return err
	}
	mode, err := m.places.mode(access.From(ctx), 0, s, a)
	if err != nil {
		return err
	}
	mode, _ = m.places.effectiveMode(mode, top.stored.Roots)
	all, err := tree(ctx, tx, top)
	if err != nil {
		return err
	}
	for i, r := range all {
		if Ended(r.State) || r.ApprovalMode == mode {
			continue
		}
		if r, err = load(tx, r.id()); err != nil {
			return err
		}
		r.ApprovalMode = mode
		if i > 0 { // no looser than it was made, as by its agent or read_only
			r.ApprovalMode = min(mode, cmp.Or(r.stored.Request.ApprovalMode, mode))
		}
		if err := r.save(tx); err != nil {
			return err
		}
		if err := m.states.append(tx, r, &v1.RunStreamEvent{Event: &v1.RunStreamEvent_Status{Status: proto.CloneOf(r.Run)}}); err != nil {
			return err
		}
		tx.OnCommit(func() { m.crew.nudge(r.id()) })
	}
	return nil
}

// switchQueue gives a session's mode to the prompts that wait in its queue, as they would get it if they were sent now.
// None gets a looser one than it asked for, or than its sender or the caller in ctx may have.
func (m *Manager) switchQueue(ctx context.Context, tx *store.Tx, s *v1.Session) error {
	open, err := openRuns(tx, ids.Of(s.Id))
	if err != nil {
		return err
	}
	for _, r := range open {
		if r.State != queued {
			continue
		}
		a, err := m.cfg.Agents.Get(r.Agent)
		if err != nil { // it has been removed meanwhile
			a = &v1.AgentRecord{ApprovalMode: r.ApprovalMode}
		}
		mode, err := m.places.mode(access.From(ctx), 0, s, a)
		if err != nil {
			return err
		}
		if !r.stored.MayApprove {
			mode = min(mode, m.places.loosest(access.Caller{}, a))
		}
		r.ApprovalMode, _ = m.places.effectiveMode(min(mode, cmp.Or(r.stored.Request.ApprovalMode, mode)), r.stored.Roots)
		if err := r.save(tx); err != nil {
			return err
		}
	}
	return nil
}

// followMode takes up a change of the run's mode. The worker calls it before each call and each answer.
func (w *worker) followMode() error {
	if err := w.tightenMode(); err != nil {
		return err
	}
	if !w.moded.Swap(false) {
		return nil
	}
	r, err := load(w.cfg.DB, w.id)
	if err != nil {
		w.moded.Store(true)
		return err
	}
	if r.ApprovalMode != w.row.ApprovalMode { // each sub-task nudges too, while other calls are under way
		w.row.ApprovalMode = r.ApprovalMode
		w.scope.Mode = policyMode(r.ApprovalMode)
	}
	return nil
}
