package sandbox

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/palyra/palyra/pkg/safety/effect"
)

const (
	// abiNetwork is the Landlock ABI that can refuse TCP.
	abiNetwork = 4
	// maxConnecting is how many of a command's connects may wait at once.
	maxConnecting = 256
	// firstOpenPort is the lowest port that needs no root.
	firstOpenPort = 1024
	dnsPort       = 53
)

// A switchboard answers one command's connect and listen, and without namespaces its bind.
//
// It takes a copy of the command's socket and makes the call itself, so a program that changes
// the arguments meanwhile gains nothing. A call that it lets proceed meets the real boundary:
// the network namespace, or else Landlock, which refuses all TCP and other programs' Unix sockets.
type switchboard struct {
	listener listener
	network  effect.Network
	loopback *loopback
	// servesUnix is as the plan says.
	servesUnix bool
	// connecting holds a value for each connect that is being answered in the background.
	connecting chan struct{}
	answering  sync.WaitGroup
}

// newSwitchboard returns nil for a command with no network. ctx ends with the command.
func newSwitchboard(ctx context.Context, l listener, p *plan, c Command) *switchboard {
	if !p.Network {
		return nil
	}
	abi, _ := probeConfinement() // the command is running under it
	b := &switchboard{
		listener: l, network: c.Network, loopback: newLoopback(p), servesUnix: p.servesUnix(abi),
		connecting: make(chan struct{}, maxConnecting),
	}
	c.Network.Begin(ctx, b.loopback)
	return b
}

// close waits for the answers that are under way, which the end of the command's context hastens.
func (b *switchboard) close() {
	if b != nil {
		b.answering.Wait()
		b.loopback.close()
	}
}

// judge reports whether a call is the switchboard's, and what becomes of it.
func (b *switchboard) judge(ctx context.Context, n *notice) (v verdict, mine bool, err error) {
	if b == nil {
		return 0, false, nil
	}
	switch n.number {
	case unix.SYS_CONNECT:
		v, err = b.judgeConnect(ctx, *n)
		return v, true, err
	case unix.SYS_LISTEN:
		v, err = b.listen(n)
		return v, true, err
	case unix.SYS_BIND:
		if at, ok := n.address(); ok && b.loopback.Shared() {
			v, err = b.bind(n, at)
			return v, true, err
		}
	}
	return 0, false, nil
}

var proxyAddress = sync.OnceValue(func() netip.AddrPort { return netip.MustParseAddrPort(effect.ProxyAddress) })

func (b *switchboard) judgeConnect(ctx context.Context, n notice) (verdict, error) {
	to, ok := n.address()
	if !ok && !b.servesUnix || !b.loopback.Shared() && isLocal(to) && b.loopback.hasHad(to.Port()) && plain(to) != proxyAddress() {
		return proceed, nil
	}
	select {
	case b.connecting <- struct{}{}:
	default:
		return 0, unix.EAGAIN
	}
	b.answering.Go(func() { // it may wait for a person, while the command's other calls go on
		v, err := b.connect(ctx, &n, to)
		b.listener.send(&n, v, err)
		<-b.connecting
	})
	return answered, nil
}

func (b *switchboard) connect(ctx context.Context, n *notice, to netip.AddrPort) (verdict, error) {
	fd, err := b.take(n)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	if !to.IsValid() || !isTCP(fd) {
		if b.servesUnix {
			return made, b.connectUnix(ctx, n, fd)
		}
		return proceed, nil
	}
	if err := b.keepLocal(fd); err != nil {
		return 0, err
	}
	accept := func() (net.Conn, error) { return b.loopback.pair(fd, to.Addr()) }
	switch {
	case plain(to) == proxyAddress():
		return made, refusedAs(unix.ECONNREFUSED, b.network.Proxy(accept))
	case !isLocal(to) && to.Port() == dnsPort: // a resolver's last try, which the model need not hear of
		return 0, unix.ENETUNREACH
	case !isLocal(to):
		return made, refusedAs(unix.ENETUNREACH, b.network.Relay(plain(to), accept))
	case b.loopback.Serves(to.Port()):
		return made, connectUntil(ctx, fd, to)
	case machineServes(plain(to)):
		if to.Addr().Unmap().IsUnspecified() {
			to = netip.AddrPortFrom(loopbackOf(to.Addr()), to.Port())
		}
		return made, refusedAs(unix.ECONNREFUSED, b.network.Relay(plain(to), accept))
	case b.loopback.Shared():
		return 0, unix.ECONNREFUSED
	}
	return proceed, nil
}

func refusedAs(errno unix.Errno, err error) error {
	if err != nil {
		return errno
	}
	return nil
}

// connectUntil connects a command's socket, which may be a blocking one.
func connectUntil(ctx context.Context, fd int, to netip.AddrPort) error {
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		_ = unix.Shutdown(fd, unix.SHUT_RDWR)
	})
	err := connect(fd, to)
	if !stop() {
		<-interrupted // fd must outlive the shutdown
	}
	return err
}

