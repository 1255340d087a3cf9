package cli

import "github.com/urfave/cli/v3"

func cronCommands() []*cli.Command { return nil }
