package daemon

import (
	"context"

	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/safety/egress"
	"github.com/palyra/palyra/pkg/store/config"
	"github.com/palyra/palyra/pkg/tool"
	"github.com/palyra/palyra/pkg/tool/browser/sidecar"
	"github.com/palyra/palyra/pkg/tool/browser/tools"
	"github.com/palyra/palyra/pkg/tool/web"
)

func (d *daemon) wireBrowser(context.Context) error {
	browserd := &sidecar.Sidecar{Home: d.home, DaemonURL: d.url, Settings: func() config.Browser { return d.settings.Get().Browser }}
	d.onStop(browserd.Close)
	guard := egress.Guard{Own: func() []string { return sidecar.OwnAddresses(d.home, d.settings.Get(), d.url, browserd.URL()) }}
	d.wireNetwork(guard)
	browsing := tools.New(browserd.Client())
	d.addFeature(run.Feature{Tools: tool.Fixed(append(browsing.Tools(), web.Tool(guard), d.searchTool())...), OnDelete: browsing.EndSession})
	d.api.Mount(palyrav1connect.NewBrowserServiceHandler(browserd.Client(), d.api.Options()...))
	return nil
}
