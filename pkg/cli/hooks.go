package cli

import (
	"context"
	"strings"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/output"
	"github.com/palyra/palyra/pkg/text"
)

func hooksCommand() *cli.Command {
	return group("hooks", "See and try the commands that are told of events",
		command("list", "", "List the hooks of config.toml", listHooks),
		command("test", "HOOK", "Run a hook on a sample event", testHook))
}

func listHooks(ctx context.Context, c *call) error {
	all, err := collect(c, func(size int32, token string) ([]*v1.Hook, string, error) {
		res, err := c.client.Hooks().ListHooks(ctx, &v1.ListHooksRequest{PageSize: size, PageToken: token})
		return res.GetHooks(), res.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	return output.List(c.p, all, "There are no hooks.", "NAME EVENT TOOLS COMMAND", func(h *v1.Hook) []string {
		return []string{h.Name, h.Event, strings.Join(h.Tools, ","), text.Line(h.Command, 80)}
	})
}

func testHook(ctx context.Context, c *call) error {
	res, err := c.client.Hooks().TestHook(ctx, &v1.TestHookRequest{Hook: c.arg(0)})
	if err != nil {
		return err
	}
	err = c.p.Record(res, func(out *output.Stream) { out.Fields("input", strings.TrimSpace(res.Input), "output", res.Output) })
	if err == nil && res.Error != "" {
		return exit{exitFailed, "the hook " + res.Hook.Name + " " + res.Error}
	}
	return err
}
