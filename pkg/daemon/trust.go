package daemon

import (
	"context"
	"os"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/access"
	"github.com/palyra/palyra/pkg/api"
	"github.com/palyra/palyra/pkg/auth"
	"github.com/palyra/palyra/pkg/hook"
	"github.com/palyra/palyra/pkg/ids"
	"github.com/palyra/palyra/pkg/model"
	"github.com/palyra/palyra/pkg/token"
	"github.com/palyra/palyra/pkg/vault"
)

// wireTrust returns the stored credentials. d.runs exists, but not yet its Models.
func (d *daemon) wireTrust(ctx context.Context) (model.Credentials, error) {
	// Before any run is resumed, so that its output is masked.
	d.redactor.Add(vault.PassphraseEnv, os.Getenv(vault.PassphraseEnv))
	if err := d.vault.Ready(ctx); err != nil {
		d.log.Warn("the vault is not open", "error", err)
	}
	d.api.Mount(palyrav1connect.NewVaultServiceHandler(api.Vault{Vault: d.vault, Agents: d.runs.Agents}, d.api.Options()...))

	tokens := token.New(d.db)
	d.api.Tokens, d.runs.Masking = tokens, d.vault.Ready
	d.api.Mount(palyrav1connect.NewTokenServiceHandler(api.Tokens{Store: tokens}, d.api.Options()...))

	credentials := auth.New(auth.Config{DB: d.db, Vault: d.vault, Settings: d.settings.Get, Log: d.log})
	d.credentials = credentials
	d.onStop(credentials.Close)
	d.api.Mount(palyrav1connect.NewAuthServiceHandler(api.Auth{Store: credentials}, d.api.Options()...))

	d.wireHooks()
	return credentials, nil
}

func (d *daemon) wireHooks() {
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
}
