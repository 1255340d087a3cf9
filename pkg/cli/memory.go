package cli

import "github.com/urfave/cli/v3"

func memoryCommands() []*cli.Command { return nil }
