// Package run owns the life of a run: it admits a prompt, queues it, gives it a
// worker that drives package loop, parks it, and takes it up after a crash.
//
// A run belongs to the daemon. Its state is a row in the database and its
// progress is in the journal, so a worker holds nothing that matters: starting,
// going on after an approval and going on after a crash are all the same thing,
// a new worker that reads where the run is. Every change of state is one
// transaction, which also orders them.
package run

import (
	"context"
	"log/slog"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/core/agent"
	"github.com/palyra/palyra/pkg/core/gate"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/safety/approval"
	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/safety/workspace"
	"github.com/palyra/palyra/pkg/safety/worktree"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/store/journal"
	"github.com/palyra/palyra/pkg/tool"
)

// Config is the finished parts that a Manager is built from.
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
	Worktrees *worktree.Store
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
	// EndJobs stops the background jobs that these runs started, and waits for them.
	EndJobs  func(runs ...ids.ID)
	Features []Feature
}

// Feature is what one part of Palyra adds to runs. Any field may be zero.
type Feature struct {
	Tools tool.Source
	// OnStatus is told of each change of state once it is committed. It must not block.
	OnStatus func(*v1.Run)
	// OnChange is told of the same in the transaction that makes it, to store what must survive a crash with it.
	OnChange func(*store.Tx, *v1.Run) error
	// CheckDelete may refuse the deletion of a session, before anything of it is touched.
	CheckDelete func(ctx context.Context, session ids.ID) error
	// OnDelete is told of each session that is about to be deleted.
	OnDelete func(ctx context.Context, session ids.ID) error
	// News returns what a session's model has not been told yet, such as that a job has ended. Each piece comes once.
	News func(session ids.ID) []string
	// Standing returns, by topic, what a run's model must know for as long as it holds. It is told again only when it
	// changes, and a topic with no text is withdrawn.
	Standing func(ctx context.Context, env *tool.Env, tools *tool.Box) map[string]string
	// Commands lists what a prompt can call as /name. Expand returns what such a prompt stands for, and "" for any other.
	Commands func(ctx context.Context) []*v1.PromptCommand
	Expand   func(ctx context.Context, env *tool.Env, prompt string) (string, error)
	// Busy reports whether something of a session's is at work in the background.
	Busy func(session ids.ID) bool
}

// Manager starts, stops and resumes runs. It is safe for concurrent use.
type Manager struct {
	cfg    Config
	places *placer
	keys   *keyring
	states *states
	crew   *crew
}

// New returns a Manager, which does nothing until Recover.
func New(c Config) *Manager {
	m := &Manager{cfg: c}
	m.places = &placer{cfg: &m.cfg}
	m.keys = newKeyring(&m.cfg)
	m.crew = newCrew(m)
	m.states = &states{cfg: &m.cfg, keys: m.keys, crew: m.crew}
	return m
}

// Register adds a feature that could not be in the Config, because it needs the
// Manager itself. Call it before Recover.
func (m *Manager) Register(f Feature) { m.cfg.Features = append(m.cfg.Features, f) }

// Active returns how many runs are working.
func (m *Manager) Active() int { return m.crew.size() }

// Drain refuses new runs and lets those at work go on until ctx ends. It then
// suspends the rest, for the next daemon to resume, and waits for their workers.
func (m *Manager) Drain(ctx context.Context) { m.crew.drain(ctx) }

// clean returns s as it may be stored.
func (c *Config) clean(s string) string { return text.Valid(c.Redactor.String(s)) }
