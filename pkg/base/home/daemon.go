package home

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/palyra/palyra/pkg/base/build"
)

// ErrLocked means that another process holds a lock.
var ErrLocked = errors.New("another process holds the lock")

// Daemon is what a daemon publishes about itself.
type Daemon struct {
	build.Stamp
	PID int    `json:"pid"`
	URL string `json:"url"`
	// Address is the host and port that a client on this machine dials.
	Address string `json:"address"`
	// Certificate is the SHA-256 of its TLS certificate, if it serves TLS.
	Certificate []byte `json:"certificate,omitempty"`
	// AutoStarted means that a client started it, so a newer build may replace it.
	AutoStarted bool `json:"autoStarted"`
}

func (h Home) daemonFile() string { return h.Path("daemon.json") }
func (h Home) daemonLock() string { return h.Path("daemon.lock") }

// Lock makes this process the home's one daemon, until the file is closed or
// the process ends. The process must not call Running or LockHolder meanwhile:
// closing any descriptor of the file would drop the lock.
func (h Home) Lock() (*os.File, error) { return lockProcess(h.daemonLock()) }

// LockHolder returns the id of the process that holds the lock, or zero.
func (h Home) LockHolder() int { return lockHolder(h.daemonLock()) }

// LockStart takes the lock that lets one client at a time start a daemon.
func (h Home) LockStart() (*os.File, error) { return lockFile(h.Path("start.lock")) }

// Publish tells clients where the daemon listens. The file is not synced, since
// it means nothing after a reboot.
func (h Home) Publish(d Daemon) error {
	data, err := json.Marshal(d)
	if err != nil {
		return err
	}
	temp := h.daemonFile() + ".tmp"
	if err = os.WriteFile(temp, data, 0o600); err == nil {
		err = os.Rename(temp, h.daemonFile())
	}
	if err != nil {
		return fmt.Errorf("publish the daemon's address: %w", err)
	}
	return nil
}

// Withdraw undoes Publish. The daemon calls it before it gives up its port.
func (h Home) Withdraw() { _ = os.Remove(h.daemonFile()) }

// Running returns the published daemon, if that very process holds the lock and
// so still owns its port.
func (h Home) Running() (Daemon, bool) {
	var d Daemon
	data, err := os.ReadFile(h.daemonFile())
	if err != nil || json.Unmarshal(data, &d) != nil {
		return d, false
	}
	return d, d.PID != 0 && d.PID == h.LockHolder()
}

// StoppedOnPurpose reports whether no daemon is published, as after a clean
// stop. One that crashed leaves its file behind.
func (h Home) StoppedOnPurpose() bool {
	_, err := os.Stat(h.daemonFile())
	return errors.Is(err, os.ErrNotExist)
}
