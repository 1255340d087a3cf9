package gate

import (
	"context"
	"io"

	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/tool"
)

// Learn has the secrets in a workspace's credential files masked from now on, wherever they turn up.
// It reads only the files that have changed since it last did.
func (g *Gate) Learn(env *tool.Env) {
	if g.Sandbox == nil {
		return
	}
	g.Sandbox.Secrets(env.Roots, env.Path, g.Redactor.Add)
}

// abandoning returns what work does, or the cause of ctx as soon as that ends. The work must change nothing.
// So an abort never waits for a parser or a diff that cannot be told to stop.
func abandoning[T any](ctx context.Context, work func() (T, error)) (none T, _ error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		defer func() { done <- o }()
		defer contain(&o.err)
		o.value, o.err = work()
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// abortable lets an action that only reads be left behind when its run is aborted.
func abortable(action *tool.Action) {
	if !action.Effects.ReadOnly() || action.Kind == tool.Think || action.Run == nil {
		return
	}
	run := action.Run
	action.Run = func(ctx context.Context, permit effect.Permit, out io.Writer) (tool.Result, error) {
		return abandoning(ctx, func() (tool.Result, error) { return run(ctx, permit, out) })
	}
}
