package daemon

import (
	"context"
	"os"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/access"
	"github.com/palyra/palyra/pkg/api"
	"github.com/palyra/palyra/pkg/hook"
	"github.com/palyra/palyra/pkg/ids"
)

func (d *daemon) wireHooks(context.Context) error {
	hooks := hook.New(hook.Config{
		Settings: d.settings.Get, Dir: d.home.Config, Getenv: os.Getenv, Redactor: d.redactor, Log: d.log,
		Approval: func(ctx context.Context, id ids.ID) (*v1.ApprovalRecord, error) {
			return d.runs.Approvals.Get(ctx, access.Owner(), id)
		},
	})
	d.onStop(hooks.Close)
	d.runs.OnStatus = append(d.runs.OnStatus, hooks.OnStatus)
	d.runs.Gate.Veto = hooks.Veto
	d.api.Mount(palyrav1connect.NewHookServiceHandler(api.Hooks{Runner: hooks}, d.api.Options()...))
	return nil
}
