package cli

import "github.com/urfave/cli/v3"

func serviceCommands() []*cli.Command { return nil }
