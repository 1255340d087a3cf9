// Package executor is a node: it dials the daemon, and runs the calls that it is
// sent under its own roots and sandbox, which the daemon cannot widen.
package executor

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"connectrpc.com/connect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/gen/go/palyra/v1/palyrav1connect"
	"github.com/palyra/palyra/pkg/base/build"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/safety/sandbox"
	"github.com/palyra/palyra/pkg/tool"
	"github.com/palyra/palyra/pkg/tool/node/pki"
)

const maxRetryDelay = 5 * time.Second

// Config is what a node's operator chooses.
type Config struct {
	Home     home.Home
	Identity *Identity
	// Roots are absolute, with symlinks resolved.
	Roots  []string
	Labels []string
	Tools  []tool.Tool
	// Sandbox is the level that commands get here.
	Sandbox sandbox.Level
	// AllowUnsandboxed lets a command leave the sandbox, or run where there is none.
	AllowUnsandboxed bool
	Log              *slog.Logger
}

type node struct {
	Config
	instance ids.ID
	running  sync.WaitGroup

	mu    sync.Mutex // guards calls, and the fields of each
	calls map[ids.ID]*call
}

// Run serves the daemon until ctx ends or the node is locked out. Calls go on
// while the link is down, and end when Run does.
func Run(ctx context.Context, c Config) error {
	n := &node{Config: c, instance: ids.New(), calls: map[ids.ID]*call{}}
	ctx, stop := context.WithCancel(ctx)
	defer n.running.Wait()
	defer stop()
	for delay := time.Duration(0); ; {
		began := time.Now()
		err := n.session(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if connect.CodeOf(err) == connect.CodePermissionDenied || connect.CodeOf(err) == connect.CodeResourceExhausted || errors.Is(err, fault.ErrState) {
			return err
		}
		if delay = min(2*delay+50*time.Millisecond, maxRetryDelay); time.Since(began) > maxRetryDelay {
			delay = 0
		}
		if !errors.Is(err, errRenewed) {
			n.Log.Warn("not connected; trying again", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(delay):
		}
	}
}

var errRenewed = errors.New("the certificate was renewed")

// session is one connection. Calls that it starts live in life, and outlast it.
func (n *node) session(life context.Context) error {
	own, err := x509.ParseCertificate(n.Identity.Certificate)
	if err != nil || time.Now().After(own.NotAfter) {
		return fault.State("this node's certificate has expired or is damaged; revoke the node, and pair it again")
	}
	daemon, hangUp := dial(n.Identity.Address, pki.ClientConfig(n.Identity.TLS,
		func(authority *x509.Certificate) bool { return bytes.Equal(authority.Raw, n.Identity.Authority) }))
	defer hangUp()
	ctx, end := context.WithCancelCause(life)
	defer end(nil)
	interval, err := n.register(ctx, daemon)
	if err != nil {
		return err
	}
	stream, err := daemon.Work(ctx)
	if err == nil {
		err = stream.Send(nil)
	}
	if err != nil {
		return err
	}
	n.Log.Info("connected", "node", n.Identity.Name, "daemon", n.Identity.Address)
	go func() { end(n.receive(life, &link{ctx: ctx, stream: stream})) }()

	renewAt := pki.Issued(own).Add(own.NotAfter.Sub(pki.Issued(own)) / 2)
	beat := time.NewTicker(interval)
	defer beat.Stop()
	for {
		if time.Now().After(renewAt) {
			return n.renew(ctx, daemon)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-beat.C:
		}
		soon, cancel := context.WithTimeout(ctx, 2*interval)
		_, err := daemon.Heartbeat(soon, &v1.HeartbeatRequest{})
		if cancel(); err != nil && ctx.Err() == nil {
			return fmt.Errorf("heartbeat: %w", err)
		}
	}
}

func (n *node) register(ctx context.Context, daemon palyrav1connect.NodeServiceClient) (time.Duration, error) {
	req := &v1.RegisterNodeRequest{InstanceId: n.instance.Proto(), Info: &v1.NodeInfo{
		Platform: runtime.GOOS + "/" + runtime.GOARCH, Version: build.Version, Labels: n.Labels, Roots: n.Roots, Sandbox: n.Sandbox.String(),
	}}
	for _, t := range n.Tools {
		req.Info.Tools = append(req.Info.Tools, t.Name)
	}
	n.mu.Lock()
	for id := range n.calls {
		req.HeldIds = append(req.HeldIds, id.Proto())
	}
	n.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	res, err := daemon.RegisterNode(ctx, req)
	for _, id := range res.GetForgetIds() {
		n.forget(ids.Of(id))
	}
	return max(res.GetHeartbeatInterval().AsDuration(), 10*time.Millisecond), err
}

// renew gets a certificate for a new key. It ends the session, so that the next one uses it.
func (n *node) renew(ctx context.Context, daemon palyrav1connect.NodeServiceClient) error {
	seed, request, err := newKey()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	res, err := daemon.RenewCertificate(ctx, &v1.RenewCertificateRequest{CertificateRequest: request})
	if err != nil {
		return err
	}
	next := *n.Identity
	next.Certificate, next.Seed = res.Certificate, seed
	if err := next.save(n.Home); err != nil {
		return err
	}
	n.Identity = &next
	return errRenewed
}
