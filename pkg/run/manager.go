// Package run is the agent loop and the life of a run around it.
//
// A run belongs to the daemon. Its state is a row in the database and its
// progress is in the journal, so a worker holds nothing that matters: starting,
// going on after an approval and going on after a crash are all the same thing,
// a new worker that reads where the run is. Every change of state is one
// transaction, which also orders them.
package run

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/agent"
	"github.com/palyra/palyra/pkg/approval"
	"github.com/palyra/palyra/pkg/config"
	"github.com/palyra/palyra/pkg/gate"
	"github.com/palyra/palyra/pkg/history"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/journal"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/redact"
	"github.com/palyra/palyra/pkg/sandbox"
	"github.com/palyra/palyra/pkg/session"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/tool"
	"github.com/palyra/palyra/pkg/workspace"
)

// Config is what a Manager works with. Nothing in it changes once runs have begun.
type Config struct {
	DB        *store.DB
	Journal   *journal.Journal
	Sessions  *session.Store
	History   history.Source
	Agents    *agent.Registry
	Approvals *approval.Store
	Settings  *config.File
	Models    *model.Router
	Gate      *gate.Gate
	Sandbox   *sandbox.Sandbox
	Redactor  *redact.Redactor
	Workspace *workspace.Store
	Tools     []tool.Source
	Log       *slog.Logger
	// ConfigDir holds the user's AGENTS.md and skills.
	ConfigDir string
	// ScratchDir holds the workspaces of sessions that were given none.
	ScratchDir string
	// Getenv reads the daemon's own environment.
	Getenv func(string) string
	// Masking says why the Redactor may lack stored secrets, as with a locked
	// vault. No run starts or goes on until it returns nil.
	Masking func(context.Context) error
	// Recall, if set, returns text to put before a prompt for the model.
	Recall func(ctx context.Context, env *tool.Env, prompt string) string
	// OnStatus are told of each change of state once it is committed. They must not block.
	OnStatus []func(*v1.Run)
	// OnDelete are told of each session that is about to be deleted.
	OnDelete []func(ctx context.Context, session ids.ID) error
}

var (
	errAborted  = errors.New("the run was aborted")
	errStopping = errors.New("the daemon was stopped")
)

// Manager starts, stops and resumes runs.
type Manager struct {
	Config
	previews previews
	working  sync.WaitGroup

	mu       sync.Mutex // guards the rest
	workers  map[ids.ID]*worker
	keys     map[ids.ID]model.Env // the environment of each open run's caller, keys included
	stopping bool
}

// New returns a Manager. Call Recover once the Config is complete.
func New(c Config) *Manager {
	return &Manager{Config: c, workers: map[ids.ID]*worker{}, keys: map[ids.ID]model.Env{}}
}

// Active returns how many runs are working.
func (m *Manager) Active() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.workers)
}

// launch gives a run a worker. If its last one is still on its way out, the new
// one waits for it.
func (m *Manager) launch(id ids.ID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stopping {
		return // the next daemon takes it up
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	w, previous := &worker{m: m, id: id, cancel: cancel, exited: make(chan struct{})}, m.workers[id]
	w.steered.Store(true)
	m.workers[id] = w
	m.working.Go(func() {
		defer close(w.exited)
		defer cancel(nil)
		if previous != nil {
			<-previous.exited
		}
		w.work(ctx)
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.workers[id] == w {
			delete(m.workers, id)
		}
	})
}

func (m *Manager) worker(id ids.ID) *worker {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.workers[id]
}

func (m *Manager) isStopping() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stopping
}

// Drain refuses new runs and lets those at work go on until ctx ends. It then
// suspends the rest, for the next daemon to resume, and waits for their workers.
func (m *Manager) Drain(ctx context.Context) {
	m.mu.Lock()
	m.stopping = true
	m.mu.Unlock()
	defer context.AfterFunc(ctx, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, w := range m.workers {
			w.cancel(errStopping)
		}
	})()
	m.working.Wait()
}
