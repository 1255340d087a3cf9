// Package egress decides where the browser and web_fetch may connect. It judges
// the address that is really dialled, so a redirect or a name that changes its
// answer gets no further than the address itself would.
package egress

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/base/fault"
)

const dialTimeout = 10 * time.Second

// Guard dials public addresses. Any of its fields may be nil.
type Guard struct {
	// Private reports whether a destination, as Destination writes it, may be a private address.
	Private func(destination string) bool
	// Own returns the addresses where Palyra listens. Their ports are always closed on this machine.
	Own func() []string
	// Via is a proxy that makes and judges every connection, in place of all else here.
	Via *url.URL
	// Resolve and Connect stand in for the system's resolver and dialer.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	Connect func(ctx context.Context, to netip.AddrPort) (net.Conn, error)
}

// ParseURL accepts http and https only. Without a scheme it means https, or
// http for localhost and addresses.
func ParseURL(raw string) (*url.URL, error) {
	raw = strings.TrimSpace(raw)
	if bare, err := url.Parse("//" + raw); err == nil && bare.User == nil && !strings.HasSuffix(bare.Host, ":") {
		if _, err := netip.ParseAddr(bare.Hostname()); err == nil || strings.EqualFold(bare.Hostname(), "localhost") {
			raw = "http://" + raw
		} else {
			raw = "https://" + raw
		}
	}
	u, err := url.Parse(raw)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, fault.Invalid("%.200q is not an http or https URL; write one like https://example.com/page", raw)
	}
	u.Host = strings.ToLower(u.Host)
	return u, nil
}

// Destination returns a URL's host and port, the default port included.
func Destination(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" || u.Scheme == "wss" {
		port = "443"
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port))
}

// Check returns the addresses of a destination that may be dialled, or why there are none.
func (g Guard) Check(ctx context.Context, destination string) ([]netip.AddrPort, error) {
	host, digits, err := net.SplitHostPort(destination)
	port, badPort := strconv.ParseUint(digits, 10, 16)
	if err != nil || badPort != nil {
		return nil, fault.Invalid("%.200q is not a host and port", destination)
	}
	if g.Via != nil {
		return nil, nil
	}
	found, err := g.lookUp(ctx, host)
	if err != nil || len(found) == 0 {
		return nil, fault.State("the name %s was not found; check its spelling and the network", host)
	}
	var allowed []netip.AddrPort
	for _, addr := range found {
		addr = addr.Unmap()
		switch {
		case g.IsOwn(uint16(port)) && isThisMachine(addr):
			return nil, fault.Denied("%s is one of Palyra's own ports, which always stay closed", destination)
		case IsPublic(addr) || g.Private != nil && g.Private(strings.ToLower(destination)):
			allowed = append(allowed, netip.AddrPortFrom(addr, uint16(port)))
		}
	}
	if len(allowed) == 0 {
		return nil, fault.Denied("%s is a loopback, private or link-local address; to reach your own server, use --allow-private, or allow_private in a call for that URL", destination)
	}
	return allowed, nil
}

// IsOwn reports whether Palyra listens on a port.
func (g Guard) IsOwn(port uint16) bool {
	return g.Own != nil && slices.ContainsFunc(g.Own(), func(a string) bool { return strings.HasSuffix(a, fmt.Sprint(":", port)) })
}

func (g Guard) lookUp(ctx context.Context, host string) ([]netip.Addr, error) {
	switch addr, err := netip.ParseAddr(host); {
	case err == nil:
		return []netip.Addr{addr}, nil
	case strings.HasSuffix("."+strings.ToLower(host), ".localhost"):
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	case g.Resolve != nil:
		return g.Resolve(ctx, host)
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

// Dial connects to an address that Check has just passed, never to the name.
func (g Guard) Dial(ctx context.Context, _, destination string) (net.Conn, error) {
	if g.Via != nil {
		return Tunnel(ctx, g.Via, destination)
	}
	allowed, err := g.Check(ctx, destination)
	if err != nil {
		return nil, err
	}
	return g.DialChecked(ctx, destination, allowed)
}

// DialChecked connects to the first that answers of the addresses which Check gave for a destination.
func (g Guard) DialChecked(ctx context.Context, destination string, allowed []netip.AddrPort) (_ net.Conn, err error) {
	for i, to := range allowed {
		// Each address gets a share of the time, so that a dead one leaves some for the next.
		attempt, cancel := context.WithTimeout(ctx, dialTimeout/time.Duration(min(len(allowed)-i, 4)))
		conn, failed := g.connect(attempt, to)
		if cancel(); failed == nil {
			return conn, nil
		}
		err = cmp.Or(err, fault.State("%s cannot be reached (%w); check that its server is running", destination, failed))
	}
	return nil, err
}

func (g Guard) connect(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	if g.Connect != nil {
		return g.Connect(ctx, to)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", to.String())
}

// Transport returns a transport that dials through g. It ignores the
// environment's proxy, behind which no address could be judged.
func (g Guard) Transport() *http.Transport {
	return &http.Transport{DialContext: g.Dial, ForceAttemptHTTP2: true, TLSHandshakeTimeout: dialTimeout, IdleConnTimeout: time.Minute, MaxIdleConns: 64, MaxIdleConnsPerHost: 6}
}

// IsPublic reports whether an address is on the Internet, and not on this machine or a private network.
func IsPublic(addr netip.Addr) bool {
	addr = addr.WithZone("")
	within := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(addr) }
	if b := addr.As16(); within("64:ff9b::/96") { // NAT64 leads to the IPv4 address at its end
		return IsPublic(netip.AddrFrom4([4]byte(b[12:])))
	}
	reserved := []string{"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4", "2001::/32", "2002::/16"}
	return addr.IsGlobalUnicast() && !addr.IsPrivate() && (addr.Is4() || within("2000::/3")) && !slices.ContainsFunc(reserved, within)
}

func isThisMachine(addr netip.Addr) bool {
	if addr = addr.WithZone(""); addr.IsLoopback() || addr.IsUnspecified() {
		return true
	}
	mine, err := net.InterfaceAddrs()
	return err != nil || slices.ContainsFunc(mine, func(a net.Addr) bool { return strings.HasPrefix(a.String(), addr.String()+"/") })
}
