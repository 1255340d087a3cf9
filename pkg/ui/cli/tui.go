package cli

import (
	"context"
	"os"

	"github.com/urfave/cli/v3"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/ui/chat"
	"github.com/palyra/palyra/pkg/ui/cli/kit"
	"github.com/palyra/palyra/pkg/ui/tui"
)

func tuiCommand(name string) *cli.Command {
	return kit.Command(name, "", "Chat with an agent in the terminal", runTUI, append(placeFlags(), modelFlag())...)
}

// runTUI also serves a bare `palyra`, which has none of placeFlags.
func runTUI(ctx context.Context, c *kit.Call) error { return openTUI(ctx, c, false) }

// openTUI with status begins at the screen of `palyra status`.
func openTUI(ctx context.Context, c *kit.Call, status bool) error {
	if !c.Interactive() {
		return fault.Invalid("the chat needs a terminal; in a script or a pipe, use `palyra agent run`")
	}
	place, err := openChat(ctx, c)
	if err != nil {
		return err
	}
	files, err := tuiFiles()
	if err != nil {
		return err
	}
	offerSetUp := func(ctx context.Context, cause error) error { return setUp(ctx, c, cause) }
	left, err := tui.Run(ctx, tui.Options{Chat: place, Files: files, SetUp: offerSetUp, Status: status})
	if left.Working {
		c.Err.Linef(output.Plain, "The run goes on without you.")
	}
	if left.Session != "" {
		c.Err.Linef(output.Dim, "Come back with: palyra tui --session-id %s", left.Session)
	}
	return err
}

func tuiFiles() (tui.Files, error) {
	h, err := home.Find()
	return tui.Files{Dir: h.Path("tui"), Account: os.Getenv("PALYRA_URL") + os.Getenv("PALYRA_TOKEN")}, err
}

// openChat returns the place that the flags name. It makes no session.
func openChat(ctx context.Context, c *kit.Call) (chat.Chat, error) {
	req, err := placeRequest(ctx, c)
	if err != nil {
		return chat.Chat{}, err
	}
	place := chat.Chat{Client: c.Client, Channel: v1.Channel_CHANNEL_TUI}
	err = place.Open(ctx, req)
	if err == nil && place.Session != "" && c.IsSet("workspace") && !inside([]string{place.Workspace, place.Project()}, req.Workspace) {
		c.Err.Linef(output.Yellow, "This session works in %s, not in %s.", place.Workspace, req.Workspace)
	}
	return place, err
}
