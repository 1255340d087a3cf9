package daemon

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/store/config"
)

const (
	defaultListen = "127.0.0.1:7420"
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	// lastWords is how long watchers get to read the end of their runs when the daemon stops.
	lastWords = 250 * time.Millisecond
)

type listener struct {
	net.Listener
	tls       *tls.Config
	published home.Daemon
}

func listen(c config.Daemon, override string) (*listener, error) {
	chosen := cmp.Or(override, c.Listen)
	address := cmp.Or(chosen, defaultListen)
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, fault.Invalid("cannot listen on %q: write a host and port, like %s", address, defaultListen)
	}
	hasTLS := c.TLSCert != "" || c.TLSKey != ""
	if !access.IsLoopback(address) && (!c.AllowRemote || !hasTLS) {
		return nil, fault.Invalid("%s is open to other machines. To mean that, set daemon.allow_remote = true, daemon.tls_cert and daemon.tls_key in config.toml; otherwise listen on 127.0.0.1", address)
	}
	l, scheme := new(listener), "http"
	if hasTLS {
		pair, err := tls.LoadX509KeyPair(home.ExpandTilde(c.TLSCert), home.ExpandTilde(c.TLSKey))
		if err != nil {
			return nil, fault.Invalid("load daemon.tls_cert and daemon.tls_key, which must be absolute paths of PEM files: %w", err)
		}
		sum := sha256.Sum256(pair.Certificate[0])
		l.tls, l.published.Certificate, scheme = &tls.Config{Certificates: []tls.Certificate{pair}}, sum[:], "https"
	}
	var err error
	if l.Listener, err = net.Listen("tcp", address); err != nil && chosen == "" {
		l.Listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, fmt.Errorf("%w; free that port, or set PALYRA_LISTEN to another", err)
	}
	bound := *l.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		bound.IP = net.IPv4(127, 0, 0, 1)
	}
	l.published.Address, l.published.URL = bound.String(), scheme+"://"+bound.String()
	return l, nil
}

// serve takes requests until ctx ends, and goes on doing so while runs drain.
func (d *daemon) serve(ctx context.Context, l *listener) error {
	requests, endRequests := context.WithCancelCause(context.Background())
	defer endRequests(nil)
	server := &http.Server{
		Handler: d.api.Handler(), TLSConfig: l.tls, Protocols: new(http.Protocols),
		ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout,
		BaseContext: func(net.Listener) context.Context { return requests },
		ErrorLog:    slog.NewLogLogger(d.log.Handler(), slog.LevelDebug),
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	if err := d.home.Publish(l.published); err != nil {
		return err
	}
	d.log.Info("listening", "url", d.url, "version", l.published.Version, "pid", l.published.PID)

	failed := make(chan error, 1)
	go func() {
		if l.tls != nil {
			failed <- server.ServeTLS(l, "", "")
		} else {
			failed <- server.Serve(l)
		}
	}()
	var err error
	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	d.log.Info("stopping", "runs", d.runs.Active())
	d.drain(d.runs.Drain)
	d.home.Withdraw()
	d.awaitRequests()
	endRequests(fault.Busy("the daemon is stopping"))
	d.awaitRequests()
	time.Sleep(5 * time.Millisecond) // a handler has returned before its last bytes are sent
	return errors.Join(err, server.Close())
}

// awaitRequests gives requests a moment to end. Server.Shutdown would instead
// keep every idle HTTP/2 connection for a second.
func (d *daemon) awaitRequests() {
	for deadline := time.Now().Add(lastWords); d.api.InFlight() > 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}
