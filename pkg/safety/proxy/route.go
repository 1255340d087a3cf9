package proxy

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/egress"
)

// A route is a destination that the command may reach, and the way there.
type route struct {
	effect.Connection
	secrets []Secret
	// One of these is the way: a server in the sandbox, the user's own proxy, or the addresses that were checked.
	inside    bool
	upstream  *url.URL
	addresses []netip.AddrPort
}

func (r *route) host() string {
	host, _, _ := net.SplitHostPort(r.Destination)
	return host
}

func (r *route) sending() effect.Connection {
	c := r.Connection
	c.Sends = true
	return c
}

// route judges a destination. A name is looked up only once it is allowed, since a look-up can carry data out too.
func (l *Line) route(destination string, c effect.Connection) (_ *route, err error) {
	r := &route{Connection: c}
	if r.Destination, err = egress.Canonical(destination); err != nil {
		return nil, l.fail(err)
	}
	port, loopback := egress.LoopbackPort(r.Destination)
	if loopback && l.own.Serves(port) {
		r.inside = true
		return r, nil
	}
	r.Registry = l.registries().Has(r.Destination)
	for _, secret := range l.cfg.Secrets {
		if secret.TiedTo(r.Destination) {
			r.secrets = append(r.secrets, secret)
			r.Secrets = append(r.Secrets, secret.Name)
		}
	}
	if _, notAddress := netip.ParseAddr(r.host()); notAddress != nil && !loopback {
		if err := l.cfg.Judge.Permit(r.Connection); err != nil {
			return nil, err
		}
		if r.upstream = l.upstream(r.Destination); r.upstream != nil {
			return r, l.checkPort(port)
		}
	}
	if err := l.resolve(r); err != nil {
		return nil, l.fail(err)
	}
	if !r.Private {
		r.upstream = l.upstream(r.Destination)
	}
	return r, l.cfg.Judge.Permit(r.Connection)
}

// resolve finds a route's addresses. If any is public, the private ones are dropped.
func (l *Line) resolve(r *route) error {
	guard := l.cfg.Guard
	guard.Private = func(string) bool { return true }
	all, err := guard.Check(l.ctx, r.Destination)
	if err != nil {
		return err
	}
	r.addresses = slices.DeleteFunc(slices.Clone(all), func(to netip.AddrPort) bool { return !egress.IsPublic(to.Addr()) })
	if len(r.addresses) == 0 {
		r.addresses = all
		r.Private = true
		// A cloud's metadata service is there, and SDKs try it unprompted.
		r.Unasked = r.Unasked || slices.ContainsFunc(all, func(to netip.AddrPort) bool { return to.Addr().IsLinkLocalUnicast() })
	}
	return nil
}

// checkPort refuses the numbers of Palyra's own ports, since the user's proxy may resolve a name to this machine.
func (l *Line) checkPort(port uint16) error {
	if l.cfg.Guard.IsOwn(port) {
		return l.fail(errors.New("its port is one of Palyra's own, which always stay closed"))
	}
	return nil
}

// upstream returns the user's own proxy for a destination, or nil.
func (l *Line) upstream(destination string) *url.URL {
	either := func(name string) string { return cmp.Or(l.cfg.Getenv(name), l.cfg.Getenv(strings.ToLower(name))) }
	rules := httpproxy.Config{
		HTTPSProxy: cmp.Or(either("HTTPS_PROXY"), either("ALL_PROXY")),
		HTTPProxy:  cmp.Or(either("HTTP_PROXY"), either("ALL_PROXY")),
		NoProxy:    either("NO_PROXY"),
	}
	to := &url.URL{Scheme: "https", Host: destination}
	if strings.HasSuffix(destination, ":80") {
		to.Scheme = "http"
	}
	proxy, _ := rules.ProxyFunc()(to) // it fails only under CGI
	return proxy
}

func (l *Line) dial(ctx context.Context, r *route) (conn net.Conn, err error) {
	switch {
	case r.inside:
		port, _ := egress.LoopbackPort(r.Destination)
		return l.own.Dial(port)
	case r.upstream != nil:
		conn, err = egress.Tunnel(ctx, r.upstream, r.Destination)
	default:
		conn, err = l.cfg.Guard.DialChecked(ctx, r.Destination, r.addresses)
	}
	if err != nil {
		return nil, l.fail(err)
	}
	return conn, nil
}
