package daemon

import (
	"context"
	"sync"

	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/core/work"
	"github.com/palyra/palyra/pkg/safety/worktree"
	"github.com/palyra/palyra/pkg/server/api"
	"github.com/palyra/palyra/pkg/server/backup"
	"github.com/palyra/palyra/pkg/store/config"
)

// worktreesOf returns the copies of a home's sessions. They lie outside it, since agents work in them.
func worktreesOf(h home.Home) *worktree.Store {
	return &worktree.Store{
		Dir: disk.Resolve(h.Lasting("worktrees")), Exclude: []string{disk.Resolve(h.Config), disk.Resolve(h.State)}, Parcels: h.Path(backup.WorkFolder),
	}
}

// wireWork builds the list of work, and what applies copies and clears them away.
func (d *daemon) wireWork(ctx context.Context, sessions *api.Sessions) *work.Service {
	service := work.New(work.Config{
		DB: d.db, Runs: d.runs, Undo: sessions.Undo, Worktrees: d.parts.Worktrees, Gate: d.parts.Gate, Log: d.log,
		Settings: func() config.Worktrees { return d.settings.Get().Worktrees },
		HasJobs:  d.shell.Busy, EndJobs: d.shell.EndSession, Clean: d.clean,
	})
	sessions.Work = service
	d.runs.Register(service.Feature())
	service.Recover(ctx)
	d.onStart(func(ctx context.Context) error {
		ctx, stop := context.WithCancel(ctx)
		var serving sync.WaitGroup
		serving.Go(func() { service.Serve(ctx) })
		d.onStop(func() {
			stop()
			serving.Wait()
		})
		return nil
	})
	d.api.Mount(palyrav1connect.NewWorkServiceHandler(api.Work{Service: service, Sessions: sessions}, d.api.Options()...))
	return service
}
