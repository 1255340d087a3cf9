package proxy

import (
	"context"
	"time"

	"github.com/palyra/palyra/pkg/safety/effect"
)

// recheckInterval is how often an open connection is judged again.
const recheckInterval = time.Second

// whileAllowed returns a context for a connection on a route, which ends once that would no longer be
// allowed. One connection can last for hours, and must not outlive the rule or the grant that opened it.
func (l *Line) whileAllowed(ctx context.Context, r *route, c effect.Connection) (context.Context, context.CancelFunc) {
	ctx, end := context.WithCancel(ctx)
	if r.inside {
		return ctx, end
	}
	go func() {
		defer end()
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(recheckInterval):
			}
			if !l.cfg.Judge.Allows(c) && ctx.Err() == nil {
				l.cfg.Judge.Note("A connection to " + c.Destination + " was closed, as it is no longer allowed.")
				return
			}
		}
	}()
	return ctx, end
}
