// Package hook runs the user's commands on events: to veto a tool call, to check
// an edit, or to pass on the news of a run.
package hook

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool"
)

const (
	parallelEvents = 4
	closeGrace     = 3 * time.Second
)

// Config is what a Runner works with.
type Config struct {
	Settings func() *config.Config
	// Dir is where commands start. It is not a workspace, so that an agent
	// cannot supply the script that a relative path names.
	Dir      string
	Getenv   func(string) string
	Redactor *redact.Redactor
	Approval func(context.Context, ids.ID) (*v1.ApprovalRecord, error)
	// Sandbox runs what follows an edit.
	Sandbox *sandbox.Sandbox
	Log     *slog.Logger
}

// Runner is safe for concurrent use.
type Runner struct {
	c       Config
	life    context.Context
	end     context.CancelFunc
	slots   chan struct{}
	working sync.WaitGroup

	mu      sync.Mutex // guards the rest
	pending int
	closed  bool
}

// New returns a Runner.
func New(c Config) *Runner {
	life, end := context.WithCancel(context.Background())
	return &Runner{c: c, life: life, end: end, slots: make(chan struct{}, parallelEvents)}
}

// Close gives the hooks at work a moment to finish, and then kills them.
func (r *Runner) Close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	defer time.AfterFunc(closeGrace, r.end).Stop()
	r.working.Wait()
	r.end()
}

func (r *Runner) hooksFor(event string) []config.Hook {
	return slices.DeleteFunc(r.c.Settings().NamedHooks(), func(h config.Hook) bool { return h.Event != event })
}

// Veto asks the hooks about a call, in order, and returns why one refuses it,
// or "". A hook that cannot answer refuses.
func (r *Runner) Veto(ctx context.Context, env *tool.Env, call *v1.ToolProposal) string {
	for _, h := range r.hooksFor(config.BeforeTool) {
		if !slices.ContainsFunc(effect.NamesOf(call.GetTool()), func(name string) bool { return tool.Selects(h.Tools, name) }) {
			continue
		}
		if result := r.run(ctx, h, toolEvent(env, call)); result.GetError() != "" {
			return strings.TrimSuffix(fmt.Sprintf("the user's hook %s %s: %s", h.Name, result.GetError(), result.GetOutput()), ": ")
		}
	}
	return ""
}

// OnStatus starts the hooks for a run's new state, and does not wait for them.
func (r *Runner) OnStatus(run *v1.Run) {
	event := eventOf(run)
	if event == "" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return
	}
	if r.pending >= MaxPending {
		r.c.Log.Warn("hooks were not told of an event, as too many wait (hook.MaxPending)", "event", event, "run", ids.Of(run.GetId()))
		return
	}
	r.pending++
	r.working.Go(func() {
		r.tell(event, run)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.pending--
	})
}

func (r *Runner) tell(event string, run *v1.Run) {
	hooks := r.hooksFor(event)
	if len(hooks) == 0 {
		return
	}
	r.slots <- struct{}{}
	defer func() { <-r.slots }()
	var question *v1.ToolApprovalRequest
	if event == config.ApprovalPending {
		record, err := r.c.Approval(r.life, ids.Of(run.GetApprovalId()))
		if err != nil {
			r.c.Log.Warn("hooks were not told of an approval", "run", ids.Of(run.GetId()), "cause", err)
			return
		}
		question = record.GetRequest()
	}
	for _, h := range hooks {
		if result := r.run(r.life, h, runEvent(run, question)); result.GetError() != "" {
			r.c.Log.Warn("a hook failed", "hook", h.Name, "cause", result.GetError(), "output", result.GetOutput())
		}
	}
}

// List returns the hooks in the order of the file.
func (r *Runner) List() []*v1.Hook {
	var all []*v1.Hook
	for _, h := range r.c.Settings().NamedHooks() {
		all = append(all, describe(h))
	}
	return all
}

// Test runs a hook on a sample of its event.
func (r *Runner) Test(ctx context.Context, name string) (*v1.TestHookResponse, error) {
	for _, h := range r.c.Settings().NamedHooks() {
		if h.Name == name && h.Event == config.AfterEdit {
			return r.testOnFile(ctx, h)
		}
		if h.Name == name {
			return r.run(ctx, h, sample(h.Event, r.c.Dir)), nil
		}
	}
	return nil, fault.NotFound("there is no hook %q; `palyra hooks list` shows them", name)
}

func describe(h config.Hook) *v1.Hook {
	return &v1.Hook{Name: h.Name, Event: h.Event, Command: h.Command, Tools: h.Tools, Files: h.Files, Timeout: durationpb.New(h.Timeout.Or(DefaultTimeout))}
}
