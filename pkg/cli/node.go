package cli

import "github.com/urfave/cli/v3"

func nodeCommands() []*cli.Command { return nil }
