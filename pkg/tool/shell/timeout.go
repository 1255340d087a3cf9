package shell

import (
	"context"
	"errors"
	"time"

	"github.com/palyra/palyra/pkg/tool"
)

var errTimeout = errors.New("timed out")

// withTimeout ends a command's context once it has run for a time. The time that it
// is held for a person's answer does not count.
func withTimeout(ctx context.Context, env *tool.Env, timeout time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	began := time.Now()
	var check func()
	check = func() {
		left := timeout - time.Since(began)
		if env.HeldFor != nil {
			left += env.HeldFor()
		}
		if left <= 0 {
			cancel(errTimeout)
		} else if ctx.Err() == nil {
			time.AfterFunc(max(left, 100*time.Millisecond), check)
		}
	}
	first := time.AfterFunc(timeout, check)
	return ctx, func() {
		first.Stop()
		cancel(nil)
	}
}
