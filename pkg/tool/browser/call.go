package browser

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/go-rod/rod/lib/proto"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/safety/egress"
	"github.com/palyra/palyra/pkg/tool/browser/chromium"
)

// How long an action waits for what it may have set off, before it reports the page as it is.
const (
	startGrace    = 500 * time.Millisecond
	requestGrace  = 2 * time.Second
	downloadGrace = 5 * time.Second
)

// errMovedOn cuts a step short without failing it: a dialog opened, or the tab closed.
var errMovedOn = errors.New("the page moved on")

// plan says how to run a call.
type plan struct {
	// loads gives it the time of a navigation.
	loads bool
	// whole asks for the whole outline afterwards, not the changes.
	whole         bool
	despiteDialog bool
	// host, if set, is where the tab must be.
	host      string
	timeoutMs int32
}

// call is one RPC's use of a session, whose turn it has.
type call struct {
	*session
	ctx context.Context
	tab *tab
	// waiting says what a step is waiting for, should its time run out.
	waiting string
}

func (c *call) top() proto.Client { return c.browser.On(c.ctx, c.tab.session) }

// with runs work while it has a session's turn.
func (s *Service) with(ctx context.Context, id *v1.CanonicalId, work func(*call) error) error {
	one, err := s.find(ctx, id)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(one.life, func() { cancel(context.Cause(one.life)) })()
	if err := one.take(ctx); err != nil {
		return err
	}
	defer one.give()
	err = work(&call{session: one, ctx: ctx})
	if _, refused := errors.AsType[*chromium.Refusal](err); refused || errors.Is(err, chromium.ErrStopped) {
		return fault.State("%w", err)
	}
	return err
}

// step runs work on the active tab, in the time that the budget allows.
func (c *call) step(p plan, work func(*call) error) error {
	t, err := c.activeTab()
	if err != nil {
		return err
	}
	name, most := "max_action_timeout_ms", c.budget.MaxActionTimeoutMs
	if p.loads {
		name, most = "max_navigation_timeout_ms", c.budget.MaxNavigationTimeoutMs
	}
	if p.timeoutMs > 0 && p.timeoutMs < most {
		name, most = "timeout_ms", p.timeoutMs
	}
	ctx, interrupt := context.WithCancelCause(c.ctx)
	defer interrupt(nil)
	ctx, cancel := context.WithTimeout(ctx, millis(most))
	defer cancel()
	c.update(func() { err, c.interrupt, t.interrupt = p.refusal(t), interrupt, interrupt })
	defer c.update(func() { c.interrupt, t.interrupt = nil, nil })
	if err != nil {
		return err
	}
	go c.watch(ctx, c.browser)
	inner := &call{session: c.session, ctx: ctx, tab: t}
	if err = work(inner); !errors.Is(err, context.DeadlineExceeded) || c.ctx.Err() != nil {
		return err
	}
	if c.browser.KillIfHung(c.patience()); !c.browser.Alive() {
		return chromium.ErrStopped
	}
	if inner.waiting == "" {
		inner.waiting = "the page did not finish; observe it as it is, or try again"
		inner.unstick()
	}
	return fault.Limit("gave up after %d ms (%s): %s", most, name, c.clean(inner.waiting))
}

// watch ends a browser that falls silent while a step waits for it.
func (s *session) watch(ctx context.Context, b *chromium.Browser) {
	for b.Alive() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
			b.KillIfHung(s.patience())
		}
	}
}

// unstick stops a load or a script that would hold up the next call too.
func (c *call) unstick() {
	c.browser.Post(c.tab.session, proto.PageStopLoading{})
	ctx, cancel := context.WithTimeout(c.life, time.Second)
	defer cancel()
	if _, err := (proto.PageGetFrameTree{}).Call(c.browser.On(ctx, c.tab.session)); errors.Is(err, context.DeadlineExceeded) {
		c.browser.Post(c.tab.session, proto.RuntimeTerminateExecution{})
	}
}

func (p plan) refusal(t *tab) error {
	if t.dialog != "" && !p.despiteDialog {
		return fault.State("a dialog is open; accept or dismiss it first")
	}
	if u, err := url.Parse(t.url); p.host != "" && (err != nil || u.Host != p.host) {
		return fault.State("the tab is no longer at %s; observe it, and try again", p.host)
	}
	return nil
}

