package daemon

import (
	"context"
	"sync"
	"time"

	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/server/notice"
)

// wireNotices comes before the features that subscribe to d.notices.
func (d *daemon) wireNotices(context.Context) error {
	d.notices = notice.New(notice.Config{
		DB: d.db, Journal: d.parts.Journal, Watched: d.parts.Journal.Watched, Clean: d.clean, Log: d.log, Now: time.Now,
	})
	d.parts.Journal.OnWatch(d.notices.OnWatch)
	d.addFeature(run.Feature{OnChange: d.notices.OnChange})
	d.inBackground(func(ctx context.Context) { d.notices.Serve(ctx, d.runs) })
	return nil
}

// inBackground has serve run from the daemon's start until its context ends, and waits for it then.
func (d *daemon) inBackground(serve func(context.Context)) {
	d.onStart(func(ctx context.Context) error {
		var serving sync.WaitGroup
		serving.Go(func() { serve(ctx) })
		d.onStop(serving.Wait)
		return nil
	})
}
