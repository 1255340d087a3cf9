package cli

import (
	"context"
	"strings"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
)

func hooksCommand() *cli.Command {
	return kit.Group("hooks", "See and try the commands that are told of events",
		kit.Command("list", "", "List the hooks of config.toml", listHooks),
		kit.Command("test", "HOOK", "Run a hook on a sample event", testHook))
}

func listHooks(ctx context.Context, c *kit.Call) error {
	all, err := kit.Collect(c, func(size int32, token string) ([]*v1.Hook, string, error) {
		res, err := c.Client.Hooks().ListHooks(ctx, &v1.ListHooksRequest{PageSize: size, PageToken: token})
		return res.GetHooks(), res.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	return output.List(c.Printer, all, "There are no hooks.", "NAME EVENT TOOLS COMMAND", func(h *v1.Hook) []string {
		return []string{h.Name, h.Event, strings.Join(h.Tools, ","), text.Line(h.Command, 80)}
	})
}

func testHook(ctx context.Context, c *kit.Call) error {
	res, err := c.Client.Hooks().TestHook(ctx, &v1.TestHookRequest{Hook: c.Arg(0)})
	if err != nil {
		return err
	}
	err = c.Record(res, func(out *output.Stream) { out.Fields("input", strings.TrimSpace(res.Input), "output", res.Output) })
	if err == nil && res.Error != "" {
		return kit.Exit{Code: kit.ExitFailed, Message: "the hook " + res.Hook.Name + " " + res.Error}
	}
	return err
}
