package gate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/safety/devserver"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/egress"
	"github.com/palyra/palyra/pkg/safety/policy"
	"github.com/palyra/palyra/pkg/safety/proxy"
	"github.com/palyra/palyra/pkg/safety/registry"
	"github.com/palyra/palyra/pkg/safety/sandbox"
)

// Network is what the connections of all sandboxed commands share.
type Network struct {
	Guard   egress.Guard
	Servers *devserver.Servers

	authority proxy.Authority
	mail      mail
	// carriers holds, by session, the running call that can put a job's question to the user.
	carriers sync.Map
}

// A wire is the effect.Network of one command. It may outlast its call, and its run.
type wire struct {
	*proxy.Line
	*hostJudge
	ledger     ids.ID
	background bool
	own        effect.Loopback
	follow     sync.Once
	listens    chan struct{}
	// serving is closed once a port has been offered.
	serving     chan struct{}
	markServing func()
}

// wire gives a sandboxed command its way out.
func (g *Gate) wire(s *Scope, a *admitted) {
	if g.Network == nil || a.Effects.Command == nil || a.Effects.Node != "" || a.permit.Unsandboxed || s.Sandbox == sandbox.None {
		return
	}
	w := &wire{
		hostJudge: newHostJudge(g, s, a), ledger: s.ledger(), background: a.Effects.Command.Background,
		listens: make(chan struct{}, 1), serving: make(chan struct{}),
	}
	w.markServing = sync.OnceFunc(func() { close(w.serving) })
	w.Line = proxy.New(proxy.Config{
		Judge: w.hostJudge, Signer: &g.Network.authority, Guard: g.Network.Guard, Secrets: g.tiedSecrets(a), Getenv: os.Getenv,
		Registries: func() *registry.Settings { return g.Sandbox.Registries(a.env.Roots) },
	})
	a.wire = w
	a.permit.Network = w
}

// tiedSecrets returns those that a command may use. One that a rule restricts, the call must have named.
func (g *Gate) tiedSecrets(a *admitted) (secrets []proxy.Secret) {
	settings := g.Config()
	for _, name := range slices.Sorted(maps.Keys(settings.Sandbox.Secrets)) {
		in := policy.Input{Tool: a.name, Rules: policy.FromConfig(settings.Policy)}
		if policy.RestrictsSecret(in, name) && !slices.Contains(a.Effects.Secrets, name) {
			continue
		}
		secrets = append(secrets, proxy.Secret{
			Name: name, Hosts: settings.Sandbox.Secrets[name],
			Value: func(ctx context.Context) (string, error) { return g.Secret(ctx, a.env.Agent, a.env.Principal, name) },
		})
	}
	return secrets
}

// tiedToSite is policy.Input.Tied. As through the proxy, a secret goes only over https or loopback.
func (g *Gate) tiedToSite(secret string, to effect.Host) bool {
	if to.SecretTo == nil || to.Own { // a sandboxed job must never get the value
		return false
	}
	destination, err := egress.Canonical(egress.Destination(to.SecretTo))
	_, loopback := egress.LoopbackPort(destination)
	return err == nil && (to.SecretTo.Scheme == "https" || loopback) && proxy.Secret{Hosts: g.Config().Sandbox.Secrets[secret]}.TiedTo(destination)
}

// withhold replaces the values of the tied secrets that a call has named.
func (w *wire) withhold(secrets map[string]string) {
	if w == nil {
		return
	}
	for name, standIn := range w.StandIns() {
		if _, named := secrets[name]; named {
			secrets[name] = standIn
		}
	}
}

func (w *wire) Begin(ctx context.Context, own effect.Loopback) {
	w.own = own
	w.life.Store(&ctx)
	w.Line.Begin(ctx, own)
}

func (w *wire) Reserves(port uint16) bool { return w.gate.Network.Servers.Reserved(port) }

// Relay takes another workspace's server for none, so that waiting for a server of one's own asks nothing.
func (w *wire) Relay(to netip.AddrPort, accept func() (net.Conn, error)) error {
	if to.Addr().IsLoopback() && w.gate.Network.Servers.Relays(to.Port()) {
		return errors.New("the port leads to another sandbox")
	}
	return w.Line.Relay(to, accept)
}

func (w *wire) Listens() {
	w.follow.Do(func() {
		job := &devserver.Job{Session: w.ledger, Loopback: w.own, Dial: w.Dial, Announce: w.announce, Listens: w.listens, Lasts: w.flight.done}
		if w.background {
			now := make(chan struct{})
			close(now)
			job.Lasts = now
		}
		w.gate.Network.Servers.Add(w.context(), job)
	})
	select {
	case w.listens <- struct{}{}:
	default:
	}
}

func (w *wire) announce(port uint16, url string) {
	note := fmt.Sprintf("The job %q listens on port %d. The user and the browser reach it at %s", text.Line(w.title, 60), port, url)
	w.gate.Network.mail.post(w.session, note, url)
	w.markServing()
}

// ownApp is that of tool.Env.
func (g *Gate) ownApp(s *Scope, u *url.URL) *url.URL {
	if g.Network == nil {
		return nil
	}
	return g.Network.Servers.Proxy(s.ledger(), egress.Destination(u))
}

// serverPatience is how long the call that starts a server waits for its address.
const serverPatience = 5 * time.Second

var looksLikeServer = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(dev|start|preview|serve|server|runserver|vite|uvicorn|gunicorn|flask|streamlit)\b`)
})

// awaitServer lets a job that seems to be a server begin to listen, so that its own result has the address.
func (w *wire) awaitServer(ctx context.Context) {
	if w == nil || !w.background || w.life.Load() == nil || !looksLikeServer().MatchString(w.title) {
		return
	}
	select {
	case <-w.serving:
	case <-w.context().Done():
	case <-ctx.Done():
	case <-time.After(serverPatience):
	}
}
