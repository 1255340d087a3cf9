package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/palyra/palyra/pkg/base/fault"
)

// maxAnswerBytes bounds a proxy's answer to CONNECT, and maxReasonBytes what is quoted of a refusal.
const (
	maxAnswerBytes = 64 << 10
	maxReasonBytes = 400
)

// Tunnel connects to a destination through an HTTP proxy.
func Tunnel(ctx context.Context, proxy *url.URL, destination string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*dialTimeout)
	defer cancel()
	var conn net.Conn
	var err error
	switch proxy.Scheme {
	case "http":
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", Destination(proxy))
	case "https":
		conn, err = new(tls.Dialer).DialContext(ctx, "tcp", Destination(proxy))
	default:
		err = fmt.Errorf("its scheme is %s, and only http and https are supported", proxy.Scheme)
	}
	if err != nil {
		return nil, fault.State("the proxy %s cannot be used (%w)", proxy.Host, err)
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })
	early, err := connectThrough(conn, proxy.User, destination)
	if !stop() && err == nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return WithUnread(conn, early), nil
}

// connectThrough asks for a tunnel. It returns the reader, which may hold the server's first bytes.
func connectThrough(conn net.Conn, user *url.Userinfo, destination string) (*bufio.Reader, error) {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: destination}, Host: destination, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := req.Write(conn); err != nil {
		return nil, err
	}
	answers := bufio.NewReader(io.LimitReader(conn, maxAnswerBytes))
	res, err := http.ReadResponse(answers, req) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return nil, fault.State("the proxy gave no answer for %s (%w)", destination, err)
	}
	if res.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(res.Body, maxReasonBytes))
		return nil, fault.Denied("the proxy answered %d for %s: %q", res.StatusCode, destination, strings.TrimSpace(string(reason)))
	}
	return answers, nil
}

// WithUnread returns a connection that first gives what a reader of it has buffered.
func WithUnread(conn net.Conn, r *bufio.Reader) net.Conn {
	if r.Buffered() == 0 {
		return conn
	}
	return &unread{conn, io.MultiReader(io.LimitReader(r, int64(r.Buffered())), conn)}
}

type unread struct {
	net.Conn
	all io.Reader
}

func (u *unread) Read(p []byte) (int, error) { return u.all.Read(p) }
func (u *unread) CloseWrite() error          { return CloseWrite(u.Conn) }

// CloseWrite tells a connection's peer that nothing more comes, and closes one that has no such way.
func CloseWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// Established answers a CONNECT request with success, and returns the client's connection.
func Established(w http.ResponseWriter) (net.Conn, error) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n") // the next read or write reports a failure
	return WithUnread(conn, buffered.Reader), nil
}

// Join copies between two connections until both have finished, one fails or ctx ends. Then it closes them.
func Join(ctx context.Context, a, b net.Conn) {
	hangUp := func() {
		a.Close()
		b.Close()
	}
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	pass := func(to, from net.Conn) {
		if _, err := io.Copy(to, from); err != nil || CloseWrite(to) != nil {
			hangUp()
		}
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		pass(a, b)
	}()
	pass(b, a)
	<-done
}

// Canonical returns a host and port in the one form that rules see: lower case, with no final
// dot, and with "localhost" for this machine's usual loopback addresses. The result is safe to show.
func Canonical(destination string) (string, error) {
	const maxNameBytes = 253
	host, digits, _ := net.SplitHostPort(strings.ToLower(destination))
	host = strings.TrimSuffix(host, ".")
	port, err := netip.ParseAddrPort("0.0.0.0:" + digits)
	addr, notAddress := netip.ParseAddr(host)
	addr = addr.Unmap()
	isName := host != "" && len(host) <= maxNameBytes && !strings.HasSuffix(host, ".") &&
		strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789.-_") == ""
	switch {
	case err != nil, port.Port() == 0, strings.Contains(host, "%"), notAddress != nil && !isName:
		return "", fault.Invalid("%.200q is not a host and port", destination)
	case addr.IsUnspecified(), addr == netip.IPv6Loopback(), addr == netip.AddrFrom4([4]byte{127, 0, 0, 1}):
		host = "localhost"
	case notAddress == nil:
		host = addr.String()
	}
	return net.JoinHostPort(host, fmt.Sprint(port.Port())), nil
}

// LoopbackPort returns the port of a destination that is on this machine's loopback by its very name.
func LoopbackPort(destination string) (port uint16, ok bool) {
	destination, err := Canonical(destination)
	if err != nil {
		return 0, false
	}
	host, digits, _ := net.SplitHostPort(destination)
	addr, _ := netip.ParseAddr(host)
	return netip.MustParseAddrPort("0.0.0.0:" + digits).Port(), addr.IsLoopback() || strings.HasSuffix("."+host, ".localhost")
}
