package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/output"
	"github.com/palyra/palyra/pkg/base/redact"
	"github.com/palyra/palyra/pkg/client"
	"github.com/palyra/palyra/pkg/safety/vault"
	"github.com/palyra/palyra/pkg/safety/workspace"
	"github.com/palyra/palyra/pkg/server/daemon"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/store/config"
)

// largeLog is far past the size at which SQLite empties its write-ahead log, if no reader is in the way.
const largeLog = 64 << 20

// failing returns the finding for an error, whose next step follows its first semicolon.
func failing(check string, status level, message, otherwise string) finding {
	detail, fix, found := strings.Cut(message, "; ")
	if !found {
		return finding{check, status, detail, otherwise}
	}
	return finding{check, status, detail, strings.ToUpper(fix[:1]) + fix[1:]}
}

// openDatabase opens a home's database without changing it. It returns nil if there is none.
func openDatabase(ctx context.Context, h home.Home) (*store.DB, error) {
	if _, err := os.Stat(h.Database()); errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	if h.LockHolder() == 0 {
		if err := daemon.CheckDatabase(h); err != nil {
			return nil, err
		}
	}
	return store.OpenReadOnly(ctx, h.Database())
}

func (e *examination) folder(context.Context) finding {
	folders := slices.Compact([]string{e.home.Config, e.home.State})
	err := e.home.Create()
	if err == nil {
		err = os.WriteFile(e.home.Path("doctor.tmp"), make([]byte, 1<<16), 0o600)
		_ = os.Remove(e.home.Path("doctor.tmp"))
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		e.full = true
	} else if err != nil {
		return failing("home", broken, err.Error(), "Make it writable, or set PALYRA_HOME to another folder.")
	}
	return finding{"home", ok, strings.Join(folders, " and "), ""}
}

func (e *examination) disk(context.Context) finding {
	free, floor, err := e.snapshots().Room()
	detail := output.Bytes(free) + " free for the home"
	switch {
	case e.full:
		return finding{"disk", broken, "the home's disk is full, so nothing can be recorded", "Free some space. Runs that were at work then go on."}
	case err != nil:
		return finding{"disk", warning, err.Error(), "Check that the home's disk is mounted."}
	case free < floor:
		return finding{"disk", warning, fmt.Sprintf("%s, under checkpoints.min_free_space (%s), so a call that would overwrite a file asks first", detail, output.Bytes(floor)),
			"Free some space, or delete old sessions with `palyra sessions delete`."}
	}
	return finding{"disk", ok, detail, ""}
}

func (e *examination) database(ctx context.Context) finding {
	db, err := openDatabase(ctx, e.home)
	if err == nil && db == nil {
		return finding{"database", ok, "not made yet", ""}
	}
	if e.db = db; err == nil {
		err = db.Check(ctx)
	}
	if e.unreadable = err != nil; err == nil {
		err = db.CheckWritable(ctx)
	}
	if err != nil {
		return failing("database", broken, strings.TrimPrefix(err.Error(), store.ErrUnavailable.Error()+": "), "See `palyra docs operations`.")
	}
	file, log := db.Size()
	if log > largeLog {
		return finding{"database", warning, fmt.Sprintf("sound, %s, but its write-ahead log has grown to %s", output.Bytes(file), output.Bytes(log)),
			"Close any other program that reads " + e.home.Database() + ", then run `palyra daemon restart`."}
	}
	return finding{"database", ok, fmt.Sprintf("sound, %s with a log of %s", output.Bytes(file), output.Bytes(log)), ""}
}

func (e *examination) vault(ctx context.Context) finding {
	if e.unreadable {
		return finding{"vault", warning, "unknown until the database is mended", ""}
	}
	status, err := e.vaultStatus(ctx)
	switch {
	case err != nil:
		return failing("vault", warning, client.Message(err), "See `palyra daemon logs`.")
	case status.KeySource == v1.KeySource_KEY_SOURCE_UNSPECIFIED:
		return finding{"vault", ok, "no key yet; it is made when it is needed", ""}
	case status.Locked && status.KeySource == v1.KeySource_KEY_SOURCE_PASSPHRASE:
		return failing("vault", warning, status.Problem, "")
	case status.Locked:
		return failing("vault", broken, status.Problem, "See `palyra docs secrets`.")
	case status.KeySource == v1.KeySource_KEY_SOURCE_PASSPHRASE:
		return finding{"vault", ok, "open, with a passphrase", ""}
	}
	if info, err := os.Stat(status.KeyLocation); err == nil && info.Mode().Perm()&0o077 != 0 {
		return finding{"vault", warning, "its key's file is open to other users", "Run: chmod 600 '" + status.KeyLocation + "'"}
	}
	return finding{"vault", ok, "open, with its key in " + status.KeyLocation, ""}
}

// vaultStatus asks the daemon if it can, since only that knows whether it was unlocked.
func (e *examination) vaultStatus(ctx context.Context) (*v1.Vault, error) {
	if e.running {
		res, err := e.client.Vault().GetVault(ctx, &v1.GetVaultRequest{})
		return res.GetVault(), err
	} else if e.db == nil {
		return new(v1.Vault), nil
	}
	return vault.New(vault.Config{
		DB: e.db, Home: e.home, Redactor: redact.New(), Getenv: os.Getenv, Settings: func() config.Vault { return e.settings().Vault },
	}).Status(ctx)
}

// snapshots returns the home's checkpoints, to be measured only.
func (e *examination) snapshots() *workspace.Store {
	return workspace.New(workspace.Config{
		DB: e.db, Dir: e.home.Path("checkpoints"), StagingDir: e.home.Path("staging"),
		Settings: func() config.Checkpoints { return e.settings().Checkpoints },
	})
}

func (e *examination) checkpoints(ctx context.Context) finding {
	if e.unreadable {
		return finding{"checkpoints", warning, "unknown until the database is mended", ""}
	} else if e.db == nil {
		return finding{"checkpoints", ok, "none yet", ""}
	}
	files := e.snapshots()
	usage, err := files.Usage(ctx)
	if err != nil {
		return finding{"checkpoints", warning, err.Error(), ""}
	}
	detail := fmt.Sprintf("%d, in %s of a quota of %s", usage.Checkpoints, output.Bytes(usage.Bytes), output.Bytes(usage.Quota))
	if dir, err := os.Getwd(); err == nil {
		if err := files.Covers([]string{disk.Resolve(dir)}); err != nil {
			return finding{"checkpoints", warning, detail + "\nIn this folder, " + err.Error(), "See `palyra docs checkpoints`."}
		}
	}
	return finding{"checkpoints", ok, detail, ""}
}
