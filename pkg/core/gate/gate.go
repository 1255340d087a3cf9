// Package gate is the one path that every tool call takes: validate, decide,
// ask if need be, record, run, redact, bound, record.
package gate

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/safety/approval"
	"github.com/palyra/palyra/pkg/safety/policy"
	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/safety/workspace"
	"github.com/palyra/palyra/pkg/safety/worktree"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/artifact"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/store/journal"
	"github.com/palyra/palyra/pkg/tool"
)

// Gate is what all calls share.
type Gate struct {
	Config    func() *config.Config
	Redactor  *redact.Redactor
	Approvals *approval.Store
	Artifacts artifact.Store
	Journal   *journal.Journal
	// Sandbox finds the workspace's credential files. It may be nil.
	Sandbox *sandbox.Sandbox
	// Protected are Palyra's own folders, with symlinks resolved.
	Protected []string
	Workspace *workspace.Store
	// Network is nil where sandboxed commands get none.
	Network *Network
	// Secret returns a vault secret that the call's agent or principal may use.
	Secret func(ctx context.Context, agent, principal, name string) (string, error)
	// Veto, if set, may refuse a call that policy would run or ask about.
	Veto func(ctx context.Context, env *tool.Env, call *v1.ToolProposal) (reason string)
	// AfterEdit, if set, checks what a file tool has written, and returns what the model should hear.
	AfterEdit func(context.Context, Edit) string

	// held are the running calls whose runs are parked on a question of theirs, by id.
	held sync.Map
}

// Recorder is a run's way into the journal. It is safe for concurrent use.
type Recorder interface {
	// Add queues events, which are then committed together.
	Add(events ...*v1.RunStreamEvent)
	// Result queues a call's result, with what only the daemon needs of it.
	Result(*v1.JournalEvent)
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
	Owner ids.ID
	// Ledger, if set, takes its place for changes to files and for servers, as those of a sub-task in a copy are its own.
	Ledger ids.ID
	// Copy is the one that the workspace lies in, if any.
	Copy worktree.Place
	// Shared is set once other runs may write to the workspace under the same ledger.
	Shared atomic.Bool
	// Parent is the session that delegated this one, if any.
	Parent ids.ID
	Tools  *tool.Box
	Mode   policy.Mode
	// Moded, if set, is called before each call is judged, and may change Mode.
	Moded func() error
	// Keeps, if set, returns why one of Tools may no longer be called, or nil.
	Keeps   func(tool string) error
	Sandbox sandbox.Level
	// Instructions are the files that the model was given as instructions, whatever their names.
	Instructions []string
	NoUndo       bool
	// Unattended says that a question is refused as it is asked.
	Unattended bool
	// Tainted is set once the session has read untrusted content.
	Tainted atomic.Bool
	Seen    Seen
	Record  Recorder
}

func (s *Scope) ledger() ids.ID { return cmp.Or(s.Ledger, s.Owner) }

// project is the workspace that grants belong to.
func (s *Scope) project() string { return s.Copy.InOrigin(s.Env.Roots[0]) }

func (s *Scope) here(rules []policy.Rule) []policy.Rule {
	return policy.InCopy(rules, s.Copy.Origin, s.Copy.Tree)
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
// side by side, and sub-tasks too. It may be called again with the calls that are left, after an
// approval or a crash. A call's failure is its result; an error ends the pass.
func (g *Gate) Pass(ctx context.Context, s *Scope, calls []*history.Call) error {
	defer g.Learn(&s.Env) // a command may have made a key, and printed it
	var waiters errgroup.Group
	err := g.pass(ctx, s, calls, &waiters)
	return cmp.Or(waiters.Wait(), err, context.Cause(ctx))
}

// joins reports whether a call can be made while sub-tasks are at work. Any other may depend on what they do.
func (g *Gate) joins(ctx context.Context, s *Scope, pending *history.Call) bool {
	c := unwrap(pending)
	c.name, c.input = s.Tools.Mend(c.name, c.input)
	action, err := g.prepare(ctx, s, g.env(s, ids.Of(c.Id)), c)
	return err != nil || action.Effects.ReadOnly() && action.Question == nil && !action.InOrder
}

func (g *Gate) pass(ctx context.Context, s *Scope, calls []*history.Call, waiters *errgroup.Group) error {
	var readers errgroup.Group
	readers.SetLimit(MaxParallelCalls)
	waiting := false
	for _, call := range calls {
		if waiting && !g.joins(ctx, s, call) {
			if err := cmp.Or(readers.Wait(), waiters.Wait()); err != nil {
				return err
			}
			waiting = false
		}
		if ctx.Err() != nil {
			break
		}
		if held := g.takeHeld(call.Id); held != nil {
			if err := g.resume(ctx, s, held, call.Decision); err != nil {
				return err
			}
			continue
		}
		a, err := g.admit(ctx, s, call)
		if err == nil && a == nil {
			continue // it has its result
		}
		if err == nil && a.Effects.ReadOnly() && (a.Kind != tool.Think || a.Together) && !a.InOrder && len(calls) > 1 {
			s.Record.Add(a.events...) // here, so that calls show in the model's order
			a.events = nil
			a.beside = true
			group := &readers
			if a.Together {
				group = waiters
				waiting = true
			}
			group.Go(func() error { return g.run(ctx, s, a) })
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
	return readers.Wait()
}

// Close gives a result to each call that will not be passed, so that the
// history stays valid. why says what stopped the run.
func (g *Gate) Close(record Recorder, calls []*history.Call, why string) {
	for _, call := range calls {
		c := unwrap(call)
		if held := g.takeHeld(call.Id); held != nil {
			held.drop(why)
		}
		if call.Start != nil {
			record.Add(g.failure(c, "This call was interrupted, because "+why+". Its outcome is unknown."))
			continue
		}
		record.Add(append(g.propose(c, nil), g.failure(c, "This call was not run, because "+why+"."))...)
	}
}
