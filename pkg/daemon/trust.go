package daemon

import (
	"context"
	"os"

	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/api"
	"github.com/palyra/palyra/pkg/auth"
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

	return credentials, nil
}
