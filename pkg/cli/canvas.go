package cli

import "github.com/urfave/cli/v3"

func canvasCommands() []*cli.Command { return nil }
