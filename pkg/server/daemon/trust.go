package daemon

import (
	"context"
	"os"
	"strings"

	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/model/auth"
	"github.com/palyra/palyra/pkg/safety/sensitive"
	"github.com/palyra/palyra/pkg/safety/token"
	"github.com/palyra/palyra/pkg/safety/vault"
	"github.com/palyra/palyra/pkg/server/api"
)

// wireTrust opens the vault, tokens and stored credentials.
func (d *daemon) wireTrust(ctx context.Context) error {
	// Before any run is resumed, so that its output is masked.
	d.redactor.Add(vault.PassphraseEnv, os.Getenv(vault.PassphraseEnv))
	if err := d.readyToMask(ctx); err != nil {
		d.log.Warn("the vault is not open", "error", err)
	}
	d.api.Mount(palyrav1connect.NewVaultServiceHandler(api.Vault{Vault: d.vault, Agents: d.parts.Agents}, d.api.Options()...))

	d.api.Tokens = token.New(d.db)

	credentials := auth.New(auth.Config{DB: d.db, Vault: d.vault, Settings: d.settings.Get, Log: d.log})
	d.credentials = credentials
	d.onStop(credentials.Close)
	d.api.Mount(palyrav1connect.NewAuthServiceHandler(api.Auth{Store: credentials}, d.api.Options()...))
	return nil
}

// readyToMask returns nil once the redactor knows the vault's values, and the keys in the providers' headers.
func (d *daemon) readyToMask(ctx context.Context) error {
	for _, provider := range d.settings.Get().Providers {
		for name, value := range provider.Headers {
			key := value[strings.LastIndexByte(value, ' ')+1:] // less a scheme, such as Bearer
			if sensitive.NamesSecret(name) || redact.LooksGenerated(key) {
				d.redactor.Add(name, key)
			}
		}
	}
	return d.vault.Ready(ctx)
}
