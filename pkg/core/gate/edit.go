package gate

import (
	"context"
	"strings"

	"github.com/palyra/palyra/pkg/safety/policy"
	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/tool"
)

// Edit is a call of a file tool that has just succeeded.
type Edit struct {
	// Paths are those that it wrote or removed.
	Paths []string
	// Command is how to run a check: in the plain sandbox, with its changes kept as the call's own. It has no Line.
	Command sandbox.Command
	// MayRun is false where a command would be neither confined nor allowed unasked.
	MayRun bool
}

// checked has the files that an edit writes checked before its call ends, so that undo covers a formatter's changes too.
func (g *Gate) checked(s *Scope, a *admitted) func(context.Context, tool.Result) tool.Result {
	paths := g.lessTemp(s, a.Effects.Writes)
	if g.AfterEdit == nil || a.Kind != tool.Edit || a.Effects.Node != "" || len(paths) == 0 {
		return func(_ context.Context, r tool.Result) tool.Result { return r }
	}
	e := Edit{
		Paths:   paths,
		Command: sandbox.Command{Roots: a.env.Roots, Path: a.env.Path, Enclosed: a.env.Enclosed, Tainted: s.Tainted.Load(), Keeper: a.permit.Keeper},
		MayRun:  s.Sandbox != sandbox.None || s.Mode == policy.Allow,
	}
	return func(ctx context.Context, r tool.Result) tool.Result {
		if !r.Failed {
			r.Text = strings.TrimRight(r.Text+"\n"+g.AfterEdit(ctx, e), "\n")
		}
		return r
	}
}
