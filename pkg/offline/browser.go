package offline

import (
	"context"

	ucli "github.com/urfave/cli/v3"
)

func browserCommands() []*ucli.Command { return nil }

func (e *examination) browser(context.Context) finding { return finding{} }