// act counts an action, runs it, waits for what it set off, and returns what changed.
func (s *Service) act(ctx context.Context, id *v1.CanonicalId, p plan, action func(*call) error) (page *v1.BrowserPage, err error) {
	err = s.with(ctx, id, func(c *call) error {
		if c.actions >= c.budget.MaxActionsPerSession {
			return over("no more actions are allowed", "max_actions_per_session", c.budget.MaxActionsPerSession, "close it and open a new one")
		}
		var known int32
		err := c.step(p, func(c *call) error {
			c.update(func() {
				c.actions, known = c.actions+1, c.lastTab
				c.tab.failure, c.tab.popUps, c.tab.status = nil, 0, 0
				for _, r := range c.requests {
					r.awaited = false
				}
			})
			return action(c)
		})
		if err == nil || errors.Is(err, errMovedOn) {
			err = c.step(plan{loads: true, despiteDialog: true, timeoutMs: p.loadTimeout()}, func(c *call) error { return c.settle(known) })
		}
		if err != nil && !errors.Is(err, errMovedOn) {
			return err
		}
		c.saveCookies()
		page, err = c.report(p.whole, 1)
		return err
	})
	return page, err
}

func (p plan) loadTimeout() int32 {
	if p.loads {
		return p.timeoutMs
	}
	return 0
}

// settle waits for the navigation, pop-up, requests and downloads that an
// action began. Tabs numbered above known are new.
func (c *call) settle(known int32) error {
	t := c.tab
	if locked(c.session, func() bool { return t.dialog != "" }) {
		return nil
	}
	_, _ = ask[bool](c, c.topFrame(), "drawn", nil) // it fails if the page is being replaced
	c.linger(c.ctx, startGrace, func() bool { return !t.leaving && (t.popUps == 0 || c.lastTab > known) })
	c.update(func() {
		if n := len(c.tabs); n > 0 && c.tabs[n-1].number > known && c.tabs[n-1] != t {
			t, c.active = c.tabs[n-1], c.tabs[n-1]
			c.note(fmt.Sprintf("The page opened tab %d, which is now the active one.", t.number))
		}
	})
	if t != c.tab {
		c.linger(c.ctx, requestGrace, func() bool { return t.closed || t.documents > 0 && t.url != "about:blank" })
	}
	if err := c.await(c.ctx, func() bool { return t.closed || !t.loading || t.parsed }); err != nil {
		return err
	}
	quiet := func() bool {
		for _, r := range c.requests {
			if r.awaited {
				return t.closed
			}
		}
		return t.closed || !t.loading
	}
	if !locked(c.session, quiet) {
		c.linger(c.ctx, requestGrace, quiet)
		_, _ = ask[bool](c, c.topFrame(), "drawn", nil)
	}
	c.linger(c.ctx, downloadGrace, func() bool { return !slices.ContainsFunc(c.downloads, (*download).running) })
	return nil
}

// admit returns a URL that the session may load, or why it may not.
func (c *call) admit(raw string, allowPrivate bool) (string, error) {
	u, err := egress.ParseURL(raw)
	if err == nil {
		err = mayAllowPrivate(c.ctx, allowPrivate)
	}
	if err != nil {
		return "", err
	}
	if allowPrivate {
		c.update(func() { c.private[egress.Destination(u)] = true })
	}
	// The proxy judges again, but this leaves the current page as it is.
	if _, err := c.guard.Check(c.ctx, egress.Destination(u)); errors.Is(err, fault.ErrDenied) || errors.Is(err, fault.ErrInvalid) {
		return "", err
	}
	return u.String(), nil
}

func (c *call) load(address string) error {
	before := locked(c.session, func() int { return len(c.downloads) })
	res, err := proto.PageNavigate{URL: address}.Call(c.top())
	switch {
	case err != nil || res.ErrorText == "" || res.ErrorText == "net::ERR_HTTP_RESPONSE_CODE_FAILURE":
		return err
	case res.ErrorText == "net::ERR_ABORTED": // a download, or an answer without content
		c.linger(c.ctx, startGrace, func() bool { return len(c.downloads) > before })
		return nil
	}
	c.linger(c.ctx, requestGrace, func() bool { return c.tab.failure != nil && !c.tab.loading })
	c.update(func() { err, c.tab.failure = c.tab.failure, nil })
	if err == nil {
		err = fault.State("the page did not load (%s); check the URL, or try again", res.ErrorText)
	}
	return err
}
