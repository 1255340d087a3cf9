package daemon

import (
	"context"
	"os"

	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/agent"
	"github.com/palyra/palyra/pkg/core/compact"
	"github.com/palyra/palyra/pkg/core/history"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/core/session"
	"github.com/palyra/palyra/pkg/core/undo"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/safety/approval"
	"github.com/palyra/palyra/pkg/safety/vault"
	"github.com/palyra/palyra/pkg/server/api"
	"github.com/palyra/palyra/pkg/store/artifact"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/store/journal"
)

// wireStores opens what holds sessions, and begins the parts that runs are built from.
func (d *daemon) wireStores(context.Context) error {
	agents, err := agent.Open(d.home.AgentsFile())
	if err != nil {
		return err
	}
	events := journal.New(d.db)
	events.MaskWith(d.redactor)
	d.wireMetrics(events)
	d.vault = vault.New(vault.Config{
		DB: d.db, Home: d.home, Redactor: d.redactor, Getenv: os.Getenv,
		Settings: func() config.Vault { return d.settings.Get().Vault },
	})
	artifacts := artifact.Store{
		Root: disk.Resolve(d.home.Path("artifacts")), Mask: d.redactor.String,
		Quota: &artifact.Quota{Most: artifact.MaxTotalBytes},
	}
	d.parts = run.Config{
		DB: d.db, Journal: events, Agents: agents, Settings: d.settings, Redactor: d.redactor, Log: d.log, Getenv: os.Getenv,
		Approvals:  approval.New(d.db),
		Sessions:   &session.Store{DB: d.db, Journal: events, Artifacts: artifacts},
		History:    history.Source{Journal: events, Artifacts: artifacts, Cipher: d.vault},
		Masking:    d.readyToMask,
		ConfigDir:  d.home.Config,
		Worktrees:  worktreesOf(d.home),
		ScratchDir: disk.Resolve(d.home.Outside("scratch")),
	}
	d.onStop(func() { _ = d.parts.Sessions.Close() })
	d.tidyInBackground()
	return nil
}

func (d *daemon) wireModels(context.Context) error {
	d.parts.Models = model.NewRouter(model.RouterConfig{
		Config: d.settings.Get, Getenv: os.Getenv, Credentials: d.credentials, Dir: d.home.Path("models"), Log: d.log,
		OnKey: func(key string) { d.redactor.Add("API_KEY", key) }, OnRequest: d.api.Metrics.ModelRequest,
	})
	d.onStop(d.parts.Models.Close)
	return nil
}

// wireRuns builds the Manager from the finished parts, and mounts the services that use it.
func (d *daemon) wireRuns(ctx context.Context) error {
	p := d.parts
	d.runs = run.New(p)
	compactions := &compact.Manual{
		DB: d.db, Sessions: p.Sessions, History: p.History, Agents: p.Agents,
		Settings: d.settings.Get, Clean: d.clean, Route: d.runs.Route,
	}
	d.runs.Register(run.Feature{OnDelete: func(_ context.Context, id ids.ID) error {
		compactions.Forget(id)
		return nil
	}})
	gateway := &api.Gateway{
		Runs: d.runs, DB: d.db, Sessions: p.Sessions, Agents: p.Agents, Models: p.Models, Settings: d.settings, Redactor: d.redactor,
		URL: d.url, Started: d.started, Stop: d.stop,
		Idle: func() bool { return d.runs.Active() == 0 && d.api.InFlight() <= 1 },
	}
	sessions := &api.Sessions{
		Store: p.Sessions, DB: d.db, Runs: d.runs, Compactions: compactions, Shell: d.shell, Clean: d.clean,
		Undo: undo.Service{DB: d.db, Runs: d.runs, Sessions: p.Sessions, Workspace: p.Workspace, Memories: d.memories, Diff: p.Gate.Diff},
	}
	gateway.Work = d.wireWork(ctx, sessions)
	approvals := &api.Approvals{Store: p.Approvals, Sessions: p.Sessions, Runs: d.runs}
	d.api.Mount(palyrav1connect.NewGatewayServiceHandler(gateway, d.api.Options()...))
	d.api.Mount(palyrav1connect.NewSessionServiceHandler(sessions, d.api.Options()...))
	d.api.Mount(palyrav1connect.NewUsageServiceHandler(api.Usage{DB: d.db}, d.api.Options()...))
	d.api.Mount(palyrav1connect.NewApprovalsServiceHandler(approvals, d.api.Options()...))
	return nil
}
