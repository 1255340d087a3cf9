package cli

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/output"
)

func canvasCommands() []*cli.Command {
	return []*cli.Command{group("canvas", "See the live pages that agents show; CANVAS is an id or a prefix of one, by default the newest",
		command("list", "", "List canvases, newest first", listCanvases, limitFlag(), sessionFlag()),
		command("open", "[CANVAS]", "Print a fresh link, and at a terminal open it in your browser", openCanvas),
		command("export", "[CANVAS]", "Print a canvas as one HTML file", exportCanvas))}
}

func (c *call) canvases(ctx context.Context) ([]*v1.Canvas, error) {
	return collect(c, func(size int32, token string) ([]*v1.Canvas, string, error) {
		res, err := c.client.Canvases().ListCanvases(ctx, &v1.ListCanvasesRequest{Session: c.String("session"), PageSize: size, PageToken: token})
		return res.GetCanvases(), res.GetNextPageToken(), err
	})
}

func (c *call) canvasID(ctx context.Context) (*v1.CanonicalId, error) {
	if c.NArg() > 0 {
		return findID("canvas", c.arg(0), func() ([]*v1.Canvas, error) { return c.canvases(ctx) })
	}
	res, err := c.client.Canvases().ListCanvases(ctx, &v1.ListCanvasesRequest{PageSize: 1})
	if err != nil {
		return nil, err
	} else if len(res.Canvases) == 0 {
		return nil, fault.NotFound("there are no canvases; ask an agent to show something on one")
	}
	return res.Canvases[0].Id, nil
}

func listCanvases(ctx context.Context, c *call) error {
	all, err := c.canvases(ctx)
	if err != nil {
		return err
	}
	return output.List(c.p, all, "There are no canvases.", "ID CHANGED VERSION CLOSED TITLE", func(c *v1.Canvas) []string {
		return []string{c.Id.GetUlid(), output.Time(c.UpdateTime), fmt.Sprint(c.Version), yesOrBlank(c.Closed), c.Title}
	})
}

func openCanvas(ctx context.Context, c *call) error {
	id, err := c.canvasID(ctx)
	if err != nil {
		return err
	}
	res, err := c.client.Canvases().GetCanvas(ctx, &v1.GetCanvasRequest{CanvasId: id})
	if err != nil {
		return err
	}
	if c.p.Out.Terminal {
		opener := "xdg-open"
		if runtime.GOOS == "darwin" {
			opener = "open"
		}
		_ = exec.Command(opener, res.Canvas.Url).Start() // the browser is the user's; with none, the link is enough
	}
	return c.p.Done(res.Canvas, "%s", res.Canvas.Url)
}

func exportCanvas(ctx context.Context, c *call) error {
	id, err := c.canvasID(ctx)
	if err != nil {
		return err
	}
	res, err := c.client.Canvases().ExportCanvas(ctx, &v1.ExportCanvasRequest{CanvasId: id})
	if err != nil {
		return err
	}
	return c.p.Record(res, func(out *output.Stream) { out.Content(res.Html) })
}
