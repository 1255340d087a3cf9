package gate

import (
	"context"
	"errors"
	"slices"

	"github.com/palyra/palyra/pkg/safety/policy"
	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/safety/workspace"
)

// track has what a call changes kept for undo, until the Tracking is finished. That is
// nil if there is nothing to keep. If not all can be kept and the call would run only
// because it can be undone, the error is a *Question.
func (g *Gate) track(ctx context.Context, s *Scope, a *admitted) (*workspace.Tracking, error) {
	e := a.Effects
	commands := e.Command != nil && !s.NoUndo
	if e.Node != "" || len(e.Writes) == 0 && !commands && !e.Internal {
		return nil, nil
	}
	call := workspace.Call{Session: s.ledger(), ID: a.env.Call, Roots: a.env.Roots, Writes: g.lessTemp(s, e.Writes), Partial: s.NoUndo || s.Mode == policy.Allow}
	if commands {
		call.Scan = !g.supervised(a) && !a.decision.OnlyReads()
		if g.supervised(a) {
			call.Roots = slices.Concat(call.Roots, g.Sandbox.Repositories(call.Roots).GitDirs)
		}
		call.Ask = a.flight.ask
	}
	tracking, err := g.Workspace.Track(ctx, call)
	if !errors.Is(err, workspace.ErrNotCovered) {
		return tracking, err
	}
	if call.Partial { // undo is off altogether, and the user has been told
		return nil, nil
	}
	if err := g.askWithoutUndo(ctx, s, a, err); err != nil {
		return nil, err
	}
	call.Partial = true
	if tracking, err = g.Workspace.Track(ctx, call); errors.Is(err, workspace.ErrNotCovered) {
		return nil, nil
	}
	return tracking, err
}

// supervised reports whether the sandbox will tell of each change that a command is about to make.
func (g *Gate) supervised(a *admitted) bool {
	if g.Sandbox == nil || a.permit.Unsandboxed {
		return false
	}
	status := g.Sandbox.Status(a.env.Roots)
	return status.Level != sandbox.None && status.Unsupervised == ""
}

// askWithoutUndo judges a call again, as one that cannot be undone. It returns nil if
// the call may run all the same: a person has allowed it, or a rule does.
func (g *Gate) askWithoutUndo(ctx context.Context, s *Scope, a *admitted, why error) error {
	if a.approved {
		return nil
	}
	bare := &Scope{Env: s.Env, Owner: s.Owner, Copy: s.Copy, Tools: s.Tools, Mode: s.Mode, Sandbox: s.Sandbox, NoUndo: true}
	bare.Tainted.Store(s.Tainted.Load())
	decision, err := g.decide(ctx, bare, a.name, a.Action)
	if err != nil || decision.Verdict == policy.Allowed {
		return err
	}
	decision.Rule = ruleNoUndo
	decision.Reason = why.Error()
	// Its verdict so far is not recorded, since the answer takes the place of that.
	events := slices.DeleteFunc(a.events, isDecision)
	return g.question(s, a.call, a.Action, decision, events)
}

const ruleNoUndo = "builtin:no-undo"

// finishTracking tells the user of whatever could not be kept.
func (g *Gate) finishTracking(ctx context.Context, tracking *workspace.Tracking) (warning string) {
	warning, err := tracking.Finish(ctx)
	if err != nil {
		return g.clean("what this call changed could not be recorded for undo: " + err.Error())
	}
	return g.clean(warning)
}
