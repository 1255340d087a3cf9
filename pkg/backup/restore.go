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

	"github.com/palyra/palyra/pkg/cron"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/home"
	"github.com/palyra/palyra/pkg/run"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/vault"
	"github.com/palyra/palyra/pkg/workspace"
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
	// MovedAside are the folders that hold what was in the home.
	MovedAside []string `json:"movedAside"`
}

// Restore makes h as it was at a backup. It changes nothing until all of the
// archive is verified and on disk, and it deletes nothing.
func Restore(ctx context.Context, h home.Home, archive string) (*Restored, error) {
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
	staged := map[string]string{configPart: filepath.Join(h.Config, stagingName, configPart), statePart: filepath.Join(h.State, stagingName, statePart)}
	unstage := func() {
		for _, dir := range staged {
			_ = os.RemoveAll(filepath.Dir(dir))
		}
	}
	unstage() // what a restore that was killed left
	defer unstage()
	r, err := stage(ctx, f, staged)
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

func stage(ctx context.Context, archive *os.File, staged map[string]string) (*Restored, error) {
	m, files, err := unpack(ctx, archive, staged)
	if err != nil {
		return nil, err
	}
	r := &Restored{CreateTime: m.CreateTime, Version: m.Version, KeySource: m.KeySource, Files: files}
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
	if err := cmp.Or(r.settle(ctx, db), db.Close()); err != nil {
		return nil, err
	}
	return r, cmp.Or(syncTree(staged[configPart]), syncTree(staged[statePart]))
}

// settle checks the database, and leaves it with nothing that a daemon would go on with.
func (r *Restored) settle(ctx context.Context, db *store.DB) (err error) {
	if err = db.Check(ctx); err != nil {
		return err
	}
	if r.AbortedRuns, err = run.AfterRestore(ctx, db); err != nil {
		return err
	}
	if r.PausedRoutines, err = cron.AfterRestore(ctx, db); err != nil {
		return err
	}
	return cmp.Or(workspace.AfterRestore(ctx, db), vault.AfterRestore(ctx, db))
}
