// Package gate is the one path that every tool call takes: validate, decide,
// ask if need be, record, run, redact, bound, record.
package gate

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/approval"
	"github.com/palyra/palyra/pkg/artifact"
	"github.com/palyra/palyra/pkg/config"
	"github.com/palyra/palyra/pkg/history"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/policy"
	"github.com/palyra/palyra/pkg/redact"
	"github.com/palyra/palyra/pkg/sandbox"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/tool"
	"github.com/palyra/palyra/pkg/workspace"
)

// Gate is what all calls share.
type Gate struct {
	Config    func() *config.Config
	Redactor  *redact.Redactor
	Approvals *approval.Store
	Artifacts artifact.Store
	// Protected are Palyra's own folders, with symlinks resolved.
	Protected []string
	Workspace *workspace.Store
	// Secret returns a vault secret that the call's agent or principal may use.
	Secret func(ctx context.Context, env *tool.Env, name string) (string, error)
	// Veto, if set, may refuse a call that policy would run or ask about.
	Veto func(ctx context.Context, env *tool.Env, call *v1.ToolProposal) (reason string)
}

// Recorder is a run's way into the journal. It is safe for concurrent use.
type Recorder interface {
	// Add queues events, which are then committed together.
	Add(events ...*v1.RunStreamEvent)
	// Output queues live output of a call.
	Output(call ids.ID, text string)
	// Commit writes all that is queued.
	Commit(store.Durability) error
}

// Scope is the run that calls belong to.
type Scope struct {
	// Env is the same for all its calls, but for the fields that the gate sets.
	Env tool.Env
	// Owner is the session that owns its grants and its changes to files: its
	// own, or for a sub-task the one at the top.
	Owner   ids.ID
	Tools   *tool.Box
	Mode    policy.Mode
	Sandbox sandbox.Level
	NoUndo  bool
	// Tainted is set once the session has read untrusted content.
	Tainted atomic.Bool
	Record  Recorder
}

// Question is the error with which Pass stops at a call that a person must
// answer. Nothing of it is recorded yet: the caller does that as it parks the run.
type Question struct {
	Approval *v1.ApprovalRecord
	Events   []*v1.RunStreamEvent
}

func (*Question) Error() string { return "a call needs approval" }

// ErrSuspended is returned by a tool that has to wait for longer than a run
// should stay in memory. Its call gets no result and is made again later, so it
// must declare no effects.
var ErrSuspended = errors.New("the call is suspended")

// Pass takes calls through the gate in order, running neighbours that only read
// side by side. It may be called again with the calls that are left, after an
// approval or a crash. A call's failure is its result; an error ends the pass.
func (g *Gate) Pass(ctx context.Context, s *Scope, calls []*history.Call) error {
	var readers errgroup.Group
	readers.SetLimit(MaxParallelCalls)
	for _, call := range calls {
		if ctx.Err() != nil {
			break
		}
		a, err := g.admit(ctx, s, call)
		if err == nil && a == nil {
			continue // it has its result
		}
		if err == nil && a.Effects.ReadOnly() && a.Kind != tool.Think && len(calls) > 1 {
			s.Record.Add(a.events...) // here, so that calls show in the model's order
			a.events = nil
			readers.Go(func() error { return g.run(ctx, s, a) })
			continue
		}
		if failed := readers.Wait(); failed != nil {
			return failed
		}
		if err == nil {
			err = g.run(ctx, s, a)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(readers.Wait(), context.Cause(ctx))
}

// Close gives a result to each call that will not be passed, so that the
// history stays valid. why says what stopped the run.
func (g *Gate) Close(record Recorder, calls []*history.Call, why string) {
	for _, call := range calls {
		c := unwrap(call)
		if call.Start != nil {
			record.Add(g.failure(c, "This call was interrupted, because "+why+". Its outcome is unknown."))
			continue
		}
		record.Add(append(g.propose(c, nil), g.failure(c, "This call was not run, because "+why+"."))...)
	}
}
