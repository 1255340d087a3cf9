package daemon

import (
	"context"
	"os"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/server/api"
	"github.com/palyra/palyra/pkg/server/hook"
)

func (d *daemon) wireHooks(context.Context) error {
	hooks := hook.New(hook.Config{
		Settings: d.settings.Get, Dir: d.home.Config, Getenv: os.Getenv, Redactor: d.redactor, Log: d.log, Sandbox: d.parts.Sandbox,
		Approval: func(ctx context.Context, id ids.ID) (*v1.ApprovalRecord, error) {
			return d.parts.Approvals.Get(ctx, access.Owner(), id)
		},
	})
	d.onStop(hooks.Close)
	d.addFeature(run.Feature{OnStatus: hooks.OnStatus})
	d.parts.Gate.Veto = hooks.Veto
	d.parts.Gate.AfterEdit = hooks.AfterEdit
	d.api.Mount(palyrav1connect.NewHookServiceHandler(api.Hooks{Runner: hooks}, d.api.Options()...))
	return nil
}
