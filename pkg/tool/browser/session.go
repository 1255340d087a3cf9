package browser

import (
	"context"
	"sync"
	"time"

	"github.com/go-rod/rod/lib/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/safety/egress"
	"github.com/palyra/palyra/pkg/tool/browser/chromium"
)

const (
	// afterlife is how long an expired session stays, to say why it ended.
	afterlife = 5 * time.Minute
	maxNotes  = 20
	lineBytes = 2000
)

type session struct {
	service            *Service
	id                 ids.ID
	principal, profile string
	allowPrivate       bool
	budget             *v1.SessionBudget
	created            time.Time
	guard              egress.Guard
	// secrets masks what was typed as a password or secret, wherever a page repeats it.
	secrets *redact.Redactor
	life    context.Context
	kill    context.CancelCauseFunc

	// turn is held by the one call that may drive the browser. It guards nextRef and savedCookies.
	turn         chan struct{}
	nextRef      int
	savedCookies string

	// mu guards the rest, and the tabs' state. Events need it, so it is never held across a call to the browser.
	mu        sync.Mutex
	changed   chan struct{} // closed and replaced at each event
	interrupt context.CancelCauseFunc
	private   map[string]bool
	used      time.Time
	actions   int32
	lastTab   int32
	place
}

// place is the part of a session that ends with its browser.
type place struct {
	browser   *chromium.Browser
	context   proto.BrowserBrowserContextID
	proxy     *egress.Proxy
	tabs      []*tab
	active    *tab
	targets   map[proto.TargetSessionID]*tab
	frames    map[proto.PageFrameID]bool
	notes     []string
	console   ring[v1.BrowserConsoleEntry]
	network   ring[v1.BrowserNetworkEntry]
	requests  map[string]*request
	downloads []*download
}

func newSession(service *Service, principal, profile string, allowPrivate bool, budget *v1.SessionBudget) *session {
	s := &session{
		service: service, id: ids.New(), principal: principal, profile: profile, allowPrivate: allowPrivate, budget: budget,
		created: time.Now(), used: time.Now(), guard: service.Guard, secrets: redact.New(),
		turn: make(chan struct{}, 1), nextRef: 1, changed: make(chan struct{}), private: map[string]bool{},
	}
	s.life, s.kill = context.WithCancelCause(context.Background())
	s.guard.Private = func(destination string) bool {
		return allowPrivate || locked(s, func() bool { return s.private[destination] })
	}
	return s
}

func locked[T any](s *session, read func() T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return read()
}

func (s *session) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// await returns once holds does, which is called under mu.
func (s *session) await(ctx context.Context, holds func() bool) error {
	for {
		s.mu.Lock()
		held, changed, b := holds(), s.changed, s.browser
		if s.mu.Unlock(); held {
			return nil
		}
		select {
		case <-changed:
		case <-b.Done:
			return chromium.ErrStopped
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// linger is await for what may never happen, and is not worth more than a short wait.
func (s *session) linger(ctx context.Context, most time.Duration, holds func() bool) {
	ctx, cancel := context.WithTimeout(ctx, most)
	defer cancel()
	_ = s.await(ctx, holds)
}

func (s *session) take(ctx context.Context) error {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if s.life.Err() != nil {
		s.give()
	}
	return context.Cause(s.life)
}

func (s *session) give() {
	s.update(func() { s.used = time.Now() })
	<-s.turn
}

// end stops the call in progress, and frees all that the session holds.
func (s *session) end(why error) {
	s.kill(why)
	s.turn <- struct{}{}
	defer s.give()
	s.saveCookies()
	s.leave()
}

// expire ends the session when it has lived or idled for too long.
func (s *session) expire() {
	lifetime := time.NewTimer(millis(s.budget.MaxSessionLifetimeMs))
	defer lifetime.Stop()
	idleFor := func() time.Duration {
		if len(s.turn) > 0 {
			return 0
		}
		return time.Since(locked(s, func() time.Time { return s.used }))
	}
	for most := millis(s.budget.MaxIdleMs); s.life.Err() == nil; {
		select {
		case <-s.life.Done():
			return
		case <-lifetime.C:
			s.end(over("the browser session has ended", "max_session_lifetime_ms", s.budget.MaxSessionLifetimeMs, "open a new one"))
		case <-time.After(most - idleFor()):
			if idleFor() >= most {
				s.end(over("the browser session has ended", "max_idle_ms", s.budget.MaxIdleMs, "open a new one"))
			}
		}
	}
	time.AfterFunc(afterlife, func() { s.service.remove(s) })
}

// note keeps something for the next result to tell. The caller holds mu.
func (s *session) note(what string) {
	if len(s.notes) < maxNotes {
		s.notes = append(s.notes, what)
	}
}

// clean masks and bounds one line of text from a page.
func (s *session) clean(line string) string {
	return text.Head(s.secrets.String(text.Valid(line)), lineBytes)
}

func (s *session) describe() *v1.BrowserSession {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := &v1.BrowserSession{
		Id: s.id.Proto(), Principal: s.principal, Profile: s.profile, AllowPrivate: s.allowPrivate,
		Budget: s.budget, Actions: s.actions, CreateTime: timestamppb.New(s.created),
	}
	if s.active != nil {
		d.Url = s.address(s.active)
	}
	if why := context.Cause(s.life); why != nil {
		d.EndReason = why.Error()
	}
	return d
}