// bind serves a command that is on the machine's own network.
func (b *switchboard) bind(n *notice, at netip.AddrPort) (verdict, error) {
	fd, err := b.take(n)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	switch {
	case !isTCP(fd):
		return proceed, nil
	case at.Port() != 0 && (at.Port() < firstOpenPort || b.network.Reserves(at.Port())):
		return 0, unix.EACCES
	}
	if err := b.keepLocal(fd); err != nil {
		return 0, err
	}
	return made, unix.Bind(fd, sockaddr(at))
}

// listen never lets a call proceed on the machine's own network, where Landlock would not stop it.
func (b *switchboard) listen(n *notice) (verdict, error) {
	fd, err := b.take(n)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	backlog := int(int32(n.arg(2)))
	if !isTCP(fd) {
		if !b.loopback.Shared() {
			return proceed, nil
		}
		if b.servesUnix && isAbstract(fd) {
			return 0, unix.EPERM
		}
		return made, unix.Listen(fd, backlog)
	}
	if err := b.keepLocal(fd); err != nil {
		return 0, err
	}
	if err := b.loopback.listen(n, fd, backlog); err != nil {
		return 0, err
	}
	b.network.Listens()
	return made, nil
}

// keepLocal ties a socket on the machine's own network to the loopback device. The command lacks the right to undo that.
func (b *switchboard) keepLocal(fd int) error {
	if !b.loopback.Shared() {
		return nil
	}
	if device, _ := unix.GetsockoptString(fd, unix.SOL_SOCKET, unix.SO_BINDTODEVICE); device == "lo" {
		return nil
	}
	return unix.BindToDevice(fd, "lo")
}

// take returns a copy of the descriptor in a call's first argument.
func (b *switchboard) take(n *notice) (int, error) { return b.listener.take(n, int(int32(n.arg(1)))) }

// address returns the Internet address that a connect or a bind names, if it names one.
func (n *notice) address() (netip.AddrPort, bool) {
	const sizeWithoutScope = unix.SizeofSockaddrInet6 - 4
	raw := make([]byte, min(uint32(n.arg(3)), sizeWithoutScope))
	if len(raw) < unix.SizeofSockaddrInet4 {
		return netip.AddrPort{}, false
	}
	got, _ := n.read(n.arg(2), raw)
	port := binary.BigEndian.Uint16(raw[2:])
	switch family := binary.NativeEndian.Uint16(raw); {
	case family == unix.AF_INET && got >= unix.SizeofSockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:])), port), true
	case family == unix.AF_INET6 && got == sizeWithoutScope:
		return netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[8:])), port), true
	}
	return netip.AddrPort{}, false
}

func isTCP(fd int) bool {
	family, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DOMAIN)
	kind, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TYPE)
	return kind == unix.SOCK_STREAM && (family == unix.AF_INET || family == unix.AF_INET6)
}

// networkRules adds the seccomp rules that hand a command's sockets to the switchboard.
func networkRules(pl *plan, on func(call uint32, body ...unix.SockFilter)) {
	allow, refuse, notify := ret(unix.SECCOMP_RET_ALLOW), fail(unix.EPERM), ret(unix.SECCOMP_RET_USER_NOTIF)
	on(unix.SYS_CONNECT, notify)
	on(unix.SYS_LISTEN, notify)
	on(unix.SYS_PRCTL, choose(offsetArg0, []uint32{unix.PR_SET_DUMPABLE}, fail(0), allow)...) // as in supervision
	if pl.Level == Full {
		return
	}
	// With this flag, sending connects too, and Landlock does not see it.
	for _, send := range []struct{ call, flags uint32 }{{unix.SYS_SENDTO, 3}, {unix.SYS_SENDMSG, 2}, {unix.SYS_SENDMMSG, 3}} {
		on(send.call, load(offsetArg0+8*send.flags), jump(unix.BPF_JSET, unix.MSG_FASTOPEN, 0, 1), fail(unix.EOPNOTSUPP), allow)
	}
	onlyTCP := append(
		program{load(offsetArg1), {Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: 0xf}, jump(unix.BPF_JEQ, unix.SOCK_STREAM, 1, 0), refuse},
		choose(offsetArg2, []uint32{0, unix.IPPROTO_TCP}, allow, refuse)...)
	internet := program{load(offsetArg0), jump(unix.BPF_JEQ, unix.AF_INET, 1, 0), jump(unix.BPF_JEQ, unix.AF_INET6, 0, uint8(len(onlyTCP)))}
	on(unix.SYS_SOCKET, append(append(internet, onlyTCP...), load(offsetNumber))...) // other families meet the later rules
}

// mayServeSockets says why supervised commands can have no network, if so.
func mayServeSockets(level Level, abi int) error {
	if level != Full && abi < abiNetwork {
		return errors.New("without namespaces that needs Linux 6.7")
	}
	return mayTakeSockets()
}

var mayTakeSockets = sync.OnceValue(func() error {
	self, err := unix.PidfdOpen(os.Getpid(), 0)
	if err != nil {
		return os.NewSyscallError("pidfd_open", err)
	}
	defer unix.Close(self)
	fd, err := unix.PidfdGetfd(self, self, 0)
	if err != nil {
		return fmt.Errorf("pidfd_getfd: %w, as in a container without CAP_SYS_PTRACE", err)
	}
	return unix.Close(fd)
})
