package daemon

import (
	"context"
	"slices"
	"time"

	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/server/api"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool/node"
)

// listenRetry is the wait before another try at the node listener, whose key may be in a locked vault.
const listenRetry = 10 * time.Second

func (d *daemon) wireNodes(context.Context) error {
	hub := &node.Hub{Config: node.Config{DB: d.db, Cipher: d.vault, Log: d.log, Settings: func() config.Nodes { return d.settings.Get().Nodes }}}
	hub.Handler = d.api.NodeHandler(hub)
	d.onStop(hub.Close)
	// First, so that its tools, which can name a node, take the place of the plain ones.
	d.parts.Features = slices.Insert(d.parts.Features, 0, run.Feature{Tools: hub.Tools(d.coreTools)})
	d.api.Mount(palyrav1connect.NewNodeRegistryServiceHandler(api.NodeRegistry{Hub: hub}, d.api.Options()...))
	d.onStart(func(ctx context.Context) error {
		var try func()
		try = func() {
			if hub.Settings().Listen == "" || ctx.Err() != nil {
				return
			}
			if err := hub.Listen(ctx); err != nil {
				d.log.Error("not listening for nodes", "error", err)
				time.AfterFunc(listenRetry, try)
			}
		}
		try()
		return nil
	})
	return nil
}
