package sandbox

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/palyra/palyra/pkg/safety/effect"
)

const (
	// localPatience bounds a connection within this machine.
	localPatience = 10 * time.Second
	// maxRemembered is how many of a command's listening sockets are noted before the closed ones are forgotten.
	maxRemembered = 1024
)

// neighbours are a workspace's running commands that have listened on a port.
type neighbours struct {
	mu  sync.Mutex // guards all, and what is in each
	all []*loopback
}

// A loopback is one command's effect.Loopback.
type loopback struct {
	plan       *plan
	neighbours *neighbours
	// sockets has the port of each socket that the command has listened on, by inode. It holds none
	// of them open, so tables, which are the kernel's lists for its network, say which still listen.
	sockets map[uint64]uint16
	tables  []*os.File
}

func newLoopback(p *plan) *loopback { return &loopback{plan: p, neighbours: p.neighbours} }

func (l *loopback) Shared() bool { return l.plan.Level != Full }

func (l *loopback) close() {
	l.neighbours.mu.Lock()
	defer l.neighbours.mu.Unlock()
	l.neighbours.all = slices.DeleteFunc(l.neighbours.all, func(other *loopback) bool { return other == l })
	closeAll(l.tables)
	l.tables = nil
}

// listen has a command's socket listen, and notes it before any neighbour can look.
func (l *loopback) listen(n *notice, fd, backlog int) error {
	l.neighbours.mu.Lock()
	defer l.neighbours.mu.Unlock()
	if err := unix.Listen(fd, backlog); err != nil {
		return err
	}
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return err
	}
	if l.sockets == nil {
		l.sockets = map[uint64]uint16{}
		l.tables = openTables(n.proc("net"))
		l.neighbours.all = append(l.neighbours.all, l)
	}
	l.sockets[st.Ino] = localAddress(fd).Port()
	if len(l.sockets)%maxRemembered == 0 {
		open := listening(l.tables)
		maps.DeleteFunc(l.sockets, func(inode uint64, _ uint16) bool { return !open[inode].IsValid() })
	}
	return nil
}

// hasHad reports whether a running command of the workspace has ever listened on a port. It is quick.
func (l *loopback) hasHad(port uint16) bool {
	l.neighbours.mu.Lock()
	defer l.neighbours.mu.Unlock()
	for _, other := range l.neighbours.all {
		for _, had := range other.sockets {
			if had == port {
				return true
			}
		}
	}
	return false
}

