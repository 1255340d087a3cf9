package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/build"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
)

const (
	// startTimeout covers an old daemon's draining and a new one's migrations.
	startTimeout = time.Minute
	pollInterval = time.Millisecond
)

// StartError says why the daemon could not be started.
type StartError struct {
	Reason string
	// BadConfig means that a setting must be mended first.
	BadConfig bool
}

func (e *StartError) Error() string { return "the daemon could not start: " + e.Reason }

// local finds or starts the daemon of a home.
type local struct {
	home    home.Home
	binary  string
	noStart bool
	upgrade sync.Once
}

type noStartKey struct{}

// ensure returns the owner's token once a daemon is running.
func (l *local) ensure(ctx context.Context) (string, error) {
	d, running := l.home.Running()
	mayStart := !l.noStart && ctx.Value(noStartKey{}) == nil
	if running && mayStart {
		l.upgrade.Do(func() { running = !l.retire(ctx, d) })
	}
	if !running {
		if !mayStart {
			return "", ErrNotRunning
		}
		if err := l.start(ctx); err != nil {
			return "", err
		}
	}
	return l.home.Token()
}

// dial connects to the home's daemon, whatever address it is given. It checks
// after connecting that the daemon still holds the lock, so the token never goes
// to a program that has taken over a dead daemon's port.
func (l *local) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	gone := errors.New("the daemon has just stopped")
	d, running := l.home.Running()
	if !running {
		return nil, gone
	}
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", d.Address)
	if err != nil {
		return nil, err
	}
	if now, running := l.home.Running(); !running || now.PID != d.PID {
		return nil, errors.Join(gone, conn.Close())
	}
	if d.Certificate == nil {
		return conn, nil
	}
	// The certificate is for the name that others use, so it is checked by its hash.
	return struct{ net.Conn }{tls.Client(conn, &tls.Config{
		NextProtos: []string{"h2"}, InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if sum := sha256.Sum256(state.PeerCertificates[0].Raw); !bytes.Equal(sum[:], d.Certificate) {
				return errors.New("the daemon's certificate is not the one that it published")
			}
			return nil
		},
	})}, nil
}

// retire asks an older daemon that a client started to give way, if it is idle,
// and reports whether it did. Only the palyra binary knows that it is newer.
func (l *local) retire(ctx context.Context, d home.Daemon) bool {
	if self, err := os.Executable(); err != nil || l.binary != self || !d.AutoStarted || !build.Current().After(d.Stamp) {
		return false
	}
	c, err := New(Options{Home: l.home.State, NoStart: true})
	if err != nil {
		return false
	}
	defer c.Close()
	return c.stop(ctx, true) == nil
}

// StopDaemon makes the daemon drain and exit. For the home's own daemon it
// returns once the process has let go of the home.
func (c *Client) StopDaemon(ctx context.Context) error { return c.stop(ctx, false) }

func (c *Client) stop(ctx context.Context, onlyIfIdle bool) error {
	pid := 0
	if c.local != nil {
		pid = c.local.home.LockHolder()
	}
	_, err := c.Gateway().StopDaemon(context.WithValue(ctx, noStartKey{}, true), &v1.StopDaemonRequest{OnlyIfIdle: onlyIfIdle})
	if c.Close(); err != nil && (!lost(err) || errors.Is(err, ErrNotRunning) || c.local == nil) {
		return err
	}
	return poll(ctx, "the daemon to stop", func() (bool, error) { return pid == 0 || c.local.home.LockHolder() != pid, nil })
}

// start starts a daemon, unless another client does so first.
func (l *local) start(ctx context.Context) error {
	if err := l.home.Create(); err != nil {
		return &StartError{Reason: err.Error()}
	}
	var turn *os.File
	var exited <-chan error
	defer func() { _ = turn.Close() }()
	err := poll(ctx, "the daemon to start; `palyra daemon logs` may say why", func() (_ bool, err error) {
		if _, running := l.home.Running(); running {
			return true, nil
		}
		if turn == nil {
			if turn, err = l.home.LockStart(); errors.Is(err, home.ErrLocked) {
				return false, nil
			} else if err != nil {
				return false, fmt.Errorf("%w; make Palyra's home writable, or set PALYRA_HOME to another folder", err)
			}
		}
		select {
		case err = <-exited:
			// One that was killed, or lost the lock to another, is worth another try.
			if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() && l.home.LockHolder() == 0 {
				return false, l.failure(exit)
			}
			exited, err = nil, nil
		default:
		}
		if exited == nil && l.home.LockHolder() == 0 {
			exited, err = l.spawn()
		}
		return false, err
	})
	if _, explained := errors.AsType[*StartError](err); err != nil && !explained && ctx.Err() == nil {
		return &StartError{Reason: fault.OfDisk(err).Error()}
	}
	return err
}

func (l *local) stderrFile() string { return l.home.Path("logs", "stderr.log") }

func (l *local) failure(exit *exec.ExitError) error {
	said, _ := os.ReadFile(l.stderrFile())
	const usageExit = 2
	reason := strings.TrimSpace(strings.TrimPrefix(string(said[:min(len(said), 4<<10)]), "palyra: "))
	if reason == "" { // it could not even say why, as on a full disk
		if err := os.WriteFile(l.stderrFile(), []byte("\n"), 0o600); err != nil {
			reason = fault.OfDisk(err).Error()
		}
	}
	return &StartError{Reason: cmp.Or(reason, exit.Error()), BadConfig: exit.ExitCode() == usageExit}
}

func (l *local) spawn() (<-chan error, error) {
	if err := os.MkdirAll(filepath.Dir(l.stderrFile()), 0o700); err != nil {
		return nil, err
	}
	if info, err := os.Stat(l.stderrFile()); err == nil && info.Size() > 0 {
		_ = os.Rename(l.stderrFile(), l.stderrFile()+".1") // it may hold a crash's trace
	}
	stderr, err := os.OpenFile(l.stderrFile(), os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	cmd := exec.Command(executable(l.binary), "daemon", "--auto-started")
	cmd.Args[0], cmd.Stderr, cmd.SysProcAttr = cmp.Or(l.binary, "palyra"), stderr, detached()
	if l.home.Config == l.home.State {
		cmd.Env = append(os.Environ(), "PALYRA_HOME="+l.home.State)
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	return exited, nil
}

// executable returns a path that runs binary, even if that is this program and
// has been deleted since it started.
func executable(binary string) string {
	const self = "/proc/self/exe"
	if _, err := os.Stat(binary); binary != "" && err != nil {
		if target, _ := os.Readlink(self); strings.TrimSuffix(target, " (deleted)") == binary {
			return self
		}
	}
	return cmp.Or(binary, "palyra")
}

func poll(ctx context.Context, what string, check func() (bool, error)) error {
	for began := time.Now(); time.Since(began) < startTimeout; {
		if ok, err := check(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval + time.Since(began)/50):
		}
	}
	return fmt.Errorf("waited %v for %s", startTimeout, what)
}
