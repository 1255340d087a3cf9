package daemon

import (
	"context"
	"os"
	"sync"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/api"
	"github.com/palyra/palyra/pkg/cron"
)

func (d *daemon) wireCron(context.Context) error {
	checks := cron.Checks{Runs: d.runs, Getenv: os.Getenv, Stored: func(ctx context.Context) ([]*v1.AuthProfile, error) {
		return d.credentials.List(ctx, "")
	}}
	routines := cron.New(cron.Config{DB: d.db, Runs: d.runs, Vet: checks.Vet, Warn: checks.Warn, Clean: d.clean, Log: d.log, Now: time.Now})
	d.runs.Tools = append(d.runs.Tools, routines.Tools())
	d.runs.OnStatus = append(d.runs.OnStatus, routines.OnStatus)
	d.onStart(func(ctx context.Context) error {
		var serving sync.WaitGroup
		serving.Go(func() { routines.Serve(ctx) })
		d.onStop(serving.Wait)
		return nil
	})
	d.api.Mount(palyrav1connect.NewCronServiceHandler(api.Cron{Routines: routines}, d.api.Options()...))
	return nil
}
