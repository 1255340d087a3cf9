// Package channel reaches people through webhooks, ntfy and Telegram.
//
// The database holds all of its state. What is to be sent goes into an outbox, in the transaction that
// gives rise to it, and leaves once the service has taken it. What arrives goes into an inbox before the
// service is told so, with the id of the run that it will start. So a crash loses nothing and starts
// nothing twice. It can repeat the one message that was on its way to a chat,
// as no service takes an id to prevent that.
package channel

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/vault"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/artifact"
)

// Runs is what channels need of run.Manager.
type Runs interface {
	Get(ctx context.Context, id ids.ID) (*v1.Run, error)
	Decide(ctx context.Context, answer *v1.ToolApprovalResponse) (*v1.DecideApprovalResponse, error)
	Watch(ctx context.Context, id ids.ID, after uint64, visit func(*v1.RunStreamEvent) bool, idle func() bool) error
}

// Messenger is the part of a chat that every client has: its commands, and its view of a run.
// That is a client's code, so it reaches the daemon only through the API that it is given.
type Messenger interface {
	// Commands lists those that Hear takes.
	Commands() []*v1.PromptCommand
	// Hear runs a command or starts a run, moves place along, and returns Markdown to say, if any.
	// Of req it takes the message, the run's id and notify.
	Hear(ctx context.Context, api http.RoundTripper, place *v1.ChatPlace, req *v1.RunRequest) (string, error)
	// Preview returns two functions for one run. The first takes its events, and the second says how it stands.
	Preview() (apply func(*v1.RunStreamEvent), show func() string)
}

// Config is what a Hub works with.
type Config struct {
	DB        *store.DB
	Vault     *vault.Vault
	Runs      Runs
	Artifacts artifact.Store
	Messenger Messenger
	// API reaches the daemon as its owner, and Network the services.
	API, Network http.RoundTripper
	// Vet refuses a channel whose agent does not exist.
	Vet func(*v1.ChatChannel) error
	// Console returns the address of the console, with a slash at its end.
	Console func() string
	// Clean masks secrets.
	Clean func(string) string
	Log   *slog.Logger
	Now   func() time.Time
}

// Hub keeps channels, and serves them.
type Hub struct {
	cfg Config

	// changing is held while a channel is added, changed or removed. It guards life.
	changing sync.Mutex
	life     context.Context // nil unless Serve is running

	mu    sync.Mutex       // guards lines
	lines map[string]*line // the channels that are not paused
}

// New returns a Hub. It takes notices at once, and sends them when Serve is called.
func New(ctx context.Context, c Config) (*Hub, error) {
	h := &Hub{cfg: c, lines: map[string]*line{}}
	all, err := readChannels(ctx, c.DB)
	for _, stored := range all {
		h.open(stored.Channel)
	}
	return h, err
}

// Wanted reports whether any channel would take a notice.
func (h *Hub) Wanted() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.lines) > 0
}

// line returns nil for a channel that is paused or gone.
func (h *Hub) line(name string) *line {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.lines[name]
}

// Serve sends and listens until ctx ends.
func (h *Hub) Serve(ctx context.Context) {
	h.changing.Lock()
	h.life = access.With(ctx, access.Owner())
	for _, l := range h.lines { // only a holder of changing writes to it
		l.start(h.life)
	}
	h.changing.Unlock()

	<-ctx.Done()
	h.changing.Lock()
	defer h.changing.Unlock()
	h.life = nil
	for _, l := range h.lines {
		l.stop()
	}
}

// open gives a channel a new line, unless it is paused. The caller holds changing.
func (h *Hub) open(c *v1.ChatChannel) {
	if c.Paused {
		h.close(c.Name)
		return
	}
	l := newLine(&h.cfg, c)
	h.mu.Lock()
	old := h.lines[c.Name]
	h.lines[c.Name] = l
	h.mu.Unlock()
	old.stop()
	if h.life != nil {
		l.start(h.life)
	}
}

// close ends a channel's line. The caller holds changing.
func (h *Hub) close(name string) {
	h.mu.Lock()
	old := h.lines[name]
	delete(h.lines, name)
	h.mu.Unlock()
	old.stop()
}
