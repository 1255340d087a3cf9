package cli

import "github.com/urfave/cli/v3"

func browserCommands() []*cli.Command { return nil }
