package daemon

import (
	"context"
	"os"
	"time"

	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/server/api"
	"github.com/palyra/palyra/pkg/server/channel"
	"github.com/palyra/palyra/pkg/server/cron"
)

func (d *daemon) wireCron(context.Context) error {
	checks := cron.Checks{
		DB: d.db, Runs: d.runs, Agents: d.parts.Agents, Models: d.parts.Models, Getenv: os.Getenv,
		Settings: d.settings.Get, Protected: d.parts.Gate.Protected,
	}
	routines := cron.New(cron.Config{
		DB: d.db, Runs: d.runs, Vet: checks.Vet, Check: checks.Check, Token: d.api.Tokens.Caller,
		VetNotify: func(ctx context.Context, notify string) error { return channel.VetNotify(ctx, d.db, notify) },
		Report:    d.notices.Post, ScratchDir: d.parts.ScratchDir, Clean: d.clean, Log: d.log, Now: time.Now,
	})
	d.runs.Register(run.Feature{Tools: routines.Tools(), OnStatus: routines.OnStatus})
	d.inBackground(routines.Serve)
	d.api.Mount(palyrav1connect.NewCronServiceHandler(api.Cron{Routines: routines}, d.api.Options()...))
	d.tokens = api.Tokens{Store: d.api.Tokens, PauseRoutines: routines.PauseFor}
	d.api.Mount(palyrav1connect.NewTokenServiceHandler(d.tokens, d.api.Options()...))
	return nil
}
