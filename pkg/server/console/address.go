package console

import (
	"cmp"
	"crypto/x509"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
)

// Address is how the daemon listens.
type Address struct {
	// URL is for this machine.
	URL string
	// Bound is the listener's own address.
	Bound *net.TCPAddr
	// Certificate is nil without TLS.
	Certificate *x509.Certificate
	// Public returns the origin in console.url, or "".
	Public func() string
}

// Page returns the console's URL for a message, which may be read on a phone.
func (a Address) Page() string {
	origin, _ := a.remote() // without one, the link works on this machine
	return cmp.Or(origin, a.local()) + Path
}

// local returns the origin for a browser on this machine.
func (a Address) local() string {
	if a.Certificate == nil || a.Certificate.VerifyHostname("127.0.0.1") == nil {
		return a.URL
	}
	// A browser would refuse the certificate at any address but the one that it is for.
	return cmp.Or(a.Public(), a.certified(func(string) bool { return true }), a.URL)
}

// remote returns the origin for a browser elsewhere, or the steps that make one.
func (a Address) remote() (string, error) {
	origin := a.Public()
	if origin == "" && a.Certificate != nil && !a.Bound.IP.IsLoopback() {
		origin = a.certified(func(name string) bool { return !access.IsLoopback(name) })
	}
	if origin != "" {
		return origin, nil
	}
	return "", fault.State(`a phone cannot reach the daemon yet. With Tailscale on this machine and the phone:
  1. tailscale serve --bg %s
  2. palyra config set console.url https://NAME.ts.net    (the address that step 1 prints)
  3. palyra console --phone
Or give the daemon a certificate of its own: `+"`palyra docs console`"+` says how`, a.proxyTarget())
}

func (a Address) proxyTarget() string {
	if a.Certificate != nil {
		return strings.Replace(a.URL, "https://", "https+insecure://", 1)
	}
	return a.URL
}

// certified returns the origin at the first name in the certificate that will do, or "".
func (a Address) certified(will func(name string) bool) string {
	names := slices.Clone(a.Certificate.DNSNames)
	for _, ip := range a.Certificate.IPAddresses {
		names = append(names, ip.String())
	}
	for _, name := range names {
		if !strings.Contains(name, "*") && will(name) {
			return "https://" + net.JoinHostPort(name, strconv.Itoa(a.Bound.Port))
		}
	}
	return ""
}
