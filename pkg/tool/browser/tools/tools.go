// Package tools gives agents the browser. Each of their sessions has one
// browser session, made at its first navigation.
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"sync"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/store/artifact"
	"github.com/palyra/palyra/pkg/tool"
)

var errNoPage = errors.New("no page is open; call browser_navigate first")

// Browsing is the browser's tools, and the sessions that they have made.
type Browsing struct {
	service palyrav1connect.BrowserServiceClient

	opening  sync.Mutex // held while a session is looked for and made, since navigations may run side by side
	mu       sync.Mutex // guards the rest
	sessions map[ids.ID]*v1.CanonicalId
	shown    map[ids.ID]*labels
	// aside holds the browser session that is not in use, and inApp says which of the two that is: see turnTo.
	aside map[ids.ID]*v1.CanonicalId
	inApp map[ids.ID]bool
}

// New returns tools that call service.
func New(service palyrav1connect.BrowserServiceClient) *Browsing {
	return &Browsing{
		service: service, sessions: map[ids.ID]*v1.CanonicalId{}, shown: map[ids.ID]*labels{},
		aside: map[ids.ID]*v1.CanonicalId{}, inApp: map[ids.ID]bool{},
	}
}

// Tools returns them all.
func (b *Browsing) Tools() []tool.Tool {
	return append(b.actions(), b.navigate(), b.observe(), b.move(), b.tabs(), b.capture(), b.logs(), b.relayed())
}

// EndSession closes the browser sessions of a session that was deleted.
func (b *Browsing) EndSession(ctx context.Context, session ids.ID) error {
	for _, app := range []bool{true, false} {
		b.turnTo(session, app)
		b.closeCurrent(ctx, session)
	}
	return nil
}

func (b *Browsing) closeCurrent(ctx context.Context, session ids.ID) {
	b.mu.Lock()
	id := b.sessions[session]
	delete(b.sessions, session)
	delete(b.shown, session)
	if b.mu.Unlock(); id != nil { // it may have ended long ago
		_, _ = b.service.CloseSession(access.With(ctx, access.Owner()), &v1.BrowserServiceCloseSessionRequest{SessionId: id})
	}
}

func spec(name, description, properties, required string) tool.Spec {
	return tool.Spec{
		Name: "browser_" + name, Description: description, OnDemand: true,
		Schema: json.RawMessage(`{"type":"object","properties":{` + properties + `},"required":[` + required + `]}`),
	}
}

// as calls for the run's principal. It may allow private addresses, since the gate has judged that.
func as(ctx context.Context, env *tool.Env) context.Context {
	return access.With(ctx, access.Caller{Principal: env.Principal, Rights: []v1.Right{v1.Right_RIGHT_RUN, v1.Right_RIGHT_APPROVE}})
}

// plain drops an RPC's code, which tells a model nothing.
func plain(err error) error {
	if rpc, ok := errors.AsType[*connect.Error](err); ok {
		return errors.New(rpc.Message())
	}
	return err
}

// current returns the run's browser session, or errNoPage.
func (b *Browsing) current(ctx context.Context, env *tool.Env) (*v1.BrowserSession, error) {
	b.mu.Lock()
	id := b.sessions[env.Session]
	if b.mu.Unlock(); id == nil {
		return nil, errNoPage
	}
	res, err := b.service.GetSession(as(ctx, env), &v1.BrowserServiceGetSessionRequest{SessionId: id})
	if connect.CodeOf(err) == connect.CodeNotFound {
		return nil, errNoPage
	} else if why := res.GetSession().GetEndReason(); why != "" {
		return nil, fmt.Errorf("%s: %w", why, errNoPage)
	}
	return res.GetSession(), plain(err)
}

// open is current, but makes a session if there is none, or if another profile is wanted.
// app is the proxy of the agent's own app, or nil for any other page.
func (b *Browsing) open(ctx context.Context, env *tool.Env, profile string, app *url.URL) (*v1.CanonicalId, error) {
	b.opening.Lock()
	defer b.opening.Unlock()
	b.turnTo(env.Session, app != nil)
	s, err := b.current(ctx, env)
	if err == nil && (profile == "" || profile == s.Profile) || err != nil && !errors.Is(err, errNoPage) {
		return s.GetId(), err
	}
	req := &v1.BrowserServiceCreateSessionRequest{Profile: profile}
	if app != nil {
		req.ProxyUrl = app.String()
	}
	made, err := b.service.CreateSession(ctx, req)
	if err != nil {
		return nil, plain(err)
	}
	b.closeCurrent(ctx, env.Session)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sessions[env.Session] = made.Session.Id
	return made.Session.Id, nil
}

// visit is a call about to be made on the open page.
type visit struct {
	*Browsing
	env *tool.Env
	id  *v1.CanonicalId
	url *url.URL
}

func (v visit) labels() *labels {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.shown[v.env.Session] == nil {
		v.shown[v.env.Session] = new(labels)
	}
	return v.shown[v.env.Session]
}

// onPage returns a tool that needs an open page.
func onPage[In any](b *Browsing, s tool.Spec, prepare func(visit, In) (*tool.Action, error)) tool.Tool {
	return tool.New(s, func(ctx context.Context, env *tool.Env, in In) (*tool.Action, error) {
		session, err := b.current(ctx, env)
		if err != nil {
			return nil, err
		}
		u, err := url.Parse(session.Url)
		if err != nil {
			u = new(url.URL)
		}
		action, err := prepare(visit{b, env, session.Id, u}, in)
		if err == nil {
			b.markOwn(env, u, action.Effects.Hosts)
		}
		return action, err
	})
}

type paged interface{ GetPage() *v1.BrowserPage }

// show returns a page for the model, and moves its downloads to the session's artifacts.
func (v visit) show(ctx context.Context, res paged, err error) (tool.Result, error) {
	if err != nil { // it may quote the page
		return tool.Result{Text: plain(err).Error(), Failed: true, Untrusted: true}, nil
	}
	v.labels().learn(res.GetPage())
	said := output.BrowserPage(res.GetPage())
	for _, d := range res.GetPage().Downloads {
		if !d.Done || d.Error != "" {
			continue
		}
		var path string
		got, err := v.service.GetDownload(ctx, &v1.GetDownloadRequest{SessionId: v.id, Number: d.Number})
		if err == nil {
			path, err = v.keep(d.Name, got.Data)
		}
		if err != nil {
			said += fmt.Sprintf("\nDownload %d was not saved: %v", d.Number, plain(err))
		} else {
			said += fmt.Sprintf("\nDownload %d is saved as %s", d.Number, path)
		}
	}
	return tool.Result{Text: said, Untrusted: true}, nil
}

func (v visit) keep(name string, content []byte) (path string, err error) {
	name, err = artifact.Store{Root: filepath.Dir(v.env.Artifacts)}.Put(ids.ID(filepath.Base(v.env.Artifacts)), name, content)
	return filepath.Join(v.env.Artifacts, name), err
}
