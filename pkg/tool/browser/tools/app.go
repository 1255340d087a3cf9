package tools

import (
	"net/url"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/tool"
)

// turnTo makes current the browser session for the agent's own app, or the one for the web. They are
// two because the app's pages, which the agent wrote, may reach only the hosts that its commands may.
func (b *Browsing) turnTo(session ids.ID, app bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.inApp[session] == app {
		return
	}
	current := b.sessions[session]
	keep(b.sessions, session, b.aside[session])
	keep(b.aside, session, current)
	delete(b.inApp, session)
	if app {
		b.inApp[session] = true
	}
}

func keep(in map[ids.ID]*v1.CanonicalId, session ids.ID, id *v1.CanonicalId) {
	delete(in, session)
	if id != nil {
		in[session] = id
	}
}

// markOwn marks the open page's host among a call's, if that page is the agent's own app.
func (b *Browsing) markOwn(env *tool.Env, page *url.URL, hosts []effect.Host) {
	b.mu.Lock()
	inApp := b.inApp[env.Session]
	b.mu.Unlock()
	for i := range hosts {
		hosts[i].Own = inApp && hosts[i].Name == page.Host && env.ProxyFor(page) != nil
	}
}
