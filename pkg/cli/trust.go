package cli

import "github.com/urfave/cli/v3"

func trustCommands() []*cli.Command { return nil }
