package cli

import (
	"context"
	"os"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/chat"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/home"
	"github.com/palyra/palyra/pkg/output"
	"github.com/palyra/palyra/pkg/tui"
)

func tuiCommand(name string) *cli.Command {
	return command(name, "", "Chat with an agent in the terminal", runTUI, placeFlags()...)
}

// runTUI also serves a bare `palyra`, which has none of placeFlags.
func runTUI(ctx context.Context, c *call) error {
	if !c.interactive() {
		return fault.Invalid("the chat needs a terminal; in a script or a pipe, use `palyra agent run`")
	}
	place, err := c.openChat(ctx)
	if err != nil {
		return err
	}
	files, err := tuiFiles()
	if err != nil {
		return err
	}
	left, err := tui.Run(ctx, tui.Options{Chat: place, Files: files, SetUp: c.setUp})
	if left.Working {
		c.p.Err.Linef(output.Plain, "The run goes on without you.")
	}
	if left.Session != "" {
		c.p.Err.Linef(output.Dim, "Come back with: palyra tui --session-id %s", left.Session)
	}
	return err
}

func tuiFiles() (tui.Files, error) {
	h, err := home.Find()
	return tui.Files{Dir: h.Path("tui"), Account: os.Getenv("PALYRA_URL") + os.Getenv("PALYRA_TOKEN")}, err
}

// openChat returns the place that the flags name. It makes no session.
func (c *call) openChat(ctx context.Context) (chat.Chat, error) {
	req, err := c.placeRequest(ctx)
	if err != nil {
		return chat.Chat{}, err
	}
	place := chat.Chat{Client: c.client, Channel: v1.Channel_CHANNEL_TUI}
	err = place.Open(ctx, req)
	if err == nil && place.Session != "" && c.IsSet("workspace") && !inside([]string{place.Workspace}, req.Workspace) {
		c.p.Err.Linef(output.Yellow, "This session works in %s, not in %s.", place.Workspace, req.Workspace)
	}
	return place, err
}
