package daemon

import (
	"context"
	"log/slog"
	"os"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/agent"
	"github.com/palyra/palyra/pkg/api"
	"github.com/palyra/palyra/pkg/approval"
	"github.com/palyra/palyra/pkg/artifact"
	"github.com/palyra/palyra/pkg/config"
	"github.com/palyra/palyra/pkg/fspath"
	"github.com/palyra/palyra/pkg/gate"
	"github.com/palyra/palyra/pkg/history"
	"github.com/palyra/palyra/pkg/home"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/journal"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/run"
	"github.com/palyra/palyra/pkg/sandbox"
	"github.com/palyra/palyra/pkg/session"
	"github.com/palyra/palyra/pkg/tool"
	"github.com/palyra/palyra/pkg/tool/files"
	"github.com/palyra/palyra/pkg/tool/shell"
	"github.com/palyra/palyra/pkg/undo"
	"github.com/palyra/palyra/pkg/vault"
	"github.com/palyra/palyra/pkg/workspace"
)

// wireCore builds runs and all that they need, and mounts their services.
func (d *daemon) wireCore(ctx context.Context, started time.Time, stop func()) error {
	agents, err := agent.Open(d.home.AgentsFile())
	if err != nil {
		return err
	}
	events := journal.New(d.db)
	d.wireMetrics(events, started)
	d.vault = vault.New(vault.Config{
		DB: d.db, Home: d.home, Redactor: d.redactor, Getenv: os.Getenv, Settings: func() config.Vault { return d.settings.Get().Vault },
	})
	own := []string{fspath.Resolve(d.home.Config), fspath.Resolve(d.home.State)}
	checkpoints := workspace.New(workspace.Config{
		DB: d.db, Dir: d.home.Path("checkpoints"), Cipher: d.vault, Exclude: own, Log: d.log,
		Settings: func() config.Checkpoints { return d.settings.Get().Checkpoints },
	})
	d.onStop(func() { _ = checkpoints.Close() })
	box := NewSandbox(d.home, d.settings.Get, d.log)
	d.onStop(box.Close)
	commands := shell.New(box)
	d.onStop(commands.Close)
	d.coreTools = append(files.Tools(), commands.Tools()...)

	approvals := approval.New(d.db)
	artifacts := artifact.Store{Root: fspath.Resolve(d.home.Path("artifacts"))}
	d.runs = run.New(run.Config{
		DB: d.db, Journal: events, Agents: agents, Approvals: approvals, Settings: d.settings, Sandbox: box, Workspace: checkpoints,
		Sessions: &session.Store{DB: d.db, Journal: events, Artifacts: artifacts},
		History:  history.Source{Journal: events, Artifacts: artifacts, Cipher: d.vault},
		Gate: &gate.Gate{
			Config: d.settings.Get, Redactor: d.redactor, Approvals: approvals, Artifacts: artifacts,
			Protected: own, Workspace: checkpoints, Secret: d.vault.Secret,
		},
		Tools: []tool.Source{tool.Fixed(d.coreTools...)},
		OnStatus: []func(*v1.Run){func(r *v1.Run) {
			if r.State == v1.RunState_RUN_STATE_ABORTED {
				go commands.EndRun(ids.Of(r.Id))
			}
		}},
		OnDelete: []func(context.Context, ids.ID) error{
			func(_ context.Context, id ids.ID) error { commands.EndSession(id); return nil },
			checkpoints.DeleteSession,
		},
		Redactor: d.redactor, Log: d.log, Getenv: os.Getenv, ConfigDir: d.home.Config, ScratchDir: fspath.Resolve(d.home.Outside("scratch")),
	})
	credentials, err := d.wireTrust(ctx)
	if err != nil {
		return err
	}
	d.runs.Models = model.NewRouter(model.RouterConfig{
		Config: d.settings.Get, Getenv: os.Getenv, Credentials: credentials, Dir: d.home.Path("models"), Log: d.log,
		OnKey: func(key string) { d.redactor.Add("API_KEY", key) }, OnRequest: d.api.Metrics.ModelRequest,
	})
	d.onStop(d.runs.Models.Close)

	d.api.Mount(palyrav1connect.NewGatewayServiceHandler(&api.Gateway{
		Runs: d.runs, URL: d.url, Started: started, Stop: stop,
		Idle: func() bool { return d.runs.Active() == 0 && d.api.InFlight() <= 1 },
	}, d.api.Options()...))
	d.api.Mount(palyrav1connect.NewSessionServiceHandler(&api.Sessions{Runs: d.runs, Undo: undo.Service{Runs: d.runs, EndJobs: commands.EndRun}}, d.api.Options()...))
	d.api.Mount(palyrav1connect.NewApprovalsServiceHandler(&api.Approvals{Runs: d.runs}, d.api.Options()...))

	// A daemon that cannot finish this, as with a locked vault, is still of use.
	if err := checkpoints.Recover(ctx); err != nil {
		d.log.Error("checkpoints were not recovered", "error", err)
	}
	return nil
}

// NewSandbox returns the sandbox that a home's daemon runs commands in.
func NewSandbox(h home.Home, settings func() *config.Config, log *slog.Logger) *sandbox.Sandbox {
	return sandbox.New(sandbox.Config{
		Dir: h.Outside("sandbox"), Protected: []string{h.Config, h.State}, Log: log,
		Settings: func() config.Sandbox { return settings().Sandbox },
	})
}
