package daemon

import (
	"context"

	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/server/api"
	"github.com/palyra/palyra/pkg/tool"
	"github.com/palyra/palyra/pkg/tool/canvas"
)

func (d *daemon) wireCanvas(context.Context) error {
	canvases := &canvas.Store{DB: d.db, Redactor: d.redactor, Digest: d.vault.Digest, URL: d.url}
	d.addFeature(run.Feature{Tools: tool.Fixed(canvases.Tool())})
	d.api.Handle(canvas.Pattern, canvases)
	d.api.Mount(palyrav1connect.NewCanvasServiceHandler(api.Canvases{Store: canvases, Sessions: d.parts.Sessions}, d.api.Options()...))
	return nil
}
