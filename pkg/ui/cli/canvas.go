package cli

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

func canvasCommands() []*cli.Command {
	return []*cli.Command{kit.Group("canvas", "See the live pages that agents show; CANVAS is an id or a prefix of one, by default the newest",
		kit.Command("list", "", "List canvases, newest first", listCanvases, kit.LimitFlag(), sessionFlag()),
		kit.Command("open", "[CANVAS]", "Print a fresh link, and at a terminal open it in your browser", openCanvas),
		kit.Command("export", "[CANVAS]", "Print a canvas as one HTML file", exportCanvas))}
}

func fetchCanvases(ctx context.Context, c *kit.Call) ([]*v1.Canvas, error) {
	return kit.Collect(c, func(size int32, token string) ([]*v1.Canvas, string, error) {
		res, err := c.Client.Canvases().ListCanvases(ctx, &v1.ListCanvasesRequest{Session: c.String("session"), PageSize: size, PageToken: token})
		return res.GetCanvases(), res.GetNextPageToken(), err
	})
}

func canvasID(ctx context.Context, c *kit.Call) (*v1.CanonicalId, error) {
	if c.NArg() > 0 {
		return kit.FindID("canvas", c.Arg(0), func() ([]*v1.Canvas, error) { return fetchCanvases(ctx, c) })
	}
	res, err := c.Client.Canvases().ListCanvases(ctx, &v1.ListCanvasesRequest{PageSize: 1})
	if err != nil {
		return nil, err
	} else if len(res.Canvases) == 0 {
		return nil, fault.NotFound("there are no canvases; ask an agent to show something on one")
	}
	return res.Canvases[0].Id, nil
}

func listCanvases(ctx context.Context, c *kit.Call) error {
	all, err := fetchCanvases(ctx, c)
	if err != nil {
		return err
	}
	return output.List(c.Printer, all, "There are no canvases.", "ID CHANGED VERSION CLOSED TITLE", func(c *v1.Canvas) []string {
		return []string{c.Id.GetUlid(), output.Time(c.UpdateTime), fmt.Sprint(c.Version), yesOrBlank(c.Closed), c.Title}
	})
}

func openCanvas(ctx context.Context, c *kit.Call) error {
	id, err := canvasID(ctx, c)
	if err != nil {
		return err
	}
	res, err := c.Client.Canvases().GetCanvas(ctx, &v1.GetCanvasRequest{CanvasId: id})
	if err != nil {
		return err
	}
	if c.Out.Terminal {
		_ = kit.Browse(res.Canvas.Url) // with no browser, the link is enough
	}
	return c.Done(res.Canvas, "%s", res.Canvas.Url)
}

func exportCanvas(ctx context.Context, c *kit.Call) error {
	id, err := canvasID(ctx, c)
	if err != nil {
		return err
	}
	res, err := c.Client.Canvases().ExportCanvas(ctx, &v1.ExportCanvasRequest{CanvasId: id})
	if err != nil {
		return err
	}
	return c.Record(res, func(out *output.Stream) { out.Content(res.Html) })
}
