package channel

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/server/channel/carrier"
	"github.com/palyra/palyra/pkg/server/channel/ntfy"
	"github.com/palyra/palyra/pkg/server/channel/telegram"
	"github.com/palyra/palyra/pkg/server/channel/webhook"
	"github.com/palyra/palyra/pkg/store"
)

const (
	firstRest   = time.Second
	longestRest = 5 * time.Minute
	// listenRest is the longest wait before listening again. It is short, since a person may be writing.
	listenRest = 30 * time.Second
	// longestHold bounds what a service may ask for with Retry-After.
	longestHold = 24 * time.Hour
)

// The names of a channel's secrets, which also name their placeholders.
const (
	urlSecret   = "CHANNEL_URL"
	tokenSecret = "CHANNEL_TOKEN"
)

func scopeOf(channel string) string { return "channel:" + channel }

// A line is a channel at work: a goroutine that sends, one that listens, and one that takes up the inbox.
// The first and the last each have a crew for what may take long.
type line struct {
	cfg  *Config
	name string
	kind v1.ChannelKind

	outgoing, incoming *crew
	working            sync.WaitGroup
	pacer              pacer

	connecting sync.Mutex // guards connected
	connected  carrier.Carrier

	mu       sync.Mutex      // guards the rest
	life     context.Context // nil until start, and after stop
	cancel   context.CancelFunc
	previews map[ids.ID]context.CancelFunc // by run
}

func newLine(cfg *Config, c *v1.ChatChannel) *line {
	return &line{
		cfg: cfg, name: c.Name, kind: c.Kind, outgoing: newCrew(), incoming: newCrew(),
		previews: map[ids.ID]context.CancelFunc{},
	}
}

func (l *line) start(ctx context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ctx, l.cancel = context.WithCancel(ctx)
	l.life = ctx
	l.followRunning(ctx)
	l.working.Go(func() { l.work(ctx, l.outgoing.bell, l.sendNext) })
	l.working.Go(func() { l.work(ctx, l.incoming.bell, l.hearNext) })
	l.working.Go(func() { l.listen(ctx) })
}

// stop returns once the line's goroutines have ended. l may be nil.
func (l *line) stop() {
	if l == nil {
		return
	}
	l.mu.Lock()
	if l.life != nil {
		l.cancel()
	}
	l.life = nil
	l.mu.Unlock()
	l.working.Wait()
}

// A bell wakes a goroutine that has a queue to look at.
type bell chan struct{}

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// work calls step until ctx ends. step returns when to call it again, or the zero time for when the bell rings.
func (l *line) work(ctx context.Context, b bell, step func(context.Context) (time.Time, error)) {
	for failures := 0; ctx.Err() == nil; {
		var alarm <-chan time.Time
		next, err := step(ctx)
		if err != nil && ctx.Err() == nil {
			l.cfg.Log.Error("serve a channel", "channel", l.name, "error", err)
			next = l.cfg.Now().Add(restAfter(failures, err))
			failures++
		} else {
			failures = 0
		}
		if !next.IsZero() {
			alarm = time.After(min(next.Sub(l.cfg.Now()), longestRest)) // a timer stands still while the machine sleeps
		}
		select {
		case <-alarm:
		case <-b:
		case <-ctx.Done():
		}
	}
}

// restAfter returns the wait after an error that follows so many others.
func restAfter(failures int, err error) time.Duration {
	return max(min(firstRest<<min(failures, 16), longestRest), heldFor(err))
}

// heldFor returns how long a service has asked to be left alone.
func heldFor(err error) time.Duration {
	if refusal, ok := errors.AsType[*carrier.Refusal](err); ok {
		return min(refusal.RetryAfter, longestHold)
	}
	return 0
}

func isFinal(err error) bool {
	refusal, ok := errors.AsType[*carrier.Refusal](err)
	return ok && refusal.Final
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// carrier reads the channel's secrets when they are first needed, since the vault may be locked at the start.
func (l *line) carrier(ctx context.Context) (carrier.Carrier, error) {
	l.connecting.Lock()
	defer l.connecting.Unlock()
	if l.connected != nil {
		return l.connected, nil
	}
	address, urlErr := l.cfg.Vault.Read(ctx, scopeOf(l.name), urlSecret)
	token, tokenErr := l.cfg.Vault.Read(ctx, scopeOf(l.name), tokenSecret)
	if err := cmp.Or(urlErr, tokenErr); err != nil {
		return nil, err
	}
	if l.kind == telegramKind {
		stored, err := findChannel(ctx, l.cfg.DB, l.name)
		if err != nil {
			return nil, err
		}
		address = stored.Server
	}
	if address == "" {
		return nil, fault.State("its secrets are gone from the vault; add it again, with --replace")
	}
	l.connected = l.cfg.connect(l.kind, carrier.Settings{URL: address, Token: token})
	return l.connected, nil
}

const (
	webhookKind  = v1.ChannelKind_CHANNEL_KIND_WEBHOOK
	ntfyKind     = v1.ChannelKind_CHANNEL_KIND_NTFY
	telegramKind = v1.ChannelKind_CHANNEL_KIND_TELEGRAM
)

func (c *Config) connect(kind v1.ChannelKind, s carrier.Settings) carrier.Carrier {
	switch kind {
	case telegramKind:
		return telegram.Bot{Settings: s, Via: c.Network}
	case ntfyKind:
		return ntfy.New(s, c.Network)
	}
	return webhook.Hook{Settings: s, Via: c.Network}
}

// listen keeps a Listener listening, and records why it cannot.
func (l *line) listen(ctx context.Context) {
	e := &ear{line: l}
	for ctx.Err() == nil {
		c, err := l.carrier(ctx)
		if err == nil {
			listener, listens := c.(carrier.Listener)
			if !listens {
				l.recordListening(ctx, nil)
				return
			}
			err = listener.Listen(ctx, e)
		}
		if ctx.Err() != nil {
			return
		}
		// A connection that has worked for a while is lost now and then, and that is no fault yet.
		steady := e.since != (time.Time{}) && time.Since(e.since) > listenRest
		if steady {
			e.failures = 0
		} else {
			l.recordListening(ctx, err)
		}
		sleep(ctx, max(min(restAfter(e.failures, nil), listenRest), heldFor(err)))
		e.failures++
		e.since = time.Time{}
	}
}

func (l *line) recordListening(ctx context.Context, failure error) {
	var why string
	if failure != nil {
		why = l.cfg.Clean(failure.Error())
	}
	err := l.cfg.DB.Write(ctx, store.Lazy, func(tx *store.Tx) error {
		changed, err := tx.Exec("UPDATE channels SET listen_error = ?1 WHERE name = ?2 AND listen_error != ?1", why, l.name)
		if changed > 0 && why != "" {
			l.cfg.Log.Warn("a channel cannot listen", "channel", l.name, "error", why)
		}
		return err
	})
	if err != nil && ctx.Err() == nil {
		l.cfg.Log.Error("record how a channel listens", "channel", l.name, "error", err)
	}
}

// An ear is a line's carrier.Ear. Only the goroutine that listens uses it.
type ear struct {
	*line
	since    time.Time // when this connection first worked
	failures int
	offered  bool
}

func (e *ear) Connected(ctx context.Context) {
	if !e.since.IsZero() {
		return
	}
	e.since = time.Now()
	e.recordListening(ctx, nil)
	c, _ := e.carrier(ctx) // it is the one that listens
	if chatter, chats := c.(carrier.Chatter); chats && !e.offered {
		e.offered = chatter.Offer(ctx, e.cfg.Messenger.Commands()) == nil // the commands work without a menu
	}
}
