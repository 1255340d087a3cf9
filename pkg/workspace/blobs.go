package workspace

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/palyra/palyra/pkg/atomicfile"
	"github.com/palyra/palyra/pkg/store"
)

// ErrDamaged means that captured content is missing or does not verify.
var ErrDamaged = errors.New("a checkpoint's content is missing or damaged")

// blobs keeps each content once, sealed, in a file named by its keyed digest.
type blobs struct {
	dir    string
	db     *store.DB
	cipher Cipher

	mu      sync.Mutex
	used    int64 // the bytes on disk, if counted
	counted bool
	marked  bool // this process has made sure of the marker
	strays  bool // there may be files that have no row
}

// marker is in dir while a process may have files there that have no row. Only
// a start that finds it has to look through them all.
const marker = "in-use"

func (b *blobs) path(sum digest) string {
	name := hex.EncodeToString(sum[:])
	return filepath.Join(b.dir, name[:2], name[2:])
}

func aad(sum digest) []byte { return append([]byte("palyra checkpoint blob 1\x00"), sum[:]...) }

// onDisk estimates what a file takes up, in whole blocks.
func onDisk(size int64) int64 { return (size/4096 + 1) * 4096 }

func (b *blobs) free() (int64, error) {
	for dir := b.dir; ; dir = filepath.Dir(dir) {
		if free, err := freeSpace(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
			return free, err
		}
	}
}

// read returns content only if it is exactly what was captured.
func (b *blobs) read(sum digest) ([]byte, error) {
	sealed, err := os.ReadFile(b.path(sum))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	data, err := b.cipher.Open(aad(sum), sealed)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if got, err := b.cipher.Digest(data); err != nil {
		return nil, err
	} else if got != sum {
		return nil, ErrDamaged
	}
	return data, nil
}

func (b *blobs) has(ctx context.Context, sum digest) (found bool, err error) {
	if _, err := os.Lstat(b.path(sum)); err != nil {
		return false, nil
	}
	err = b.db.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM workspace_blobs WHERE digest = ?)`, sum[:]).Scan(&found)
	return found, err
}

// write stores a blob, not yet durably, and returns its size on disk.
func (b *blobs) write(sum digest, data []byte) (int64, error) {
	sealed, err := b.cipher.Seal(aad(sum), data)
	if err = errors.Join(err, b.mark()); err != nil {
		return 0, err
	}
	path := b.path(sum)
	temp := path + "." + rand.Text()
	if err = os.WriteFile(temp, sealed, 0o600); errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
			err = os.WriteFile(temp, sealed, 0o600)
		}
	}
	if err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
		return 0, err
	}
	n := onDisk(int64(len(sealed)))
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used += n
	return n, nil
}

func (b *blobs) sync(written map[digest]int64) error {
	const few = 16
	if len(written) > few {
		return syncAll(b.dir)
	}
	for sum := range written {
		// SyncDir serves for a file too.
		if err := errors.Join(atomicfile.SyncDir(b.path(sum)), atomicfile.SyncDir(filepath.Dir(b.path(sum)))); err != nil {
			return err
		}
	}
	return atomicfile.SyncDir(b.dir)
}

func (b *blobs) usage(ctx context.Context) (int64, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.counted {
		if err := b.db.QueryRow(ctx, `SELECT coalesce(sum(size), 0) FROM workspace_blobs`).Scan(&b.used); err != nil {
			return 0, err
		}
		b.counted = true
	}
	return b.used, nil
}

func (b *blobs) mark() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.marked {
		return nil
	}
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return err
	}
	b.strays = b.strays || b.hasMarker()
	err := os.WriteFile(filepath.Join(b.dir, marker), nil, 0o600)
	b.marked = err == nil
	return err
}

func (b *blobs) hasMarker() bool {
	_, err := os.Lstat(filepath.Join(b.dir, marker))
	return err == nil
}

func (b *blobs) setStrays(strays bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.strays = strays
}

func (b *blobs) hasStrays() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.strays || !b.marked && b.hasMarker()
}

func (b *blobs) close() {
	if !b.hasStrays() {
		_ = os.Remove(filepath.Join(b.dir, marker))
	}
}

// size returns the length of a blob's file, which its content does not exceed.
func (b *blobs) size(sum digest) int64 {
	info, err := os.Stat(b.path(sum))
	if err != nil {
		return 0
	}
	return info.Size()
}
