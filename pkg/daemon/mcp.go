package daemon

import (
	"context"
	"os"

	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/api"
	"github.com/palyra/palyra/pkg/mcpclient"
)

func (d *daemon) wireMCP(context.Context) error {
	pool := mcpclient.New(mcpclient.Config{Settings: d.settings, DB: d.db, Vault: d.vault, Redactor: d.redactor, Getenv: os.Getenv, Log: d.log})
	d.onStop(pool.Close)
	d.runs.Tools = append(d.runs.Tools, pool.Tools())
	d.runs.OnDelete = append(d.runs.OnDelete, pool.DropSession)
	d.api.Mount(palyrav1connect.NewMcpServiceHandler(api.MCP{Pool: pool, Sessions: d.runs.Sessions}, d.api.Options()...))
	return nil
}
