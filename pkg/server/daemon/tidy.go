package daemon

import (
	"context"
	"sync"

	"github.com/palyra/palyra/pkg/base/ids"
)

// tidyInBackground has the daemon, once it has started, set disk space aside and finish the last one's deletions.
func (d *daemon) tidyInBackground() {
	before := ids.New()
	d.onStart(func(ctx context.Context) error {
		ctx, stop := context.WithCancel(ctx)
		var tidying sync.WaitGroup
		tidying.Go(func() {
			d.db.Reserve()
			if err := d.parts.Sessions.Sweep(ctx, before); err != nil && ctx.Err() == nil {
				d.log.Warn("what deleted sessions left could not be removed", "error", err)
			}
		})
		d.onStop(func() {
			stop()
			tidying.Wait()
		})
		return nil
	})
}
