package backup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/atomicfile"
	"github.com/palyra/palyra/pkg/build"
	"github.com/palyra/palyra/pkg/fault"
	"github.com/palyra/palyra/pkg/fspath"
	"github.com/palyra/palyra/pkg/home"
	"github.com/palyra/palyra/pkg/store"
	"github.com/palyra/palyra/pkg/vault"
	"github.com/palyra/palyra/pkg/workspace"
)

const timeInNames = "20060102-150405"

// Source is a daemon's home.
type Source struct {
	Home        home.Home
	DB          *store.DB
	Vault       *vault.Vault
	Checkpoints *workspace.Store
}

// Create writes a new archive at a path, or in it if that is a folder. It
// appears whole or not at all, and nothing is written to the home, whose disk
// may be full.
func (s Source) Create(ctx context.Context, path string) (*v1.Backup, error) {
	// The database is copied first. Files get their rows only once they are on
	// disk, and the pin keeps them there, so the walk finds all that the copy names.
	release, err := s.Checkpoints.Pin(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	now := time.Now()
	if path, err = s.destination(path, now); err != nil {
		return nil, err
	}
	made := &v1.Backup{Path: path, CreateTime: timestamppb.New(now), Version: build.Version}
	if err := s.write(ctx, made); err != nil {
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
	if fspath.WithinAny([]string{fspath.Resolve(s.Home.Config), fspath.Resolve(s.Home.State)}, fspath.Resolve(path)) {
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

func (s Source) write(ctx context.Context, made *v1.Backup) error {
	temp, err := os.MkdirTemp(filepath.Dir(made.Path), ".palyra-backup-*.tmp")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	f, err := os.OpenFile(filepath.Join(temp, "archive"), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	if err = s.pack(ctx, f, filepath.Join(temp, database), made); err == nil {
		made.SizeBytes, err = f.Seek(0, io.SeekCurrent)
	}
	if err := cmp.Or(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := publish(f.Name(), made.Path, os.Link); err != nil {
		return err
	}
	return atomicfile.SyncDir(filepath.Dir(made.Path))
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

func (s Source) pack(ctx context.Context, to *os.File, copyPath string, made *v1.Backup) error {
	key, err := s.copyDatabase(ctx, copyPath, made)
	if err != nil {
		return err
	}
	about, err := json.Marshal(manifest{Format: format, Version: made.Version, CreateTime: made.CreateTime.AsTime(), KeySource: made.KeySource.String()})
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
	if err == nil && key != nil {
		err = p.addBytes(ctx, statePart+"/"+vault.KeyFile, key)
	}
	if err == nil {
		err = walk(ctx, s.Home, func(name string, f fs.File) error { return p.addFile(ctx, name, f) })
	}
	if err != nil {
		return err
	}
	files, err := p.close(ctx)
	made.Files = int32(files)
	return err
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
