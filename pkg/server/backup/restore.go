package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/core/run"
	"github.com/palyra/palyra/pkg/safety/token"
	"github.com/palyra/palyra/pkg/safety/vault"
	"github.com/palyra/palyra/pkg/safety/workspace"
	"github.com/palyra/palyra/pkg/server/channel"
	"github.com/palyra/palyra/pkg/server/cron"
	"github.com/palyra/palyra/pkg/store"
)

// Restored is what a restore did.
type Restored struct {
	// CreateTime and Version are of the backup, and of the Palyra that made it.
	CreateTime time.Time `json:"createTime"`
	Version    string    `json:"version"`
	// KeySource names where the vault's key was at the backup, as a palyra.v1.KeySource.
	KeySource      string `json:"keySource"`
	Files          int    `json:"files"`
	AbortedRuns    int    `json:"abortedRuns"`
	PausedRoutines int    `json:"pausedRoutines"`
	// PausedChannels would otherwise read the same bot as the daemon that made the backup.
	PausedChannels int `json:"pausedChannels"`
	// SuspendedTokens counts the tokens that stay off until they are confirmed.
	SuspendedTokens int `json:"suspendedTokens"`
	// RevocationsKept says that grants and nodes which the home has revoked since the backup stay so.
	RevocationsKept bool `json:"revocationsKept"`
	// Missing says what was not restored for want of the backup's key, and KeyKind what that key is.
	Missing []string `json:"missing"`
	KeyKind string   `json:"keyKind,omitempty"`
	// MovedAside are the folders that hold what was in the home.
	MovedAside []string `json:"movedAside"`
}

// Restore makes h as it was at a backup. It changes nothing until all of the
// archive is verified and on disk, and it deletes nothing. secret is the backup's
// recovery key or passphrase. Without one, only the home that made it gets its secrets.
func Restore(ctx context.Context, h home.Home, archive, secret string) (*Restored, error) {
	f, err := os.Open(archive)
	if err != nil {
		return nil, fault.Invalid("%w; give a file that `palyra backup create` wrote", err)
	}
	defer f.Close()
	if err := h.Create(); err != nil {
		return nil, err
	}
	lock, err := h.Lock() // which also keeps a daemon from starting meanwhile
	if errors.Is(err, home.ErrLocked) {
		return nil, fault.State("nothing was restored, because a daemon runs for %s (pid %d); `palyra daemon stop` stops it", h.State, h.LockHolder())
	} else if err != nil {
		return nil, fmt.Errorf("%w; make Palyra's home writable, or set PALYRA_HOME to another folder", err)
	}
	defer lock.Close()

	// Each part is unpacked in the folder that it is for, which may be on a disk of its own.
	staged := map[string]string{
		configPart: filepath.Join(h.Config, stagingName, configPart),
		statePart:  filepath.Join(h.State, stagingName, statePart),
		sealedPart: filepath.Join(h.State, stagingName, sealedPart),
	}
	unstage := func() {
		for _, dir := range staged {
			_ = os.RemoveAll(filepath.Dir(dir))
		}
	}
	unstage() // what a restore that was killed left
	defer unstage()
	r, err := stage(ctx, h, f, secret, staged)
	if err == nil {
		r.MovedAside, err = swap(h, staged)
	}
	if _, ofDisk := errors.AsType[*fs.PathError](err); ofDisk {
		err = fmt.Errorf("%w; the home must be writable, with room for the backup beside what it holds", err)
	}
	if err != nil {
		return nil, fmt.Errorf("nothing was restored from %s: %w", archive, err)
	}
	return r, nil
}

func stage(ctx context.Context, h home.Home, archive *os.File, secret string, staged map[string]string) (*Restored, error) {
	m, files, err := unpack(ctx, archive, staged)
	if err != nil {
		return nil, err
	}
	r := &Restored{CreateTime: m.CreateTime, Version: m.Version, KeySource: m.KeySource, Files: files, Missing: []string{}}
	replaced, err := store.OpenReadOnly(ctx, h.Database())
	if err == nil { // or there is none, or it is damaged
		defer replaced.Close()
	}
	var key, homeKey vault.Key
	if m.Lock != nil {
		r.KeyKind = m.Lock.kind()
		homeKey = m.Lock.openAtHome(append(ownerKey(h), vault.FindHomeKeys(ctx, h, replaced, m.KeySource, os.Getenv)...))
		key = homeKey
	}
	if m.Lock != nil && secret != "" {
		if key, err = m.Lock.openWith(secret); err != nil {
			return nil, err
		}
	}
	vaultShut, err := r.openSealed(key, staged)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(staged[statePart], database)
	if _, err := os.Stat(path); err != nil {
		return nil, errors.New("it holds no database; use another backup")
	}
	db, err := store.Open(ctx, path)
	if errors.Is(err, store.ErrNewer) {
		return nil, fault.State("Palyra %.40s wrote its database, which this build is too old to read; upgrade Palyra", m.Version)
	} else if err != nil {
		return nil, err
	}
	err = r.settle(ctx, db, replaced)
	if err == nil && vaultShut {
		r.KeySource = v1.KeySource_KEY_SOURCE_UNSPECIFIED.String()
		err = forgetSealed(ctx, db)
	}
	if err == nil && homeKey != nil && replaced != nil {
		r.RevocationsKept, err = keepRevocations(ctx, db, replaced)
	}
	if err := cmp.Or(err, db.Close()); err != nil {
		return nil, err
	}
	return r, cmp.Or(syncTree(staged[configPart]), syncTree(staged[statePart]))
}

// settle checks the database, and leaves it with nothing that a daemon would go on with.
func (r *Restored) settle(ctx context.Context, db, replaced *store.DB) (err error) {
	if err = db.Check(ctx); err != nil {
		return err
	}
	if r.AbortedRuns, err = run.AfterRestore(ctx, db); err != nil {
		return err
	}
	if r.PausedRoutines, err = cron.AfterRestore(ctx, db); err != nil {
		return err
	}
	if r.PausedChannels, err = channel.AfterRestore(ctx, db); err != nil {
		return err
	}
	if r.SuspendedTokens, err = token.AfterRestore(ctx, db, replaced); err != nil {
		return err
	}
	return cmp.Or(workspace.AfterRestore(ctx, db), vault.AfterRestore(ctx, db))
}
