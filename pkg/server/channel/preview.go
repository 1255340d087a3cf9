package channel

import (
	"context"
	"hash/crc32"
	"sync"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/store"
)

const (
	// firstPreview spares an answer that comes at once its preview.
	firstPreview = 300 * time.Millisecond
	// previewRefresh is less than any service keeps a preview up.
	previewRefresh = 4 * time.Second
)

// OnStatus must be told of each change of a run's state. While a chat's run works, the chat sees
// its answer grow. It does not block.
func (h *Hub) OnStatus(r *v1.Run) {
	if l := h.line(parseAddress(r.Notify).channel); l != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.follow(r)
	}
}

// followRunning takes up the runs that were at work before the line was, as after a restart. The caller
// holds mu, so OnStatus tells of any change that this does not see only afterwards.
func (l *line) followRunning(ctx context.Context) {
	running, err := store.All(ctx, l.cfg.DB, store.Record[v1.Run],
		"SELECT record FROM runs INDEXED BY runs_open WHERE open AND channel = ? AND state = ?", v1.Channel_CHANNEL_CHAT, v1.RunState_RUN_STATE_RUNNING)
	if err != nil && ctx.Err() == nil {
		l.cfg.Log.Warn("find a channel's runs", "channel", l.name, "error", err)
	}
	for _, r := range running {
		l.follow(r)
	}
}

// follow starts or ends the preview of a run, if it is one of this line's chats. The caller holds mu.
func (l *line) follow(r *v1.Run) {
	a := parseAddress(r.Notify)
	if a.channel != l.name || r.Channel != v1.Channel_CHANNEL_CHAT || r.Background || r.Principal != access.OwnerPrincipal {
		return
	}
	id := ids.Of(r.Id)
	if stop := l.previews[id]; stop != nil {
		stop()
		delete(l.previews, id)
	}
	if r.State == v1.RunState_RUN_STATE_RUNNING && l.life != nil {
		ctx, stop := context.WithCancel(l.life)
		l.previews[id] = stop
		l.working.Go(func() { l.preview(ctx, id, a) })
	}
}

// preview goes past the outbox: what it shows is soon replaced, so a failure loses nothing.
func (l *line) preview(ctx context.Context, run ids.ID, a address) {
	sleep(ctx, firstPreview)
	chatter, err := l.chatter(ctx)
	if err != nil {
		return
	}
	var mu sync.Mutex // guards what apply and show share
	apply, show := l.cfg.Messenger.Preview()
	l.working.Go(func() {
		_ = l.cfg.Runs.Watch(ctx, run, 0, func(e *v1.RunStreamEvent) bool {
			mu.Lock()
			defer mu.Unlock()
			apply(e)
			return true
		}, nil)
	})
	number := int32(crc32.ChecksumIEEE([]byte(run))>>1 | 1)
	var shown string
	var shownAt time.Time
	for ctx.Err() == nil && l.reaches(ctx, a) {
		mu.Lock()
		now := show()
		mu.Unlock()
		var err error
		if now != shown || time.Since(shownAt) >= previewRefresh {
			err = chatter.Preview(ctx, a.chat, number, l.cfg.Clean(now))
			shown, shownAt = now, time.Now()
		}
		if isFinal(err) {
			return
		}
		sleep(ctx, max(chatter.Pace(a.chat).Interval, heldFor(err)))
	}
}

func (l *line) reaches(ctx context.Context, a address) bool {
	stored, err := findChannel(ctx, l.cfg.DB, l.name)
	if err != nil {
		return false
	}
	_, reachable := a.in(stored.Channel)
	return reachable && a.chat != ""
}
