package backup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/build"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/home"
	"github.com/palyra/palyra/pkg/base/ids"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/safety/vault"
	"github.com/palyra/palyra/pkg/safety/workspace"
	"github.com/palyra/palyra/pkg/safety/worktree"
	"github.com/palyra/palyra/pkg/store"
)

const timeInNames = "20060102-150405"

// Source is a daemon's home.
type Source struct {
	Home        home.Home
	DB          *store.DB
	Vault       *vault.Vault
	Checkpoints *workspace.Store
	Worktrees   *worktree.Store
	// Mask masks the secrets in text.
	Mask func(string) string
}

// Create writes a new archive at a path, or in it if that is a folder. It
// appears whole or not at all, and needs no room in the home, whose disk may be full.
func (s Source) Create(ctx context.Context, req *v1.CreateBackupRequest) (*v1.Backup, error) {
	// The database is copied first. Files get their rows only once they are on
	// disk, and the pin keeps them there, so the walk finds all that the copy names.
	release, err := s.Checkpoints.Pin(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	now := time.Now()
	path, err := s.destination(req.Path, now)
	if err != nil {
		return nil, err
	}
	made := &v1.Backup{Path: path, CreateTime: timestamppb.New(now), Version: build.Version}
	if err := s.write(ctx, req.Passphrase, made, release); errors.Is(err, fault.ErrInvalid) {
		return nil, err
	} else if err != nil {
		if _, ofDisk := errors.AsType[*fs.PathError](err); ofDisk {
			return nil, fault.State("no backup was made: %w; the home must be readable, and %s writable with room for it", err, filepath.Dir(path))
		}
		return nil, fault.State("no backup was made: %w", err)
	}
	return made, nil
}

func (s Source) destination(path string, now time.Time) (string, error) {
	if !filepath.IsAbs(path) {
		return "", fault.Invalid("give the absolute path of a file or folder on the daemon's machine, not %.200q", path)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() || os.IsPathSeparator(path[len(path)-1]) {
		path = filepath.Join(path, "palyra-backup-"+now.Format(timeInNames)+".tar.gz")
	}
	if disk.WithinAny([]string{disk.Resolve(s.Home.Config), disk.Resolve(s.Home.State)}, disk.Resolve(path)) {
		return "", fault.Invalid("%s is in Palyra's home, where it would be lost with it; choose a place outside", path)
	}
	if _, err := os.Stat(filepath.Dir(path)); errors.Is(err, fs.ErrNotExist) {
		return "", fault.Invalid("there is no folder %s; make it, or choose another", filepath.Dir(path))
	}
	if _, err := os.Lstat(path); err == nil {
		return "", errTaken(path)
	}
	return filepath.Clean(path), nil
}

func errTaken(path string) error {
	return fault.Exists("%s exists, and a backup replaces nothing; choose another name", path)
}

func (s Source) write(ctx context.Context, passphrase string, made *v1.Backup, unpin func()) error {
	temp, remove, err := makeTemp(s.Home, filepath.Dir(made.Path))
	if err != nil {
		return err
	}
	defer remove()
	f, err := os.OpenFile(filepath.Join(temp, "archive"), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	if err = s.pack(ctx, f, filepath.Join(temp, database), passphrase, made, unpin); err == nil {
		made.SizeBytes, err = f.Seek(0, io.SeekCurrent)
	}
	if err := cmp.Or(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := publish(f.Name(), made.Path, os.Link); err != nil {
		return err
	}
	return disk.SyncDir(filepath.Dir(made.Path))
}

// publish gives a finished archive its name, unless that was taken meanwhile.
// A hard link does both in one step. On a disk that has none, such as FAT, an
// instant remains between the look and the move.
func publish(archive, path string, link func(from, to string) error) error {
	if link(archive, path) == nil {
		return nil
	}
	if _, err := os.Lstat(path); err == nil {
		return errTaken(path)
	}
	return os.Rename(archive, path)
}

func (s Source) pack(ctx context.Context, to *os.File, copyPath, passphrase string, made *v1.Backup, unpin func()) error {
	vaultKey, err := s.copyDatabase(ctx, copyPath, made)
	if err != nil {
		return err
	}
	homeKeys := ownerKey(s.Home)
	if vaultKey != nil {
		homeKeys = s.Vault.HomeKeys()
	}
	m := manifest{Format: format, Version: made.Version, CreateTime: made.CreateTime.AsTime(), KeySource: made.KeySource.String()}
	var key vault.Key
	m.Lock, key, made.RecoveryKey, err = newLock(passphrase, homeKeys)
	if err != nil {
		return err
	}
	about, err := json.Marshal(m)
	if err != nil {
		return err
	}
	copied, err := os.Open(copyPath)
	if err != nil {
		return err
	}
	defer copied.Close()
	p := newPacker(to)
	if err = p.addBytes(ctx, manifestName, append(about, '\n')); err == nil {
		err = p.addFile(ctx, statePart+"/"+database, copied)
	}
	if err == nil && vaultKey != nil {
		err = p.addSealed(ctx, key, statePart+"/"+vault.KeyFile, vaultKey)
	}
	if err == nil {
		err = walk(ctx, s.Home, func(name string, f fs.File) error { return s.packFile(ctx, p, key, name, f) })
	}
	// A merge holds its copy while it waits for the checkpoints, and may do so behind a deletion that waits for the pin.
	unpin()
	if err == nil {
		err = s.packWork(ctx, p, key, made)
	}
	if err != nil {
		return err
	}
	files, err := p.close(ctx)
	made.Files = int32(files)
	return err
}

// packFile seals a file that would open something. Settings that have a secret written in them
// go in twice: sealed, and masked for a restore without the key.
func (s Source) packFile(ctx context.Context, p *packer, key vault.Key, name string, f fs.File) error {
	settings := name == configPart+"/config.toml" || name == configPart+"/agents.toml"
	if !isSecret(name) && !settings {
		return p.addFile(ctx, name, f)
	}
	data, err := io.ReadAll(f)
	if err != nil {
		return err
	}
	if settings {
		plain := text.Decode(data)
		masked := s.Mask(plain)
		if masked == plain {
			return p.addBytes(ctx, name, data)
		}
		if err := p.addBytes(ctx, name, []byte(masked)); err != nil {
			return err
		}
	}
	return p.addSealed(ctx, key, name, data)
}

// packWork adds the work in copies, which is nowhere else. It is sealed, as its files may hold secrets.
func (s Source) packWork(ctx context.Context, p *packer, key vault.Key, made *v1.Backup) error {
	add := func(id ids.ID, parcel []byte) error { return p.addSealed(ctx, key, workPart+"/"+string(id), parcel) }
	return s.Worktrees.Export(ctx, add, func(id ids.ID, err error) {
		const missed = "Some of the work in the copy %s is not in the backup: %v. Apply that work to keep it."
		made.Warnings = append(made.Warnings, text.Valid(s.Mask(fmt.Sprintf(missed, id, err))))
	})
}

func (p *packer) addSealed(ctx context.Context, key vault.Key, name string, data []byte) error {
	return p.addBytes(ctx, sealedPart+"/"+name, key.Seal(name, data))
}

// copyDatabase returns the key that opens the copy's vault, if it may be stored.
func (s Source) copyDatabase(ctx context.Context, path string, made *v1.Backup) (key []byte, err error) {
	if err := s.DB.Backup(ctx, path); err != nil {
		return nil, err
	}
	copied, err := store.OpenReadOnly(ctx, path)
	if err != nil {
		return nil, err
	}
	defer copied.Close()
	made.KeySource, key, err = s.Vault.KeyFor(ctx, copied)
	return key, err
}