func (l *loopback) Ports() (ports []uint16) {
	l.neighbours.mu.Lock()
	defer l.neighbours.mu.Unlock()
	for inode, at := range listening(l.tables) {
		if l.sockets[inode] != 0 {
			ports = append(ports, at.Port())
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

func (l *loopback) Serves(port uint16) bool { return l.server(port).IsValid() }

// server returns where the workspace's commands listen on a port. On the machine's own network
// another program may have the same port at another address, and then the port is not theirs.
func (l *loopback) server(port uint16) (found netip.AddrPort) {
	l.neighbours.mu.Lock()
	defer l.neighbours.mu.Unlock()
	if len(l.neighbours.all) == 0 {
		return found
	}
	for inode, at := range listening(l.neighbours.all[0].tables) {
		if at.Port() != port {
			continue
		}
		if !slices.ContainsFunc(l.neighbours.all, func(other *loopback) bool { return other.sockets[inode] != 0 }) {
			return netip.AddrPort{}
		}
		found = at
	}
	return found
}

func (l *loopback) Dial(port uint16) (net.Conn, error) {
	to := plain(l.server(port))
	if !to.IsValid() {
		return nil, effect.ErrNoServer
	}
	if to.Addr().IsUnspecified() {
		to = netip.AddrPortFrom(loopbackOf(to.Addr()), port)
	}
	socket, err := l.socket(to.Addr())
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	fd := int(socket.Fd())
	_ = unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, new(unix.NsecToTimeval(localPatience.Nanoseconds())))
	if err := connect(fd, to); err != nil {
		return nil, os.NewSyscallError("connect", err)
	}
	return net.FileConn(socket)
}

// pair connects a command's socket, which is of the same family as like, to the daemon, and returns the daemon's end.
func (l *loopback) pair(fd int, like netip.Addr) (net.Conn, error) {
	local := loopbackOf(like)
	socket, err := l.socket(local.Unmap())
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	own := int(socket.Fd())
	if err := errors.Join(unix.Bind(own, sockaddr(netip.AddrPortFrom(local.Unmap(), 0))), unix.Listen(own, unix.SOMAXCONN)); err != nil {
		return nil, err
	}
	door, err := net.FileListener(socket)
	if err != nil {
		return nil, err
	}
	defer door.Close()
	if err := connect(fd, netip.AddrPortFrom(local, localAddress(own).Port())); err != nil && !errors.Is(err, unix.EINPROGRESS) {
		return nil, err
	}
	_ = door.(*net.TCPListener).SetDeadline(time.Now().Add(localPatience))
	for {
		conn, err := door.Accept()
		if err != nil || plain(conn.RemoteAddr().(*net.TCPAddr).AddrPort()) == plain(localAddress(fd)) {
			return conn, err
		}
		conn.Close() // another program has found the port
	}
}

// socket returns a new TCP socket on the command's network, for addresses like this one.
func (l *loopback) socket(like netip.Addr) (*os.File, error) {
	order := socketOrder{Place: l.plan.Place, Family: unix.AF_INET6}
	if like.Is4() {
		order.Family = unix.AF_INET
	}
	var fd int
	var err error
	if l.Shared() {
		fd, err = unix.Socket(order.Family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	} else {
		fd, err = l.plan.launcher.socket(order)
	}
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "socket"), nil
}

// socket has the helper make a socket, since only it may enter a workspace's network namespace.
func (l *launcher) socket(order socketOrder) (int, error) {
	conn, theirs, err := socketPair()
	if err != nil {
		return -1, err
	}
	defer conn.Close()
	err = l.hand(theirs, theirs)
	theirs.Close()
	if err != nil {
		return -1, err
	}
	defer l.release()
	_ = conn.SetWriteDeadline(time.Now().Add(helperPatience))
	if err := json.NewEncoder(conn).Encode(request{Socket: &order}); err != nil {
		return -1, err
	}
	fd, err := receiveListener(conn)
	if err == nil && fd < 0 {
		err = errors.New("the sandbox's helper made no socket")
	}
	return fd, err
}

// socket is the helper's side of launcher.socket. It returns -1 if it fails.
func (c *confiner) socket(order socketOrder) int {
	fd := -1
	_ = onThread(func() (err error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if namespaces := c.networks[order.Place]; namespaces != nil && unix.Setns(int(namespaces[0].Fd()), unix.CLONE_NEWNET) == nil {
			fd, err = unix.Socket(order.Family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		}
		return err
	})
	return fd
}

// machineServes reports whether a program outside the sandbox listens at a loopback address.
func machineServes(to netip.AddrPort) bool {
	tables := openTables("/proc/net")
	defer closeAll(tables)
	for _, at := range listening(tables) {
		addr := at.Addr().Unmap()
		anyAddress := addr.IsUnspecified() && (addr.Is6() || to.Addr().Is4())
		if at.Port() == to.Port() && (addr == to.Addr() || anyAddress) {
			return true
		}
	}
	return false
}

func openTables(dir string) (tables []*os.File) {
	for _, name := range []string{"/tcp", "/tcp6"} {
		if f, err := os.Open(dir + name); err == nil {
			tables = append(tables, f)
		}
	}
	return tables
}

// listening returns the addresses of the listening sockets in the kernel's tables, by inode.
func listening(tables []*os.File) map[uint64]netip.AddrPort {
	const addressField, stateField, inodeField, listens = 1, 3, 9, "0A"
	found := map[uint64]netip.AddrPort{}
	for _, table := range tables {
		lines := bufio.NewScanner(io.NewSectionReader(table, 0, math.MaxInt64))
		lines.Scan() // the heading
		for lines.Scan() {
			fields := strings.Fields(lines.Text())
			if len(fields) <= inodeField || fields[stateField] != listens {
				break // they come first
			}
			inode, _ := strconv.ParseUint(fields[inodeField], 10, 64)
			found[inode] = tableAddress(fields[addressField])
		}
	}
	return found
}

// tableAddress parses the like of 0100007F:0BB8, in which each four bytes of the address are a number.
func tableAddress(text string) netip.AddrPort {
	digits, portDigits, _ := strings.Cut(text, ":")
	raw, _ := hex.DecodeString(digits)
	for i := 0; i+4 <= len(raw); i += 4 {
		binary.NativeEndian.PutUint32(raw[i:], binary.BigEndian.Uint32(raw[i:]))
	}
	addr, _ := netip.AddrFromSlice(raw)
	port, _ := strconv.ParseUint(portDigits, 16, 16)
	return netip.AddrPortFrom(addr, uint16(port))
}

func connect(fd int, to netip.AddrPort) error {
	err := unix.Connect(fd, sockaddr(to))
	for errors.Is(err, unix.EINTR) {
		if err = unix.Connect(fd, sockaddr(to)); errors.Is(err, unix.EISCONN) {
			return nil
		}
	}
	return err
}

func sockaddr(at netip.AddrPort) unix.Sockaddr {
	if at.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: at.Addr().As4(), Port: int(at.Port())}
	}
	return &unix.SockaddrInet6{Addr: at.Addr().As16(), Port: int(at.Port())}
}

func localAddress(fd int) netip.AddrPort {
	name, _ := unix.Getsockname(fd)
	switch at := name.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(at.Addr), uint16(at.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(at.Addr), uint16(at.Port))
	}
	return netip.AddrPort{}
}

// plain writes an IPv4 address that an IPv6 socket names as itself.
func plain(at netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(at.Addr().Unmap(), at.Port()) }

func isLocal(at netip.AddrPort) bool {
	addr := at.Addr().Unmap()
	return addr.IsLoopback() || addr.IsUnspecified()
}

// loopbackOf returns the loopback address that is written like this one.
func loopbackOf(like netip.Addr) netip.Addr {
	v4 := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	switch {
	case like.Is4():
		return v4
	case like.Is4In6():
		return netip.AddrFrom16(v4.As16())
	}
	return netip.IPv6Loopback()
}
