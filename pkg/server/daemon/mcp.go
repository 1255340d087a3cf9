package daemon

import (
	"context"
	"os"

	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/server/api"
	"github.com/palyra/palyra/pkg/tool/mcpclient"
)

func (d *daemon) wireMCP(context.Context) error {
	pool := mcpclient.New(mcpclient.Config{Settings: d.settings, DB: d.db, Vault: d.vault, Redactor: d.redactor, Getenv: os.Getenv, Log: d.log})
	d.onStop(pool.Close)
	d.addFeature(run.Feature{Tools: pool.Tools(), OnDelete: pool.DropSession, Standing: pool.Standing, Commands: pool.Commands, Expand: pool.Expand})
	d.api.Mount(palyrav1connect.NewMcpServiceHandler(api.MCP{Pool: pool, Sessions: d.parts.Sessions}, d.api.Options()...))
	return nil
}
