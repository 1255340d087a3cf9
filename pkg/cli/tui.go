package cli

import (
	"context"

	"github.com/urfave/cli/v3"
)

func tuiCommand(name string) *cli.Command {
	return command(name, "", "Chat with an agent in the terminal", runTUI, placeFlags()...)
}

// runTUI also serves a bare `palyra`, which has none of placeFlags.
func runTUI(_ context.Context, c *call) error {
	return misuse(c.Command, "use `palyra agent run`")
}
