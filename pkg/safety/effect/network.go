package effect

import (
	"context"
	"errors"
	"net"
	"net/netip"
)

// ProxyAddress is where a sandboxed command is told that its proxy is. Nothing listens
// there: the sandbox catches each connection to it, and so knows which command made it.
const ProxyAddress = "127.80.65.76:3128"

// Connection is a sandboxed command's attempt to reach a host.
type Connection struct {
	// Destination is a lower-case host and a port. This machine's loopback is "localhost".
	Destination string
	// Sends means more than a download.
	Sends bool
	// Private means that the host has a loopback or private address.
	Private bool
	// Registry means that the host is a package registry, or the user's mirror of one.
	Registry bool
	// Secrets names the vault secrets that are tied to the host.
	Secrets []string
	// Unasked means that only a rule or a grant can allow it: nobody is asked.
	Unasked bool
}

// Network is one sandboxed command's way out.
type Network interface {
	// Authority returns the certificate, in PEM form, that the command must trust.
	Authority() []byte
	// StandIns returns what the command gets in place of each secret that is tied to hosts.
	StandIns() map[string]string
	// Begin is called as the command starts, before the methods below. ctx ends with the command.
	Begin(ctx context.Context, own Loopback)
	// Proxy takes a connection to ProxyAddress from accept, and serves it in the background.
	Proxy(accept func() (net.Conn, error)) error
	// Relay does so for a connection to an address outside the sandbox, if that is allowed.
	// It may wait for a person's answer first.
	Relay(to netip.AddrPort, accept func() (net.Conn, error)) error
	// Reserves reports the ports of this machine's loopback that the command may not listen on.
	Reserves(port uint16) bool
	// Listens is called when the command has begun to listen on a port. It must not block.
	Listens()
}

// ErrNoServer means that no sandboxed command of the workspace listens on a port.
var ErrNoServer = errors.New("nothing in the sandbox listens on this port")

// Loopback is where a sandboxed command's servers are.
type Loopback interface {
	// Ports returns those that the command listens on now.
	Ports() []uint16
	// Serves reports whether any of the workspace's commands listens on a port.
	Serves(port uint16) bool
	// Dial connects to such a server, or returns ErrNoServer.
	Dial(port uint16) (net.Conn, error)
	// Shared reports whether this is the machine's own loopback, as it is without namespaces.
	Shared() bool
}
