package cli

import "github.com/urfave/cli/v3"

func bridgeCommands() []*cli.Command { return nil }
